// What happens to the loop: its start, its spend, and its end.

import type { DoneActorEvent } from "xstate";
import { assertEvent } from "xstate";
import type { Stopped } from "../../contract/loop.ts";
import { addUsage, describeUse, NO_USAGE } from "../../contract/usage.ts";
import { formatDuration } from "../../text/units.ts";
import type { RunFacts } from "../worker/facts.ts";
import { runEndedRow } from "../worker/present.ts";
import type { DriverContext } from "./context.ts";
import {
  actorOf,
  actorsOfLoop,
  endedTasks,
  jobOf,
  lastingReserve,
  liveUsage,
  loopNow,
  NO_LEFTOVERS,
  withLoopTask,
} from "./context.ts";
import type { Feed } from "./effects.ts";
import type { Loop, LoopFacts } from "./facts.ts";
import { pollMsOf } from "./facts.ts";
import { afterFailure, afterLastTask, afterSkipping, overCost, resume, stop, summarise, without } from "./rules.ts";
import { stopAtOf, tooLateToStart } from "./schedule.ts";
import { driverSetup, stopTasks, wake } from "./setup.ts";
import { tallyOf } from "./tally.ts";

const { assign, enqueueActions } = driverSetup;

const NO_PRICE =
  "the agent reported no cost, so --max-cost cannot hold. Name its model with --model, and if need be give that model `prices` in unwedge.yaml. For an agent that reports no tokens, use --max-iterations instead";

/** For the states that are entered only with a loop. */
export const loopOf = (context: DriverContext) => loopNow(context) as Loop;

export const changeLoop = (change: (loop: LoopFacts, context: DriverContext) => LoopFacts) =>
  assign(({ context }) => ({ loop: context.loop && change(context.loop, context) }));

export const stopLoop = (stopped: Stopped, detail: string) => changeLoop((loop) => stop(loop, stopped, detail));

export const startLoop = assign(({ context, event }) => {
  assertEvent(event, "loop.start");
  const loopClock = context.environment.time.now();
  return { loop: event.loop, loopTasks: new Map(), iteration: 0, usage: NO_USAGE, loopClock, writesHeartbeat: true };
});

export const adoptLoop = assign(({ context, event }) => {
  assertEvent(event, "loop.adopt");
  const { loop, loopTasks, iteration } = event;
  return { loop, loopTasks, iteration, usage: tallyOf(loopTasks, 0).usage, loopClock: context.environment.time.now() };
});

/** Its tasks go back to the queue, where none is claimed unless this host comes to own the loop again. */
export const loseLoop = enqueueActions(({ context: { loop }, enqueue }) => {
  const stop = { reason: "lease-lost", detail: "this host no longer owns its loop" } as const;
  enqueue(stopTasks(({ tasks }) => tasks.filter((task) => jobOf(task).loop?.id === loop?.id), stop));
  enqueue.assign({ loop: null, loopTasks: new Map() });
});

export const resumeLoop = assign(({ context, event }) => {
  assertEvent(event, "loop.resume");
  const { environment } = context;
  const loop = loopNow(context);
  const resumed = loop && {
    ...resume(loop, environment.time.epoch()),
    defaults: event.defaults,
    rules: event.rules ?? loop.rules,
  };
  return { loop: resumed, loopClock: environment.time.now(), writesHeartbeat: true };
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
  const runId = context.loop?.source.kind === "command" ? context.environment.newId() : null;
  return { sourceScan: { runId, ended: endedTasks(context), ...NO_LEFTOVERS } };
});

export const takeFeed = assign(({ context, event }) => {
  const { loop, sourceScan } = context;
  const { unticked, heldBack, awaitingApproval, skipped, ended, planSize, passedOver, usualMs } = (
    event as DoneActorEvent<Feed>
  ).output;
  // A task that still has its actor will report its own end.
  const open = loop?.open.filter((id) => !ended.includes(id) || actorOf(context, id)) ?? [];
  return {
    sourceScan: { ...sourceScan, unticked, heldBack, awaitingApproval },
    loop: loop && { ...afterSkipping(loop, skipped), open, outlook: { planSize, passedOver, usualMs } },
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

export const stopSource = driverSetup.sendTo("source", {
  type: "stop",
  stop: { reason: "cancelled", detail: "its loop has stopped" },
});

export const takeChangedTask = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "task.changed");
  const { taskId, status, facts } = event;
  enqueue.assign({ loopTasks: withLoopTask(context, taskId, facts, status) });
  if (status !== "queued") enqueue(changeLoop((loop) => without(loop, taskId)));
  enqueue(wake);
});

