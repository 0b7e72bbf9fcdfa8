// Version 1 of the Agent Client Protocol: what is written to an agent. acp-events.ts reads what it prints.

import { type Json, list, option } from "../adapter.ts";
import type { LiveRequest } from "../events.ts";
import { GEMINI_PERMISSIONS } from "../gemini.ts";
import { parseAcp } from "./acp-events.ts";
import { asText, CLIENT, type Opening, type Protocol, type Setup } from "./protocol.ts";

/** The kinds of call that every level of `permissions` allows, as long as they keep to the workspace and out of `.git`. */
const FILE_CALLS = new Set(["read", "search", "edit", "delete", "move"]);

/** Any agent that speaks the protocol. It has no steering, so a message waits for the turn's end. */
export const acpLive: Protocol = {
  byDefault: true,
  leastVersion: null,
  // The protocol does not promise it, and opencode's call hangs.
  survivesEndingTool: false,
  takesMessages: [],
  silentTurnStart: true,

  args: ({ args }) => args,
  open,
  message: ({ id, text, literal }, { session }) =>
    call(id, "session/prompt", { sessionId: session, prompt: [{ type: "text", text: literal ? asText(text) : text }] }),
  interrupt: (_, { session }) => call(undefined, "session/cancel", { sessionId: session }),
  answer({ wire }, answer) {
    // An option that lasts would also approve later calls, which nobody has seen.
    const wanted = answer && (answer.kind === "allow" ? "allow_once" : "reject_once");
    const chosen = list(wire.options).find(({ kind }) => kind === wanted);
    const outcome = chosen ? { outcome: "selected", optionId: chosen.optionId } : { outcome: "cancelled" };
    return { jsonrpc: "2.0", id: wire.id, result: { outcome } };
  },
  permits,
  parse: parseAcp,
};

/** Both releases are the ones that were tested. Neither CLI is live by default, since each then shows less. */
export const geminiLive: Protocol = {
  ...acpLive,
  byDefault: false,
  leastVersion: "0.72.0",
  survivesEndingTool: true,
  args: ({ model, permissions, args }) => [
    ...["--acp", "--skip-trust"],
    ...GEMINI_PERMISSIONS[permissions],
    ...option("--model", model),
    ...args,
  ],
  // The command line has settled the model and the permissions.
  open: (setup, event) => open({ ...setup, model: undefined }, event),
  permits: undefined,
};

export const opencodeLive: Protocol = {
  ...acpLive,
  byDefault: false,
  leastVersion: "1.19.5",
  args: ({ args }) => ["acp", ...args],
  // It asks only where its own config says to, and only `full` overrides that in a one-shot run.
  permits: (_, { permissions }) => permissions === "full",
};

function open({ cwd, resume, model }: Setup, event?: Parameters<Protocol["open"]>[1]): Opening {
  if (!event) {
    return { write: [call("init", "initialize", { protocolVersion: 1, clientCapabilities: {}, clientInfo: CLIENT })] };
  }
  if (event.type === "handshake") {
    const params = { cwd, mcpServers: [] };
    if (resume === undefined) return { write: [call("session", "session/new", params)] };
    if (!event.resumable) return { failure: "it cannot resume a session" };
    // The answer does not name the session, so the request's id does.
    return { write: [call(`session:${resume}`, "session/load", { ...params, sessionId: resume })] };
  }
  const { session: sessionId, modelOption: configId } = event;
  // The `ready` that answers the choice of a model names no session.
  if (model === undefined || sessionId === undefined) return { write: [], open: true };
  if (configId === undefined) return { failure: "it offers no choice of model. Remove `model`, and use its `args`" };
  if (configId === null) return { write: [call("model", "session/set_model", { sessionId, modelId: model })] };
  return { write: [call("model", "session/set_config_option", { sessionId, configId, value: model })] };
}

function permits({ effect }: LiveRequest, { permissions, cwd }: Setup): boolean {
  if (permissions === "full") return true;
  if (effect?.kind === "execute") return permissions === "shell";
  const inside = (path: string) =>
    `${path}/`.startsWith(`${cwd}/`) && !/\/\.(\.|git)(\/|$)/.test(path.slice(cwd.length));
  return effect !== undefined && FILE_CALLS.has(effect.kind) && effect.paths.length > 0 && effect.paths.every(inside);
}

/** Without an id, it is a notification. */
function call(id: string | undefined, method: string, params: Json): Json {
  return { jsonrpc: "2.0", id, method, params };
}
