// What each of an agent's events means for the run.

import type { AgentEvent, Fault } from "../../agents/events.ts";
import { seenFrom } from "../../agents/live/threads.ts";
import { TEXT_KEPT } from "../../contract/limits.ts";
import { withWindows } from "../../contract/usage.ts";
import { readReply } from "../../text/agent-report.ts";
import { oneLine } from "../../text/text.ts";
import { isoTime } from "../../text/units.ts";
import type { Fold } from "./fold.ts";
import { historyOf, keepHistory, withMessage } from "./history.ts";
import { isHistory, LIVE_HANDLERS } from "./live-events.ts";
import { measure } from "./meter.ts";
import * as calls from "./open-calls.ts";
import type { Progress } from "./progress-facts.ts";
import { answerRequest, closeRequests, closeStaleRequests, openRequest } from "./requests.ts";

const MOST_DENIALS = 20;

type Handlers = { [Type in AgentEvent["type"]]: (fold: Fold, event: Extract<AgentEvent, { type: Type }>) => void };

export function takeEvent(fold: Fold, heard: AgentEvent): void {
  const event = seenFrom(fold.draft.session.id, heard);
  if (!event || isHistory(fold.draft, event)) return;
  (HANDLERS[event.type] as (fold: Fold, event: AgentEvent) => void)(fold, event);
}

const HANDLERS: Handlers = {
  ...LIVE_HANDLERS,
  session({ draft }, event) {
    const { id = draft.session.id, model = draft.session.model, provider = draft.session.provider } = event;
    // The id of a session that cannot be resumed would only make a retry fail.
    draft.session = { id: draft.opening?.resumable === false ? undefined : id, model, provider };
  },
  turn(fold, { id }) {
    // A turn that has an id is announced as it begins, so it is never part of a history.
    if (id) fold.draft.opening = undefined;
    // The wait for the new turn's first token starts now, not at the old turn's result.
    if (fold.draft.result && !fold.draft.result.fault) fold.progress("a new turn");
    fold.draft.result = null;
  },
  reply({ draft }, { id, within }) {
    const history = historyOf(draft, within);
    if (history.reply.id !== id) keepHistory(draft, { ...history, reply: { id } });
  },
  text(fold, { text, within }) {
    fold.progress("text", text.length, within);
    if (mainModelSpeaks(fold.draft, within)) fold.addText(text);
    else if (fold.draft.result?.final && !within) {
      // Some agents answer a prompt before they have printed the last of their reply.
      fold.addText(text);
      fold.renewResult();
    }
  },
  thinking(fold, { within }) {
    const since = fold.draft.thinkingMs ?? fold.batch.ms;
    fold.progress("reasoning", 0, within);
    if (mainModelSpeaks(fold.draft, within)) fold.draft.thinkingMs = since;
  },
  message(fold, { text, within }) {
    const { draft } = fold;
    fold.completed(`message: ${text.slice(0, 400)}`, text === draft.text ? 0 : text.length, within);
    if (mainModelSpeaks(draft, within)) fold.setText(text);
    keepHistory(draft, withMessage(historyOf(draft, within), text));
  },
  output: (fold, { line, bytes }) => fold.progress(line ?? "output", bytes),

  "tool-start"(fold, event) {
    const { draft } = fold;
    if (!draft.result && mainModelSpeaks(draft, event.within)) {
      // An agent may update its to-do list after its report, and then end with "see above".
      if (/STATUS\W{1,8}(?:partial|blocked)/.test(draft.text)) draft.reported = reportIn(draft.text) ?? draft.reported;
      fold.setText("");
    }
    const tool = calls.startCall(draft, event, fold.batch);
    fold.completed(`tool call: ${tool.call}`, event.call.input.length, event.within);
  },
  "tool-end"(fold, event) {
    const { ms, at } = fold.batch;
    const tool = calls.endCall(fold.draft, event, ms);
    fold.completed(`tool result: ${tool?.call ?? event.id}`, event.output.length, event.within ?? tool?.within);
    if (!tool) return;
    fold.renewResult();
    const timing = { durationMs: Math.round(ms - tool.startedMs), endedAt: isoTime(at) };
    fold.calls.push({ callId: oneLine(event.id), name: tool.name, call: tool.call, failed: event.failed, ...timing });
  },
  "logged-call"(fold, event) {
    const tool = calls.startLoggedCall(fold.draft, event, fold.batch);
    fold.completed(`tool call: ${tool.call}`, event.call.input.length, tool.within);
  },
  "model-request": ({ draft }, { session }) => keepHistory(draft, historyOf(draft, subAgentOf(draft, session))),
  "tools-closed"(fold, { session }) {
    const { draft } = fold;
    const within = subAgentOf(draft, session);
    if (within) {
      calls.endLoggedStep(draft, within, fold.batch.ms);
      fold.progress(`a sub-agent's ${draft.last?.what.replace(/^a sub-agent's /, "") ?? "step"}`, 0, within);
      if (!draft.tools.some((tool) => tool.within)) closeRequests(draft, () => true);
    } else {
      if (calls.removeTools(draft, () => true)) fold.progress("the end of its tool calls");
      closeStaleRequests(draft);
    }
  },

  "subagent-start": ({ draft }, { within }) =>
    keepHistory(draft, { ...historyOf(draft, within), callId: calls.MAIN_STEP }),
  "subagent-progress"(fold, { within, counters }) {
    const history = historyOf(fold.draft, within);
    if (history.counters === counters) return;
    keepHistory(fold.draft, { ...history, counters });
    fold.completed("a sub-agent's progress", 0, within);
  },
  "subagent-end"(fold, { within }) {
    const { draft } = fold;
    if (subAgentOf(draft, within) || draft.tools.some(({ id }) => id === within)) {
      fold.progress("the end of a sub-agent", 0, within);
    }
    calls.endSubAgent(draft, within);
  },
  "pause-start"({ draft, batch }, { id, call, endsInResult }) {
    if (draft.tools.some((tool) => tool.id === id)) return;
    calls.addTool(draft, { ...calls.newTool(id, call, batch.ms), kind: endsInResult ? "summary" : "pause" });
    // Compaction is the cure for an overflow, so it ends the retrying. The fault stays, in case the cure fails.
    if (draft.fault?.kind === "overflow") draft.retryingMs = null;
  },
  "pause-end"(fold, { id }) {
    const { draft } = fold;
    const pause = draft.tools.find((tool) => tool.id === id);
    if (!calls.removeTools(draft, (tool) => tool === pause)) return;
    fold.renewResult();
    // A hook that runs before the first request says nothing of the model.
    if (draft.resets === 0) draft.firstTokenMs = fold.batch.ms;
    else fold.progress(`the end of ${pause?.call}`);
  },
  background(fold, { tasks }) {
    const { draft } = fold;
    const pending = tasks + Number(draft.wakeUp);
    if (pending < draft.background) fold.renewResult();
    draft.background = pending;
    const ended =
      tasks === 0 &&
      calls.removeTools(draft, ({ kind, within }) => kind === "launched" || Boolean(draft.result && within));
    if (ended) fold.progress("the end of its background tasks");
  },
  "wake-up"(fold, { pending }) {
    const { draft } = fold;
    draft.background += Number(pending) - Number(draft.wakeUp);
    draft.wakeUp = pending;
    fold.renewResult();
  },

  retry(fold, { fault, within, logged, setsExitCode }) {
    const { draft } = fold;
    if (draft.result && (within || logged || draft.background > 0)) return;
    draft.fault = shortened(fault);
    draft.retryingMs ??= fold.batch.ms;
    draft.exitCodeSet ||= setsExitCode === true;
    draft.result = null;
    if (!within) fold.setText("");
  },
  abort({ draft }, { fault }) {
    draft.abort = fault;
  },
  limit({ draft }, { resetAt }) {
    draft.resetAt = resetAt;
  },
  windows({ draft }, { windows }) {
    draft.windows = withWindows(draft.windows, windows);
  },
  waiting: ({ draft, batch }, event) => openRequest(draft, event, batch.ms),
  answered: ({ draft }, { id }) => answerRequest(draft, id),
  denied({ draft }, event) {
    const call = oneLine(draft.tools.find(({ id }) => id === event.callId)?.call ?? event.call);
    if (draft.denied.length < MOST_DENIALS && !draft.denied.includes(call)) draft.denied = [...draft.denied, call];
    if (event.byPerson) draft.deniedByPerson = [...(draft.deniedByPerson ?? []), call].slice(0, MOST_DENIALS);
  },
  usage({ draft }, event) {
    draft.meter = measure(draft.meter, event, draft.session);
  },
  result(fold, { fault, text }) {
    const { draft } = fold;
    if (!fault && calls.removeTools(draft, ({ kind }) => kind === "summary")) {
      fold.completed("the end of compaction");
      fold.setText("");
      return;
    }
    draft.result = { fault: fault && shortened(fault), ms: fold.batch.ms };
    draft.awaiting = undefined;
    fold.setText(text || draft.text);
    if (!fault) draft.reported = reportIn(draft.text) ?? draft.reported;
    calls.removeTools(draft, ({ kind }) => kind !== "launched" || draft.background === 0);
    draft.retryingMs = null;
    closeRequests(draft, () => true);
  },
  noise({ draft }, { line }) {
    draft.noise.lines++;
    draft.noise.last = line;
  },
  skipped(fold) {
    // The line may have ended any open call, and a call held open by mistake would get a healthy run killed.
    fold.progress("a line too long to parse");
    fold.draft.skippedLines++;
    fold.draft.tools = [];
    closeStaleRequests(fold.draft);
  },
};

