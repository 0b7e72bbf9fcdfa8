// The items of a codex turn. `codex exec` names them and their fields in snake_case, and `app-server` in camelCase.

import { asJson, type Json, obj, str, toolCall } from "./adapter.ts";
import type { AgentEvent, ToolCall } from "./events.ts";

/** The sandbox keeps `.git` read-only. Linux and macOS word that differently. */
const GIT_REFUSAL = /^(?:fatal|error): .{0,400}\.git\/.{0,200}: (?:Read-only file system|Operation not permitted)$/m;

const WORKING = new Set<unknown>(["pending_init", "pendingInit", "running"]);

export function itemCompleted(item: Json): AgentEvent[] {
  if (item.type === "agent_message" || item.type === "agentMessage")
    return [{ type: "message", text: str(item.text) ?? "" }];
  if (item.type === "reasoning") return [{ type: "thinking" }];
  const call = callOf(item);
  if (!call) return [];
  const printed = str(item.aggregated_output ?? item.aggregatedOutput);
  const result = printed ?? asJson(item.result ?? item.error ?? subAgentsOf(item));
  // `exec` names a patch's files but not its content, so only its id keeps different edits of one file from looking alike.
  const isPatch = item.type === "file_change" && item.status === "completed";
  const output = isPatch
    ? asJson(item.id)
    : `${asJson("exit_code" in item ? item.exit_code : item.exitCode)} ${result}`;
  // A web search has no status.
  const failed = item.status === "failed" || item.status === "declined";
  const end: AgentEvent = { type: "tool-end", id: str(item.id) ?? "", call, output, failed };
  const denied = item.status === "declined" || GIT_REFUSAL.test(printed?.slice(-4000) ?? "");
  return denied ? [end, { type: "denied", call: `${call.name}: ${call.input}` }] : [end];
}

/** A to-do list is an item too, and stays open for a whole turn. It is no call. */
export function callOf(item: Json): ToolCall | undefined {
  switch (item.type) {
    case "command_execution":
    case "commandExecution":
      return toolCall("shell", { command: str(item.command) ?? "" });
    case "file_change":
    case "fileChange":
      return { name: "apply_patch", input: asJson(item.changes) };
    case "mcp_tool_call":
    case "mcpToolCall":
    case "dynamicToolCall":
      return { name: str(item.tool) ?? "tool", input: asJson(item.arguments) };
    case "collab_tool_call":
    case "collabAgentToolCall": {
      const name = str(item.tool) ?? "tool";
      // A wait that comes back with a sub-agent's final state had nothing left to wait for.
      const finished = Object.values(obj(subAgentsOf(item))).some((state) => !WORKING.has(obj(state).status));
      const waits = name.startsWith("wait") && !finished ? "task" : undefined;
      return { name, input: str(item.prompt) ?? "sub-agents", waits };
    }
    case "web_search":
    case "webSearch":
      return { name: "web_search", input: str(item.query) || asJson(item.id) };
    case "imageView":
      return { name: "view_image", input: str(item.path) ?? "" };
    case "imageGeneration":
      return { name: "image_generation", input: asJson(item.id) };
    case "sleep":
      return { name: "sleep", input: `${asJson(item.durationMs)} ms`, waits: "sleep" };
    default:
      return undefined;
  }
}

function subAgentsOf(item: Json): unknown {
  return item.agents_states ?? item.agentsStates;
}
