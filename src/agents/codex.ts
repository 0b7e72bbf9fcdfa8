import { type Adapter, asJson, type Json, num, obj, option, str } from "./adapter.ts";
import type { AgentEvent, ToolCall } from "./events.ts";
import { classify } from "./faults.ts";

const REFUSAL =
  /^\S+ +ERROR codex_\S+ (?:request failed .{0,200}"([a-z ]+) approval is not supported|error=(.{1,200}); rejected by user approval)/;

export const codex: Adapter = {
  printsDeltas: false,
  streamingFlag: /--(experimental-)?json\b/,
  billingKeys: ["CODEX_API_KEY", "OPENAI_API_KEY"],
  args: ({ model, permissions, args }, resume) => [
    ...["exec", "--json", "--skip-git-repo-check"],
    ...(permissions === "full" ? ["--dangerously-bypass-approvals-and-sandbox"] : ["--sandbox", "workspace-write"]),
    ...option("--model", model),
    ...args,
    ...option("resume", resume),
    "-",
  ],
  interactiveArgs: (session) => ["resume", session],
  parse(line) {
    switch (line.type) {
      case "thread.started":
        return [{ type: "session", id: str(line.thread_id), provider: "openai" }];
      case "turn.started":
        return [{ type: "turn" }];
      case "item.started": {
        const call = callOf(obj(line.item));
        return call ? [{ type: "tool-start", id: str(obj(line.item).id) ?? "", call }] : [];
      }
      case "item.updated":
        return [{ type: "text", text: "" }];
      case "item.completed":
        return completed(obj(line.item));
      // Whether or not it says "Reconnecting", only `turn.failed` is final.
      case "error":
        return [{ type: "retry", fault: classify(str(line.message) ?? "an error") }];
      case "turn.failed":
        return [{ type: "result", fault: classify(str(obj(line.error).message) ?? "the turn failed") }];
      case "turn.completed": {
        const { input_tokens, output_tokens, cached_input_tokens } = obj(line.usage);
        const usage = {
          inputTokens: num(input_tokens),
          outputTokens: num(output_tokens),
          cachedTokens: num(cached_input_tokens),
        };
        return [
          { type: "usage", scope: "session", usage },
          { type: "result", fault: null },
        ];
      }
      default:
        return [];
    }
  },
  // On stdout a refused patch looks like any failed one, or leaves no trace.
  parseLog(line) {
    const [, asked, refused] = REFUSAL.exec(line) ?? [];
    const call = asked ? `${asked} outside the sandbox` : refused;
    return call ? [{ type: "denied", call }] : [];
  },
};

function completed(item: Json): AgentEvent[] {
  if (item.type === "agent_message") return [{ type: "message", text: str(item.text) ?? "" }];
  if (item.type === "reasoning") return [{ type: "thinking" }];
  const call = callOf(item);
  if (!call) return [];
  const output = `${asJson(item.exit_code)} ${str(item.aggregated_output) ?? asJson(item.result ?? item.error)}`;
  // A patch names its files but not its content, so only its id keeps different edits of one file from looking alike.
  const result = item.type === "file_change" && item.status === "completed" ? asJson(item.id) : output;
  const end: AgentEvent = {
    type: "tool-end",
    id: str(item.id) ?? "",
    call,
    output: result,
    // A web search has no status.
    failed: item.status === "failed" || item.status === "declined",
  };
  return item.status === "declined" ? [end, { type: "denied", call: `${call.name}: ${call.input}` }] : [end];
}

/** A to-do list is an item too, and stays open for a whole turn. It is no call. */
function callOf(item: Json): ToolCall | undefined {
  switch (item.type) {
    case "command_execution":
      return { name: "shell", input: str(item.command) ?? "" };
    case "file_change":
      return { name: "apply_patch", input: asJson(item.changes) };
    case "mcp_tool_call":
    case "collab_tool_call":
      return { name: str(item.tool) ?? "tool", input: asJson(item.arguments ?? item.prompt) };
    case "web_search":
      return { name: "web_search", input: str(item.query) || asJson(item.id) };
    default:
      return undefined;
  }
}
