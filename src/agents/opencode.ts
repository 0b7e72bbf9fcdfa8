import { type Adapter, type Json, num, obj, option, str, sum, toolCall } from "./adapter.ts";
import type { AgentEvent } from "./events.ts";
import { classify } from "./faults.ts";

/** Its stdout shows neither the start of a tool call nor a retry, so those are read from its log on stderr. */
export const opencode: Adapter = {
  printsDeltas: false,
  streamingFlag: /--format[ =]json/,
  billingKeys: ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"],
  args: ({ model, permissions, args }, resume) => [
    // With a title given, it makes no second model call to think of one.
    ...["run", "--format", "json", "--title", "unwedge", "--thinking", "--print-logs", "--log-level", "INFO"],
    ...(permissions === "full" ? ["--auto"] : []),
    ...option("--model", model),
    ...option("--session", resume),
    ...args,
  ],
  interactiveArgs: (session) => ["--session", session],
  parse(line) {
    const part = obj(line.part);
    switch (line.type) {
      case "step_start":
        return [{ type: "session", id: str(line.sessionID) }, { type: "turn" }];
      case "text":
        // A synthetic part is opencode's own prompt to the model.
        return part.synthetic ? [] : [{ type: "message", text: str(part.text) ?? "" }];
      case "reasoning":
        return [{ type: "thinking" }];
      case "tool_use":
        return [toolEnd(part)];
      case "step_finish":
        return [usageOf(part), ...stepEnd(str(part.reason))];
      case "error": {
        const { name, data } = obj(line.error);
        const { message, statusCode, responseBody } = obj(data);
        const code =
          name === "ProviderAuthError" ? "unauthorized" : `${str(name)} ${str(responseBody)?.slice(0, 1000)}`;
        return [{ type: "result", fault: classify(str(message) ?? str(name) ?? "an error", num(statusCode), code) }];
      }
      default:
        return [];
    }
  },
  parseLog(line) {
    const denied = /^\W*permission requested: (.*); auto-rejecting/.exec(line)?.[1];
    if (denied) return [{ type: "denied", call: denied }];
    switch (field(line, "message")) {
      // The log names no call, so all of a step's calls are timed as one, until the next step begins.
      case "evaluated": {
        const call = { name: field(line, "permission") ?? "tool", input: field(line, "pattern") ?? "" };
        return [{ type: "tool-start", id: "step", call }];
      }
      case "loop":
        return [{ type: "tools-closed" }];
      case "created":
        return field(line, "parentID") === "undefined" ? [{ type: "session", id: field(line, "id") }] : [];
      case "stream":
        return isMain(line)
          ? [{ type: "session", model: field(line, "modelID"), provider: field(line, "providerID") }]
          : [];
      case "stream error":
        return isMain(line) ? [{ type: "retry", fault: classify(field(line, "error.error") ?? "a stream error") }] : [];
      default:
        return [];
    }
  },
};

function toolEnd({ callID, tool, state }: Json): AgentEvent {
  const { input, output, error, status, time } = obj(state);
  const durationMs = Math.max(0, (num(obj(time).end) ?? 0) - (num(obj(time).start) ?? 0));
  const result = { output: str(output) ?? str(error) ?? "", failed: status === "error", durationMs };
  return { type: "tool-end", id: str(callID) ?? "", call: toolCall(tool, input), ...result };
}

function usageOf({ tokens, cost }: Json): AgentEvent {
  const { input, output, reasoning, cache } = obj(tokens);
  const { read, write } = obj(cache);
  const usage = {
    inputTokens: sum(input, read, write),
    outputTokens: sum(output, reasoning),
    cachedTokens: num(read),
    costUsd: num(cost) || null,
  };
  return { type: "usage", scope: "increment", usage };
}

function stepEnd(reason: string | undefined): AgentEvent[] {
  if (reason === "tool-calls") return [{ type: "tools-closed" }];
  if (reason === "stop") return [{ type: "result", fault: null }];
  if (reason === "unknown") return [{ type: "retry", fault: classify("the stream ended unfinished") }];
  return [{ type: "result", fault: { reason: "incomplete", message: `it stopped for "${reason}"` } }];
}

/** Titles and summaries go to a small model, whose failures do not hold the run up. */
function isMain(line: string): boolean {
  return field(line, "small") !== "true";
}

function field(line: string, key: string): string | undefined {
  const start = line.indexOf(` ${key}=`);
  if (start < 0) return undefined;
  const rest = line.slice(start + key.length + 2, start + 4000);
  return /^"((?:[^"\\]|\\.)*)/.exec(rest)?.[1]?.replace(/\\(["\\])/g, "$1") ?? /^\S*/.exec(rest)?.[0];
}
