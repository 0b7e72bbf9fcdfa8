import { type Adapter, num, obj, option, stateIn, str } from "./adapter.ts";
import { callOf, itemCompleted } from "./codex-items.ts";
import type { Fault } from "./events.ts";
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

export const codex: Adapter = {
  printsDeltas: false,
  streamingFlag: /--(experimental-)?json\b/,
  billingKeys: ["CODEX_API_KEY", "OPENAI_API_KEY"],
  // It also says "Not logged in" when it works through another provider, or a key in the environment.
  login: { args: ["login", "status"], command: "codex login" },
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
        return itemCompleted(obj(line.item));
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
