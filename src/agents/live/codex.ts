// `codex app-server`: what is written to it. codex-events.ts reads what it prints.

import { type Json, list, str } from "../adapter.ts";
import { codex, sandboxMode } from "../codex.ts";
import { parseCodex } from "./codex-events.ts";
import { CLIENT, type Protocol, type Setup, wordsOf } from "./protocol.ts";

export const codexLive: Protocol = {
  // codex marks the server as experimental.
  byDefault: false,
  // The release that was tested. An older one may lack `clientId`, without which no message has a receipt.
  leastVersion: "0.177.3",
  survivesEndingTool: true,
  takesMessages: ["running"],
  interruptDropsQueue: true,

  args: ({ args }) => ["app-server", ...args],
  open(setup, event) {
    if (event?.type === "ready") return { write: [], open: true };
    if (event) return { write: [{ method: "initialized" }, openThread(setup)] };
    // Cleaning background terminals and asking questions are in the experimental part.
    const params = { clientInfo: CLIENT, capabilities: { experimentalApi: true } };
    return { write: [{ id: "init", method: "initialize", params }] };
  },
  // During a turn, `turn/start` steers it. Unlike `turn/steer`, it does not fail if the turn has just ended.
  message: ({ id, text }, { session }) => ({
    id,
    method: "turn/start",
    params: { threadId: session, clientUserMessageId: id, input: [{ type: "text", text }] },
  }),
  interrupt: (id, { session, turn }) => ({ id, method: "turn/interrupt", params: { threadId: session, turnId: turn } }),
  // An interrupt leaves the turn's commands running.
  afterInterrupt: ({ session }) => ({
    id: "clean",
    method: "thread/backgroundTerminals/clean",
    params: { threadId: session },
  }),
  answer({ kind, wire }, answer) {
    const { id, questions, permissions } = wire;
    const allowed = answer?.kind === "allow";
    if (permissions) return { id, result: { permissions: allowed ? permissions : {}, scope: "turn" } };
    if (kind === "permission") return { id, result: { decision: allowed ? "accept" : answer ? "decline" : "cancel" } };
    const answers = !answer || answer.kind === "deny" ? [] : [wordsOf(answer)];
    const entries = list(questions).map((question) => [str(question.id), { answers }]);
    return { id, result: { answers: Object.fromEntries(entries) } };
  },

  parse: parseCodex,
  // A denial of ours has been reported already, with its call.
  parseLog: (line) => (line.includes('rejected by user\\"') ? [] : (codex.parseLog?.(line) ?? [])),
};

function openThread({ cwd, model, permissions, sandboxed, resume, ask }: Setup): Json {
  const params = {
    cwd,
    model,
    sandbox: sandboxMode({ permissions, sandboxed }),
    approvalPolicy: ask && permissions !== "full" ? "on-request" : "never",
    ...(ask && { config: { "features.default_mode_request_user_input": true } }),
  };
  if (resume === undefined) return { id: "thread", method: "thread/start", params };
  return { id: "thread", method: "thread/resume", params: { ...params, threadId: resume, excludeTurns: true } };
}
