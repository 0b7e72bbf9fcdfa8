// The conversation against hand-written lines, for what the real CLIs do not do on demand.

import { expect, test } from "vitest";
import {
  canInterrupt,
  deliveries,
  hear,
  isFinished,
  liveSupport,
  newConversation,
  openRequests,
  say,
} from "../../src/agents/live/conversation.ts";
import { lineParser } from "../../src/agents/parser.ts";
import { headlessCommand } from "../../src/agents/registry.ts";
import { NO_USAGE } from "../../src/contract/usage.ts";
import { newProgress, observe } from "../../src/machines/worker/progress.ts";
import { judge } from "../../src/machines/worker/verdicts.ts";
import { claude } from "../support/index.js";

/** A session that has been started. `say` and `hear` return what was written. */
function start(like, { ask = false, resume, ...given } = {}) {
  const dialect = { like, live: true };
  const parse = lineParser(dialect);
  const take = ({ conversation, lines, events }, heard = []) => {
    session.state = JSON.parse(JSON.stringify(conversation));
    const batch = { events: [...heard, ...events], bytes: 0, ms: 0, at: 0 };
    session.progress = observe(session.progress, batch).progress;
    return lines.map((line) => JSON.parse(line));
  };
  const session = {
    state: newConversation({ profile: { dialect, permissions: "edit", ...given }, cwd: "/w", resume, ask }),
    progress: newProgress(NO_USAGE),
    say: (input) => take(say(session.state, input)),
    tell: (id, interrupt = false) => session.say({ type: "message", id, text: `/${id}`, interrupt }),
    hear(...lines) {
      const events = lines.flatMap((line) => parse(JSON.stringify(line), "stdout"));
      return take(hear(session.state, events), events);
    },
    verdict: (exitCode = 0) => judge({ dialect, progress: session.progress }, { exitCode }),
  };
  session.opening = session.say({ type: "start", id: "run", text: "Work." });
  return session;
}

const started = ({ uuid }) => ({ type: "command_lifecycle", command_uuid: uuid, state: "started" });

test("a result with a message still unseen neither finishes the session nor is a success", () => {
  const session = start("claude");
  session.hear(started(session.opening[0]), claude.init());
  const [line] = session.tell("m");
  session.hear(claude.result());
  expect([isFinished(session.state), deliveries(session.state)]).toEqual([false, { run: "seen", m: "written" }]);
  expect(session.verdict()).toMatchObject({ outcome: "failed", reason: "exit" });
  session.hear(started(line), claude.init());
  expect(isFinished(session.state)).toBe(false);
  session.hear(claude.result());
  expect([isFinished(session.state), session.verdict().outcome]).toEqual([true, "succeeded"]);
  expect(session.tell("m")).toEqual([]);
});

test("claude is not finished while a background task runs, nor before the turn that its end brings", () => {
  const session = start("claude");
  const tasks = (...tasks) => ({ type: "system", subtype: "background_tasks_changed", tasks });
  const steps = [
    [started(session.opening[0]), claude.init(), tasks({}), claude.result()],
    [tasks()],
    [claude.init(), claude.result()],
  ];
  expect(steps.map((lines) => session.hear(...lines) && isFinished(session.state))).toEqual([false, false, true]);
});

test("pi's open dialog is cancelled by an interrupt, and the message follows the turn's end", () => {
  const session = start("pi", { ask: true });
  session.hear(
    { type: "turn_start" },
    { type: "extension_ui_request", id: "d", method: "select", title: "Which?", options: ["A", "B"] },
  );
  expect(openRequests(session.state)).toEqual([{ id: "d", kind: "question", text: "Which? (A / B)" }]);
  expect(session.tell("m", true)).toMatchObject([{ type: "abort" }, { id: "d", cancelled: true }]);
  expect(session.say({ type: "answer", requestId: "d", answer: { kind: "allow" } })).toEqual([]);
  expect(session.hear({ type: "agent_settled", aborted: true })).toMatchObject([{ message: "Message: /m" }]);
});

test("a prompt that pi refuses ends the run with pi's reason", () => {
  const session = start("pi");
  session.hear({
    id: session.opening[1].id,
    type: "response",
    command: "prompt",
    success: false,
    error: "No API key found",
  });
  expect([isFinished(session.state), session.verdict().reason, deliveries(session.state)]).toEqual([
    true,
    "auth",
    { run: "held" },
  ]);
});

function codexInTurn() {
  const session = start("codex");
  session.hear({ id: "init", result: { userAgent: "codex" } });
  const [{ id }] = session.hear({ id: "thread", result: { thread: { id: "main" } } });
  expect(session.hear({ id, result: { turn: { id: "t" } } })).toEqual([]);
  session.hear(turn("started", "main"), {
    method: "item/completed",
    params: { threadId: "main", item: { type: "userMessage", clientId: id } },
  });
  return session;
}
const turn = (what, threadId, status = "completed") => ({
  method: `turn/${what}`,
  params: { threadId, turn: { id: "t", status } },
});

