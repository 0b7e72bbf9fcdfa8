import { type Adapter, type Json, num, obj, option, stateIn, str, toolCall } from "./adapter.ts";
import type { AgentEvent, Fault } from "./events.ts";
import { classify } from "./faults.ts";

export const GEMINI_PERMISSIONS = {
  edit: ["--approval-mode", "auto_edit"],
  shell: ["--allowed-tools", "run_shell_command", "--approval-mode", "auto_edit"],
  full: ["--approval-mode", "yolo"],
};

const DENIALS = new Set<unknown>(["tool_not_registered", "policy_violation", "path_not_in_workspace"]);

export const gemini: Adapter = {
  printsDeltas: false,
  streamingFlag: /(--output-format|-o)[ =]stream-json/,
  billingKeys: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
  state: (env, home) => stateIn(`${env.GEMINI_CLI_HOME || home}/.gemini`, ["settings.json", "extensions"]),
  args: ({ model, permissions, args }, resume) => [
    ...["--output-format", "stream-json", "--skip-trust"],
    ...GEMINI_PERMISSIONS[permissions],
    ...option("--model", model),
    ...option("--resume", resume),
    ...args,
  ],
  interactiveArgs: (session) => ["--resume", session],
  parse(line) {
    switch (line.type) {
      case "init":
        return [{ type: "session", id: str(line.session_id), model: str(line.model), provider: "gcp.gemini" }];
      case "message":
        return line.role === "assistant"
          ? [{ type: line.delta ? "text" : "message", text: str(line.content) ?? "" }]
          : [];
      case "tool_use":
        return [{ type: "tool-start", id: str(line.tool_id) ?? "", call: toolCall(line.tool_name, line.parameters) }];
      case "tool_result":
        return toolResult(line);
      case "error": {
        const message = str(line.message) ?? "an error";
        if (/^Loop detected/i.test(message)) return [{ type: "abort", fault: { reason: "looping", message } }];
        return line.severity === "error" ? [{ type: "retry", fault: classify(message) }] : [];
      }
      case "result":
        return result(line);
      default:
        return [];
    }
  },
  parseLog(line) {
    if (line.startsWith("Please set an Auth method")) return [{ type: "result", fault: classify(line) }];
    return /^Attempt \d+ failed/.test(line) ? [{ type: "retry", fault: geminiRetryFault(line), logged: true }] : [];
  },
};

/** It gives up by itself on a quota that is really spent, so what it retries is a rate limit, however worded. */
export function geminiRetryFault(notice: string): Fault {
  const fault = classify(notice);
  return fault.reason === "quota" ? { ...fault, reason: "rate-limit" } : fault;
}

function toolResult({ tool_id, output, status, error }: Json): AgentEvent[] {
  const { type, message } = obj(error);
  const id = str(tool_id) ?? "";
  const end: AgentEvent = { type: "tool-end", id, output: str(output) ?? "", failed: status === "error" };
  const outside = type === "invalid_tool_params" && str(message)?.startsWith("Path not in workspace");
  const denied = outside || DENIALS.has(type);
  return denied ? [end, { type: "denied", call: str(message)?.split(". ")[0] ?? id }] : [end];
}

function result({ status, error, stats }: Json): AgentEvent[] {
  const models = Object.entries(obj(obj(stats).models));
  const usage = models.length > 0 ? models.map(([model, own]) => usageOf(own, model)) : [usageOf(stats)];
  const fault = status === "success" ? null : classify(str(obj(error).message) ?? "the model's stream failed");
  return [...usage, { type: "result", fault }];
}

function usageOf(stats: unknown, model?: string): AgentEvent {
  const { total_tokens, input_tokens, output_tokens, cached } = obj(stats);
  const inputTokens = num(input_tokens);
  // `output_tokens` leaves thinking out, and the total has it.
  const beyondInput = (num(total_tokens) ?? 0) - (inputTokens ?? 0);
  const outputTokens = beyondInput > (num(output_tokens) ?? 0) ? beyondInput : num(output_tokens);
  const usage = { inputTokens, outputTokens, cachedTokens: num(cached) };
  return { type: "usage", scope: "increment", usage, model, summed: true };
}
