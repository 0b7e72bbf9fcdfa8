import { assertEvent } from "xstate";
import type { Stopped } from "../../contract/loop.ts";
import type { Phase } from "../../contract/status.ts";
import { NO_USAGE } from "../../contract/usage.ts";
import { formatDuration, isoTime } from "../../text/units.ts";
import type { Stop } from "../worker/effects.ts";
import { childId, type DriverContext, endedTasks, loopNow, phaseOf, type Slot } from "./context.ts";
import type { LoopFacts } from "./facts.ts";
import { afterWithdrawal, resume, stop, summarise } from "./rules.ts";
import { loopSetup } from "./setup.ts";

const { assign, enqueueActions } = loopSetup;

export const wake = loopSetup.raise({ type: "wake" });

export const save = enqueueActions(({ context, enqueue }) => {
  const { iteration, paused, parks } = context;
  enqueue({ type: "saveDriver", params: { iteration, paused, parks, loop: loopNow(context) } });
});

/** The driver writes its own heartbeat, so the heartbeat cannot outlive its subject. */
function beat(always: boolean, fixed?: Phase) {
  return enqueueActions(({ context, enqueue }) => {
    const { iteration, beat: last, sources } = context;
    const phase = fixed ?? phaseOf(context);
    const boundary = phase !== last.phase || iteration !== last.iteration;
    if (!boundary && !always) return;
    const now = isoTime(sources.time.epoch());
    const beat = { ...last, iteration, phase, beatAt: now, updatedAt: boundary ? now : last.updatedAt };
    enqueue.assign({ beat });
    if (boundary) enqueue({ type: "record", params: { event: "loop-phase", iteration, phase } });
    if (context.beatsToFile) enqueue({ type: "writeHeartbeat", params: beat });
  });
}

export const showPhase = beat(false);
export const tick = [beat(true), save, { type: "housekeep" } as const];
export const signOff = [beat(true, "stopped"), save];
export const publish = [showPhase, save];

export const changeLoop = (change: (loop: LoopFacts) => LoopFacts) =>
  assign(({ context: { loop } }) => ({ loop: loop && change(loop) }));

export const stopLoop = (stopped: Stopped, detail: string) => changeLoop((loop) => stop(loop, stopped, detail));

export const stopIterations = (which: (slot: Slot) => boolean, stop: Stop) =>
  enqueueActions(({ context, enqueue }) => {
    for (const slot of context.slots.filter(which)) enqueue.sendTo(childId(slot.taskId), { type: "stop", stop });
  });

export const startLoop = assign(({ context, event }) => {
  assertEvent(event, "loop.start");
  return { loop: event.loop, iteration: 0, usage: NO_USAGE, ...restartClock(context) };
});

export const resumeLoop = assign(({ context }) => ({
  loop: context.loop && resume(context.loop),
  ...restartClock(context),
}));

/** Begins a look at the loop's source. */
export const look = (byCommand: boolean) =>
  assign(({ context }) => ({
    look: { runId: byCommand ? context.sources.newId() : null, ended: endedTasks(context) },
  }));

export const stopSource = loopSetup.sendTo("source", {
  type: "stop",
  stop: { reason: "cancelled", detail: "its loop has stopped" },
});

export const withdrawTask = enqueueActions(({ event, enqueue }) => {
  assertEvent(event, "withdrawn");
  enqueue(changeLoop((loop) => afterWithdrawal(loop, event.taskId)));
  enqueue(save);
  enqueue(wake);
});

export const interruptLoop = enqueueActions(({ event, enqueue }) => {
  assertEvent(event, "loop.stop");
  const detail = "it was interrupted";
  enqueue(stopLoop("cancelled", detail));
  if (event.now) enqueue(stopIterations((slot) => slot.counted, { reason: "cancelled", detail }));
  enqueue(save);
});

export const timeOutLoop = enqueueActions(({ context, enqueue }) => {
  const detail = `the loop's ${formatDuration(context.loop?.rules.timeMs ?? 0)} ran out`;
  enqueue(stopLoop("max-time", detail));
  enqueue(stopIterations((slot) => slot.counted, { reason: "cancelled", detail }));
});

export const endLoop = enqueueActions(({ context, enqueue }) => {
  const current = loopNow(context);
  if (!current) return;
  const loop = { ...current, ended: true };
  enqueue.assign({ loop });
  enqueue({ type: "record", params: { event: "loop-ended", loop: summarise(loop) } });
});

export const drain = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "drain");
  if (event.now) enqueue(stopIterations(() => true, { reason: "cancelled", detail: "the daemon was stopped" }));
  else
    for (const slot of context.slots.filter(({ immediate }) => !immediate))
      enqueue.sendTo(childId(slot.taskId), { type: "drain" });
});

function restartClock({ sources }: DriverContext) {
  return { loopClock: sources.time.now(), beatsToFile: true };
}