export const endForLackOfWork = changeLoop((loop, context) =>
  afterLastTask(loop, loopOf(context).tally, context.sourceScan),
);

/** A task that is retried after its loop has ended still adds to that loop's spend. */
export const addSpend = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "attempted");
  const facts = actorOf(context, event.taskId)?.getSnapshot().context.facts ?? null;
  const { loop, usage } = context;
  enqueue.assign({
    usage: addUsage(usage, event.usage),
    loopTasks: withLoopTask(context, event.taskId, facts, "running"),
  });
  if (!event.unpriced || !loop || loop.ended || loop.rules.costUsd === null || facts?.loop?.id !== loop.id) return;
  enqueue(stopLoop("max-cost", NO_PRICE));
  enqueue({
    type: "record",
    params: { event: "warning", taskId: event.taskId, detail: `The loop stops: ${NO_PRICE}` },
  });
});

export const enforceMaxCost = enqueueActions(({ context, enqueue }) => {
  if (!context.loop?.rules.costUsd) return;
  const detail = overCost(loopOf(context), liveUsage(actorsOfLoop(context)).costUsd ?? 0);
  if (!detail) return;
  enqueue(stopLoop("max-cost", detail));
  enqueue(stopTasks(actorsOfLoop, { reason: "cost", detail: `the loop ${detail}` }));
});

export const interruptLoop = enqueueActions(({ event, enqueue }) => {
  assertEvent(event, "loop.stop");
  const detail = "it was interrupted";
  enqueue(stopLoop("cancelled", detail));
  if (event.now) enqueue(stopTasks(actorsOfLoop, { reason: "cancelled", detail }));
});

export const timeOutLoop = enqueueActions(({ context, enqueue }) => {
  const detail = `the loop's ${formatDuration(context.loop?.rules.timeMs ?? 0)} ran out`;
  enqueue(cutShort("max-time", detail));
});

/** Stops the loop and its running tasks. The next loop goes on from their work. */
export const cutShort = (stopped: Stopped, detail: string) =>
  enqueueActions(({ enqueue }) => {
    enqueue(stopLoop(stopped, detail));
    enqueue(stopTasks(actorsOfLoop, { reason: "cancelled", detail, cause: "cut-short" }));
  });

/** The loop's time, and its stop rules, count from here. */
export const beginAsScheduled = assign(({ context: { loop, environment } }) => {
  if (!loop?.startAt) return {};
  const resumed = { ...loop.resumed, at: environment.time.epoch() };
  return { loop: { ...loop, startAt: undefined, resumed }, loopClock: environment.time.now() };
});

export const wrapUp = enqueueActions(({ context, enqueue }) => {
  const leftMs = stopAtOf(context.loop) - context.environment.time.epoch();
  if (leftMs <= 0) return;
  for (const task of actorsOfLoop(context)) {
    enqueue.sendTo(task, { type: "wrapUp", leftMs });
    // A task that went back to the general queue would only be claimed again.
    if (context.loop?.source.kind !== "queue") enqueue.sendTo(task, { type: "drain" });
  }
});

export const stopForLackOfTime = changeLoop((loop, { environment }) =>
  stop(loop, "stop-at", tooLateToStart(loop, environment.time.epoch()) ?? ""),
);

export const stopAtReserve = changeLoop((loop, context) => {
  const window = lastingReserve(context);
  if (!window) return loop;
  return stop(loop, "reserve", `${describeUse(window)}, which does not reset before the loop's time is up`);
});

export const endLoop = enqueueActions(({ context, enqueue }) => {
  const { tally, ...loop } = { ...loopOf(context), ended: true };
  enqueue.assign({ loop });
  enqueue({ type: "record", params: { event: "loop-ended", loop: summarise({ ...loop, tally }) } });
});
