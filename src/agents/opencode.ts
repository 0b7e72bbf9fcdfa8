import { type Adapter, COMPACTION, type Json, list, num, obj, option, str, sum, toolCall } from "./adapter.ts";
import type { AgentEvent, UsageEvent } from "./events.ts";
import { classify } from "./faults.ts";

/** The permissions for which the log shows all that matters of a call. For a read or an edit it shows only the file. */
const LOGGED_IN_FULL = new Set(["bash", "webfetch", "websearch"]);

/** Its stdout shows no start of a call, no retry and nothing of a sub-agent, so those are read from its log on stderr. */
export const opencode: Adapter = {
  printsDeltas: false,
  streamingFlag: /--format[ =]json/,
  billingKeys: ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"],
  // Its settings are in a folder of their own.
  state: (env, home) => ({
    folders: [
      `${env.XDG_DATA_HOME || `${home}/.local/share`}/opencode`,
      `${env.XDG_STATE_HOME || `${home}/.local/state`}/opencode`,
      `${env.XDG_CACHE_HOME || `${home}/.cache`}/opencode`,
    ],
    settings: [],
  }),
  args: ({ model, permissions, args }, resume) => [
    // With a title given, it makes no second model call to think of one.
    ...["run", "--format", "json", "--title", "unwedge", "--thinking", "--print-logs", "--log-level", "INFO"],
    ...(permissions === "full" ? ["--auto"] : []),
    ...option("--model", model),
    ...option("--session", resume),
    ...args,
  ],
  subAgentUsage: {
    args: (session) => ["export", session],
    parse: ({ messages }, since) =>
      list(messages)
        .map(({ info }) => obj(info))
        .filter(({ role, time }) => role === "assistant" && (num(obj(time).created) ?? 0) >= since)
        .map((reply) => ({ ...usageOf(reply), model: str(reply.modelID) })),
  },
  interactiveArgs: (session) => ["--session", session],
  parse(line) {
    const part = obj(line.part);
    switch (line.type) {
      case "step_start":
        return [{ type: "session", id: str(line.sessionID) }, { type: "turn" }, ...reply(part)];
      case "text":
        // A synthetic part is opencode's own prompt to the model, such as the one to go on after compaction.
        if (obj(part.metadata).compaction_continue) return [{ type: "pause-end", id: "compaction" }, { type: "turn" }];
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
        const fault = classify(str(message) ?? str(name) ?? "an error", num(statusCode), code);
        // After an overflow it compacts the session and goes on.
        return [
          name === "ContextOverflowError" ? { type: "retry", fault, setsExitCode: true } : { type: "result", fault },
        ];
      }
      default:
        return [];
    }
  },
  parseLog(line) {
    const denied = /^\W*permission requested: (.*); auto-rejecting/.exec(line)?.[1];
    if (denied) return [{ type: "answered" }, { type: "denied", call: denied }];
    const session = field(line, "session.id") ?? "";
    switch (field(line, "message")) {
      case "evaluated":
        return evaluated(field(line, "permission") ?? "tool", field(line, "pattern") ?? "");
      case "asking": {
        const permission = field(line, "permission");
        const prompt = permission ? `permission for ${permission} ${field(line, "patterns") ?? ""}` : "a question";
        return [{ type: "waiting", prompt, id: field(line, "id"), callId: permission }];
      }
      case "replied":
      case "rejected":
        return [{ type: "answered", id: field(line, "requestID") }];
      case "loop":
        return [{ type: "tools-closed", session }];
      case "exiting loop":
        return [{ type: "subagent-end", within: session }];
      case "created": {
        const [id, parent] = [field(line, "id"), field(line, "parentID")];
        if (!id || !parent) return [];
        return [parent === "undefined" ? { type: "session", id } : { type: "subagent-start", within: id }];
      }
      case "stream":
        return isSideRequest(line) ? [] : modelRequest(line, session);
      case "stream error": {
        const fault = classify(field(line, "error.error") ?? "a stream error");
        const within = field(line, "mode") === "subagent" ? session : undefined;
        return isSideRequest(line) ? [] : [{ type: "retry", fault, within, logged: true }];
      }
      default:
        return [];
    }
  },
};

function reply({ id }: Json): AgentEvent[] {
  return typeof id === "string" ? [{ type: "reply", id }] : [];
}

/** The check of a call's permission is the only sign of its start. */
function evaluated(permission: string, pattern: string): AgentEvent[] {
  const call = toolCall(permission, { command: pattern });
  const start: AgentEvent = { type: "logged-call", call, partial: !LOGGED_IN_FULL.has(permission) };
  // `--auto` grants a request without a word. A command is checked only after its folders have been granted.
  return permission === "bash" ? [start, { type: "answered", id: "external_directory" }] : [start];
}

function modelRequest(line: string, session: string): AgentEvent[] {
  const request: AgentEvent = { type: "model-request", session };
  if (field(line, "mode") === "subagent") return [{ type: "subagent-start", within: session }, request];
  if (field(line, "agent") === "compaction")
    return [request, { type: "pause-start", id: "compaction", call: COMPACTION, endsInResult: true }];
  return [request, { type: "session", model: field(line, "modelID"), provider: field(line, "providerID") }];
}

function toolEnd({ callID, tool, state }: Json): AgentEvent {
  const { input, output, error, status, time, metadata } = obj(state);
  const durationMs = Math.max(0, (num(obj(time).end) ?? 0) - (num(obj(time).start) ?? 0));
  // A command is "completed" whatever its exit code.
  const failed = status === "error" || Boolean(num(obj(metadata).exit));
  const result = { output: str(output) ?? str(error) ?? "", failed, durationMs };
  return { type: "tool-end", id: str(callID) ?? "", call: toolCall(tool, input), ...result };
}

function usageOf({ tokens, cost }: Json): UsageEvent {
  const { total, input, output, reasoning, cache } = obj(tokens);
  const { read, write } = obj(cache);
  const inputTokens = sum(input, read, write);
  // In older releases `output` has the reasoning in it already. Only the total tells.
  const outputTokens = total === sum(inputTokens, output) ? num(output) : sum(output, reasoning);
  const usage = { inputTokens, outputTokens, cachedTokens: num(read), costUsd: num(cost) || null };
  return { type: "usage", scope: "increment", usage, cacheWriteTokens: num(write) };
}

function stepEnd(reason: string | undefined): AgentEvent[] {
  if (reason === "tool-calls") return [{ type: "tools-closed" }];
  if (reason === "stop") return [{ type: "result", fault: null }];
  if (reason === "unknown") return [{ type: "retry", fault: classify("the stream ended unfinished") }];
  return [{ type: "result", fault: { reason: "incomplete", message: `it stopped for "${reason}"` } }];
}

/** Titles and summaries go to a small model, whose failures do not hold the run up. */
function isSideRequest(line: string): boolean {
  return field(line, "small") === "true";
}

/** The value of `key=value` or `key="a value"` in a line of the log. */
function field(line: string, key: string): string | undefined {
  const start = line.indexOf(` ${key}=`);
  if (start < 0) return undefined;
  const rest = line.slice(start + key.length + 2, start + 4000);
  return /^"((?:[^"\\]|\\.)*)/.exec(rest)?.[1]?.replace(/\\(["\\])/g, "$1") ?? /^\S*/.exec(rest)?.[0];
}
