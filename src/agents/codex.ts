import { type Adapter, asJson, type Json, num, obj, option, stateIn, str, toolCall } from "./adapter.ts";
import type { AgentEvent, Fault, ToolCall } from "./events.ts";
import { classify } from "./faults.ts";
import type { Profile } from "./profile.ts";

const LOGGED_ERROR = /^\S+ +ERROR codex_\S+ /;
/** Each captures the words that say what was refused. */
const LOGGED_REFUSALS = [
  /request failed .{0,200}"([a-z ]+ approval is not supported)/,
  /error=(.{1,200}); rejected by user approval/,
  /`([^`]{1,200})[^`]*` rejected: /,
  /error=\w+ failed.{0,60}Rejected\(\W*([^"\\]{1,200})/,
  /error=(.{0,200}blocked by policy)/,
];
/** The sandbox keeps `.git` read-only. Linux and macOS word that differently. */
const GIT_REFUSAL = /^(?:fatal|error): .{0,400}\.git\/.{0,200}: (?:Read-only file system|Operation not permitted)$/m;

const WORKING = new Set<unknown>(["pending_init", "running"]);

export const codex: Adapter = {
  printsDeltas: false,
  streamingFlag: /--(experimental-)?json\b/,
  billingKeys: ["CODEX_API_KEY", "OPENAI_API_KEY"],
  state: (env, home) => stateIn(env.CODEX_HOME || `${home}/.codex`, ["config.toml", "hooks.json", "rules"]),
  args: ({ model, permissions, sandboxed, args }, resume) => [
    ...["exec", "--json", "--skip-git-repo-check"],
    ...(permissions === "full"
      ? ["--dangerously-bypass-approvals-and-sandbox"]
      : ["--sandbox", sandboxMode({ permissions, sandboxed })]),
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
        const item = obj(line.item);
        const call = callOf(item);
        // A command that outlasts a few seconds is left running, and its item stays open while the model goes on.
        const yields = item.type === "command_execution";
        return call ? [{ type: "tool-start", id: str(item.id) ?? "", call, yields }] : [];
      }
      case "item.updated":
        return [{ type: "text", text: "" }];
      case "item.completed":
        return completed(obj(line.item));
      // Whether or not it says "Reconnecting", only `turn.failed` is final.
      case "error":
        return [{ type: "retry", fault: retryFault(str(line.message) ?? "an error") }];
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
  // On stdout a refused patch or command looks like any failed one, or leaves no trace.
  parseLog(line) {
    if (!LOGGED_ERROR.test(line)) return [];
    const start = line.slice(0, 4000);
    const call = LOGGED_REFUSALS.map((pattern) => pattern.exec(start)?.[1]).find(Boolean);
    return call ? [{ type: "denied", call }] : [];
  },
};

/** Its own sandbox keeps `.git` read-only, so within ours it does without. */
export function sandboxMode({ permissions, sandboxed }: Pick<Profile, "permissions" | "sandboxed">): string {
  return sandboxed || permissions === "full" ? "danger-full-access" : "workspace-write";
}

/** A proxy may refuse WebSockets with 401 or 403. codex then turns to HTTPS, where a rejected key will show again. */
export function retryFault(message: string, status: number | null = null): Fault {
  const fault = classify(message, status);
  return fault.reason === "auth" && /\bwss?:\/\/|websocket/i.test(message) ? { reason: "provider", message } : fault;
}

export function isGitRefusal(output = ""): boolean {
  return GIT_REFUSAL.test(output.slice(-4000));
}

function completed(item: Json): AgentEvent[] {
  if (item.type === "agent_message") return [{ type: "message", text: str(item.text) ?? "" }];
  if (item.type === "reasoning") return [{ type: "thinking" }];
  const call = callOf(item);
  if (!call) return [];
  const output = `${asJson(item.exit_code)} ${str(item.aggregated_output) ?? asJson(item.result ?? item.error ?? item.agents_states)}`;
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
  const denied = item.status === "declined" || isGitRefusal(str(item.aggregated_output));
  return denied ? [end, { type: "denied", call: `${call.name}: ${call.input}` }] : [end];
}

/** A to-do list is an item too, and stays open for a whole turn. It is no call. */
function callOf(item: Json): ToolCall | undefined {
  switch (item.type) {
    case "command_execution":
      return toolCall("shell", { command: str(item.command) ?? "" });
    case "file_change":
      return { name: "apply_patch", input: asJson(item.changes) };
    case "mcp_tool_call":
      return { name: str(item.tool) ?? "tool", input: asJson(item.arguments) };
    case "collab_tool_call": {
      const name = str(item.tool) ?? "tool";
      // A wait that comes back with a sub-agent's final state had nothing left to wait for.
      const finished = Object.values(obj(item.agents_states)).some((state) => !WORKING.has(obj(state).status));
      const waits = name.startsWith("wait") && !finished ? "task" : undefined;
      return { name, input: str(item.prompt) ?? "sub-agents", waits };
    }
    case "web_search":
      return { name: "web_search", input: str(item.query) || asJson(item.id) };
    default:
      return undefined;
  }
}