/**
 * Whether a model's output is the main agent's. If so, it is at work again: its earlier result, pauses and requests are
 * over. Between a result and the next turn, all that is heard comes from background tasks.
 */
function mainModelSpeaks(draft: Progress, within: string | undefined): boolean {
  if (within || (draft.result && (draft.background > 0 || draft.result.final))) return false;
  draft.result = null;
  draft.awaiting = undefined;
  calls.removeTools(draft, ({ kind }) => kind === "pause");
  // A logged call can start, and ask, before the message that comes with it is printed.
  if (!draft.tools.some(({ id }) => id === calls.MAIN_STEP)) closeStaleRequests(draft);
  return true;
}

/** `id`, if it is a known sub-agent's. */
function subAgentOf({ agents }: Progress, id: string | undefined): string | undefined {
  return agents.find((agent) => agent.id === id)?.id;
}

function shortened(fault: Fault): Fault {
  return { ...fault, message: oneLine(fault.message, 400) };
}

/** As much of a message as is kept, if it has a status. Of a long one, that is its end, or else its status and what follows. */
function reportIn(message: string): string | undefined {
  const end = message.slice(-TEXT_KEPT);
  if (readReply(end).status) return end;
  const { status, detail } = readReply(end === message ? "" : message.slice(-10 * TEXT_KEPT));
  return status ? `STATUS: ${status}\n${detail}`.slice(0, TEXT_KEPT) : undefined;
}
