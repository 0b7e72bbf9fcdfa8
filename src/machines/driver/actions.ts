// What happens to the loop: its start, its spend, and its end.

import type { DoneActorEvent } from "xstate";
import { assertEvent } from "xstate";
import type { Stopped } from "../../contract/loop.ts";
import { addUsage, NO_USAGE } from "../../contract/usage.ts";
import { formatDuration } from "../../text/units.ts";
import type { RunFacts } from "../worker/facts.ts";
import { runEndedRow } from "../worker/present.ts";
import type { DriverContext } from "./context.ts";
import { endedTasks, iterationOf, jobOf, liveUsage, loopIterations, loopNow, NO_LEFTOVERS } from "./context.ts";
import type { Feed } from "./effects.ts";
import type { LoopFacts } from "./facts.ts";
import { pollMsOf } from "./facts.ts";
import { afterFailure, afterSkipping, afterWithdrawal, overCost, resume, stop, summarise } from "./rules.ts";
import { loopSetup, stopIterations, wake } from "./setup.ts";

const { assign, enqueueActions } = loopSetup;

const NO_PRICE =
  "the agent reported no cost, so --max-cost cannot hold. Name its model with --model, and if need be give that model `prices` in unwedge.yaml. For an agent that reports no tokens, use --max-iterations instead";

export const changeLoop = (change: (loop: LoopFacts, context: DriverContext) => LoopFacts) =>
  assign(({ context }) => ({ loop: context.loop && change(context.loop, context) }));

export const stopLoop = (stopped: Stopped, detail: string) => changeLoop((loop) => stop(loop, stopped, detail));

export const startLoop = assign(({ context, event }) => {
  assertEvent(event, "loop.start");
  const loopClock = context.sources.time.now();
  return { loop: event.loop, iteration: 0, usage: NO_USAGE, loopClock, writesHeartbeat: true };
});

export const resumeLoop = assign(({ context: { loop, sources }, event }) => {
  assertEvent(event, "loop.resume");
  const resumed = loop && { ...resume(loop, sources.time.epoch()), defaults: event.defaults };
  return { loop: resumed, loopClock: sources.time.now(), writesHeartbeat: true };
});

export const amendLoop = enqueueActions(({ event, enqueue }) => {
  assertEvent(event, "loop.set");
  const { rules, concurrency } = event;
  enqueue(
    changeLoop((loop) => ({
      ...loop,
      rules: { ...loop.rules, ...rules },
      concurrency: concurrency ?? loop.concurrency,
    })),
  );
  enqueue(wake);
});

export const beginScan = assign(({ context }) => {
  const runId = context.loop?.source.kind === "command" ? context.sources.newId() : null;
  return { sourceScan: { runId, ended: endedTasks(context), ...NO_LEFTOVERS } };
});

export const takeFeed = assign(({ context, event }) => {
  const { loop, sourceScan } = context;
  const { unticked, heldBack, awaitingApproval, skipped, ended, planSize, passedOver } = (event as DoneActorEvent<Feed>)
    .output;
  // An iteration that is still there will report its own end.
  const open = loop?.open.filter((id) => !ended.includes(id) || iterationOf(context, id)) ?? [];
  return {
    sourceScan: { ...sourceScan, unticked, heldBack, awaitingApproval },
    loop: loop && { ...afterSkipping(loop, skipped), open, outlook: { planSize, passedOver } },
  };
});

export const announceSourceRun = enqueueActions(({ event, enqueue }) =>
  enqueue({ type: "record", params: runEndedRow((event as DoneActorEvent<RunFacts>).output) }),
);

export const countSourceFailure = assign(({ context: { loop }, event }) => {
  const { end } = (event as DoneActorEvent<RunFacts>).output;
  // A command that has worked before is not mistyped, so its tracker is waited for.
  if (loop?.polled) return { loop: { ...loop, polled: { problem: `The source command is failing: ${end?.detail}` } } };
  return { loop: loop && afterFailure(loop, `the source command: ${end?.detail}`) };
});

export const noteSourceAnswered = changeLoop((loop) =>
  pollMsOf(loop) ? { ...loop, polled: { problem: null } } : loop,
);

export const stopSource = loopSetup.sendTo("source", {
  type: "stop",
  stop: { reason: "cancelled", detail: "its loop has stopped" },
});

export const withdrawTask = enqueueActions(({ event, enqueue }) => {
  assertEvent(event, "withdrawn");
  enqueue(changeLoop((loop) => afterWithdrawal(loop, event.taskId, event.ofLoop === loop.id)));
  enqueue(wake);
});

/** Adds a finished attempt to the totals. A task that is retried after its loop has ended still adds to that loop's. */
export const addSpend = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "attempted");
  const iteration = iterationOf(context, event.taskId);
  enqueue.assign({ usage: addUsage(context.usage, event.usage) });
  if (!iteration || !context.loop || jobOf(iteration).loop?.id !== context.loop.id) return;
  enqueue(changeLoop((loop) => ({ ...loop, usage: addUsage(loop.usage, event.usage) })));
  if (!event.unpriced || context.loop.ended || context.loop.rules.costUsd === null) return;
  enqueue(stopLoop("max-cost", NO_PRICE));
  enqueue({
    type: "record",
    params: { event: "warning", taskId: event.taskId, detail: `The loop stops: ${NO_PRICE}` },
  });
});

export const enforceMaxCost = enqueueActions(({ context, enqueue }) => {
  if (!context.loop?.rules.costUsd) return;
  const detail = overCost(context.loop, liveUsage(loopIterations(context)).costUsd ?? 0);
  if (!detail) return;
  enqueue(stopLoop("max-cost", detail));
  enqueue(stopIterations(loopIterations, { reason: "cost", detail: `the loop ${detail}` }));
});

export const interruptLoop = enqueueActions(({ event, enqueue }) => {
  assertEvent(event, "loop.stop");
  const detail = "it was interrupted";
  enqueue(stopLoop("cancelled", detail));
  if (event.now) enqueue(stopIterations(loopIterations, { reason: "cancelled", detail }));
});

export const timeOutLoop = enqueueActions(({ context, enqueue }) => {
  const detail = `the loop's ${formatDuration(context.loop?.rules.timeMs ?? 0)} ran out`;
  enqueue(stopLoop("max-time", detail));
  enqueue(stopIterations(loopIterations, { reason: "cancelled", detail }));
});

export const endLoop = enqueueActions(({ context, enqueue }) => {
  const current = loopNow(context);
  if (!current) return;
  const loop = { ...current, ended: true };
  enqueue.assign({ loop });
  enqueue({ type: "record", params: { event: "loop-ended", loop: summarise(loop) } });
});
