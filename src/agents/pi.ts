import {
  type Adapter,
  contentText,
  type Json,
  list,
  num,
  obj,
  option,
  stateIn,
  str,
  sum,
  toolCall,
} from "./adapter.ts";
import type { AgentEvent } from "./events.ts";
import { classify } from "./faults.ts";

const DIALOGS = new Set<unknown>(["select", "confirm", "input", "editor"]);

/** Reads 0.74 and 1.x alike. The older has no closing event, so the result is taken from the assistant's messages. */
export const pi: Adapter = {
  printsDeltas: true,
  streamingFlag: /--mode[ =]json/,
  billingKeys: ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"],
  state: (env, home) => stateIn(env.PI_CODING_AGENT_DIR || `${home}/.pi/agent`, ["settings.json", "extensions"]),
  args: ({ model, args }, resume) => [
    "--mode",
    "json",
    ...option("--model", model),
    ...option("--session", resume),
    ...args,
    "-p",
  ],
  interactiveArgs: (session) => ["--session", session],
  parse(line) {
    switch (line.type) {
      case "message_update": {
        const { type, delta } = obj(line.assistantMessageEvent);
        if (type === "thinking_delta") return [{ type: "thinking" }];
        if (type === "text_delta") return [{ type: "text", text: str(delta) ?? "" }];
        return type === "toolcall_delta" ? [{ type: "text", text: "" }] : [];
      }
      case "session":
        return [{ type: "session", id: str(line.id) }];
      case "turn_start":
        return [{ type: "turn" }];
      case "message_end":
        return obj(line.message).role === "assistant" ? assistant(obj(line.message)) : [];
      case "tool_execution_start":
        return [{ type: "tool-start", id: str(line.toolCallId) ?? "", call: toolCall(line.toolName, line.args) }];
      case "tool_execution_end": {
        const output = contentText(obj(line.result).content);
        return [{ type: "tool-end", id: str(line.toolCallId) ?? "", output, failed: line.isError === true }];
      }
      case "auto_retry_start":
        return [{ type: "retry", fault: classify(str(line.errorMessage) ?? "an error") }];
      case "auto_retry_end":
        return line.success === false ? [{ type: "result", fault: classify(str(line.finalError) ?? "an error") }] : [];
      case "compaction_start":
        return [{ type: "pause-start", id: "compaction", call: toolCall("compaction", line.reason) }];
      case "compaction_end":
        return [usageOf(obj(line.result).usage), { type: "pause-end", id: "compaction" }];
      case "extension_ui_request":
        if (!DIALOGS.has(line.method)) return [];
        return [{ type: "waiting", prompt: str(line.title) ?? "a dialog", id: str(line.id) }];
      default:
        return [];
    }
  },
  parseLog: (line) => (line.startsWith("No API key") ? [{ type: "result", fault: classify(line) }] : []),
};

function usageOf(reported: unknown): AgentEvent {
  const { input, output, cacheRead, cacheWrite, cost } = obj(reported);
  const usage = {
    inputTokens: sum(input, cacheRead, cacheWrite),
    outputTokens: num(output),
    cachedTokens: num(cacheRead),
    // A model with no price in pi's config costs 0.
    costUsd: num(obj(cost).total) || null,
  };
  return { type: "usage", scope: "increment", usage, cacheWriteTokens: num(cacheWrite) };
}

function assistant({ content, usage, stopReason, errorMessage, model, provider }: Json): AgentEvent[] {
  const events: AgentEvent[] = [{ type: "session", model: str(model), provider: str(provider) }, usageOf(usage)];
  if (stopReason === "error") return [...events, { type: "retry", fault: classify(str(errorMessage) ?? "an error") }];
  const text = contentText(list(content).filter((block) => block.type === "text"));
  if (text) events.push({ type: "message", text });
  // A reply may have no id of its own, but its first call has one.
  const id = str(list(content).find((block) => block.type === "toolCall")?.id);
  if (stopReason === "toolUse") return id ? [...events, { type: "reply", id }] : events;
  const fault =
    stopReason === "stop" ? null : ({ reason: "incomplete", message: `it stopped for "${str(stopReason)}"` } as const);
  return [...events, { type: "result", fault }];
}