test("the end of a codex sub-agent's turn is not the run's", () => {
  const session = codexInTurn();
  session.hear(turn("started", "sub"), turn("completed", "sub"));
  expect([isFinished(session.state), session.progress.result]).toEqual([false, null]);
  session.hear(turn("completed", "main"));
  expect([isFinished(session.state), session.verdict().outcome]).toEqual([true, "succeeded"]);
});

test("a message that a failed turn took and never showed is not sent again, and holds nothing up", () => {
  const session = codexInTurn();
  const [{ id }] = session.tell("m");
  expect(session.hear({ id, result: { turn: { id: "t" } } }, turn("completed", "main", "failed"))).toEqual([]);
  expect([isFinished(session.state), deliveries(session.state).m]).toEqual([true, "written"]);
});

test("a message that codex refuses during a turn is sent after it", () => {
  const session = codexInTurn();
  const [{ id }] = session.tell("m");
  expect(session.hear({ id, error: { message: "cannot steer a compact turn" } })).toEqual([]);
  expect(session.hear(turn("completed", "main"))).toMatchObject([{ params: { input: [{ text: "/m" }] } }]);
});

function acpInTurn(options, agent = { agentCapabilities: { loadSession: true } }) {
  const session = start("acp", options);
  session.hear({ id: "init", result: { protocolVersion: 1, ...agent } });
  [session.prompt] = session.hear({ id: "session", result: { sessionId: "s" } });
  return session;
}
const update = (update) => ({ method: "session/update", params: { update } });

test("a failed handshake is finished, and says why", () => {
  const session = start("acp");
  session.hear(
    { id: "init", result: { protocolVersion: 1 } },
    { id: "session", error: { code: -32000, message: "Authentication required" } },
  );
  expect([isFinished(session.state), session.verdict().reason, deliveries(session.state)]).toEqual([
    true,
    "auth",
    { run: "held" },
  ]);
  expect(acpInTurn({ model: "m" }).verdict().detail).toMatch(/no choice of model/);
});

test("a session that cannot be resumed is not offered to a retry", () => {
  expect([acpInTurn().progress.session.id, acpInTurn({}, {}).progress.session.id]).toEqual(["s", undefined]);
});

test("a request that unwedge does not implement is refused", () => {
  expect(acpInTurn().hear({ id: 7, method: "fs/read_text_file" })).toMatchObject([{ id: 7, error: { code: -32601 } }]);
});

test("gemini is interrupted only in a tool, and otherwise gets the message after its turn", () => {
  const session = acpInTurn({}, { agentInfo: { name: "gemini-cli" } });
  expect([canInterrupt(session.state), session.tell("m", true)]).toEqual([false, []]);
  session.hear(update({ sessionUpdate: "tool_call", toolCallId: "c" }));
  expect(canInterrupt(session.state)).toBe(true);
  expect(session.hear({ id: session.prompt.id, result: { stopReason: "end_turn" } })).toMatchObject([
    { method: "session/prompt" },
  ]);
});

test("text that comes after the prompt's answer does not take the result back", () => {
  const session = acpInTurn();
  session.hear(
    { id: session.prompt.id, result: { stopReason: "end_turn" } },
    update({ sessionUpdate: "agent_message_chunk", content: { text: "Done." } }),
  );
  expect([session.verdict().outcome, session.progress.text]).toEqual(["succeeded", "Done."]);
});

test.each([
  ["edit", "edit", ["/w/a"], "yes"],
  ["edit", "edit", ["/w/a", "/work/a"], "no"],
  ["edit", "edit", ["/w/../a"], "no"],
  ["edit", "edit", ["/w/.git/hooks/a"], "no"],
  ["edit", "edit", [], "no"],
  ["edit", "execute", ["/w"], "no"],
  ["shell", "execute", [], "yes"],
  ["shell", "fetch", [], "no"],
  ["full", "fetch", [], "yes"],
])("with permissions %s, an ACP call of kind %s on %j gets %s", (permissions, kind, paths, optionId) => {
  const options = Object.entries({ always: "allow_always", yes: "allow_once", no: "reject_once" }).map(
    ([optionId, kind]) => ({ optionId, kind }),
  );
  const toolCall = { toolCallId: "c", kind, locations: paths.map((path) => ({ path })) };
  const session = acpInTurn({ permissions });
  const written = session.hear({ id: 0, method: "session/request_permission", params: { toolCall, options } });
  expect(written).toMatchObject([{ id: 0, result: { outcome: { optionId } } }]);
  expect([session.progress.blocked, session.progress.denied.length]).toEqual([null, optionId === "no" ? 1 : 0]);
});

test("claude is offered the tools that need a person only if one may be asked", () => {
  const profile = { name: "claude", dialect: { like: "claude", live: true }, args: [], permissions: "edit" };
  const asks = (ask) => headlessCommand({ ...profile, ask }).includes("--permission-prompt-tool");
  expect([asks(null), asks(1000)]).toEqual([false, true]);
});

test("versions are compared as numbers, and an unknown one is not live", () => {
  const outputs = ["2.1.358 (Claude Code)", "2.1.1000", "2.10.0", "2.1.99", "usage: claude"];
  expect(outputs.map(liveSupport("claude").allows)).toEqual([true, true, true, false, false]);
});
