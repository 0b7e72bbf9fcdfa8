// The driver's dealings with its iterations.

import { type AnyActorRef, assertEvent, type DoneActorEvent, stateIn } from "xstate";
import { messageOf } from "../../contract/refusal.ts";
import { addUsage, isUnpriced, NO_USAGE, UNPRICED } from "../../contract/usage.ts";
import { isoTime } from "../../text/units.ts";
import { failed, newTask } from "../iteration/policy.ts";
import type { IterationContext, IterationOutput } from "../iteration/setup.ts";
import { usageOf } from "../worker/meter.ts";
import { save, showPhase, stopIterations, stopLoop, wake } from "./actions.ts";
import { childId, type DriverContext, liveUsage, type Slot } from "./context.ts";
import type { Claim, Claimed } from "./effects.ts";
import type { LoopFacts } from "./facts.ts";
import { dropTrial, isClosed, park, passTrial, startTrial } from "./parks.ts";
import { afterTask, overCost, without } from "./rules.ts";
import { loopSetup } from "./setup.ts";

const { enqueueActions } = loopSetup;

export const startIteration = ({ job, lease, facts: known, run }: Claim) =>
  enqueueActions(({ context, enqueue }) => {
    const { loop, sources } = context;
    const counted = job.loop !== null && loop !== null && !loop.ended;
    // While a loop works, the iterations are its own, and other tasks borrow the current number.
    const iteration = known || (loop && !loop.ended && !counted) ? context.iteration : context.iteration + 1;
    const facts = known ?? newTask(job, lease, iteration, job.loop?.repeats && loop ? loop.note : null);
    const { immediate, watchdog } = job;
    const slot: Slot = {
      taskId: job.id,
      immediate,
      counted,
      shared: job.leaseMs !== null,
      tickMs: watchdog.tickMs,
      phase: "preflight",
      usage: run?.role === "task" ? usageOf(run) : NO_USAGE,
    };
    enqueue.assign({
      iteration,
      loop: counted ? opened(loop, job.id) : loop,
      slots: [...context.slots, slot],
      beatsToFile: context.beatsToFile || !immediate,
    });
    enqueue.spawnChild("iteration", { id: childId(job.id), input: { sources, job, lease, facts, saved: run } });
    enqueue(save);
    enqueue.raise({ type: "started" });
  });

export const takeClaims = enqueueActions(({ context, event, enqueue }) => {
  const { claims, backlog } = (event as DoneActorEvent<Claimed>).output;
  if (backlog !== context.backlog) enqueue.assign({ backlog });
  for (const claim of claims) enqueue(startIteration(claim));
});

export const adoptInherited = enqueueActions(({ context, enqueue }) => {
  // A task that was verifying its merge held the right to land, so it must be the first to ask for it again.
  const first = (claim: Claim) => Number(claim.facts?.step !== "reverify");
  for (const claim of context.inherited.toSorted((a, b) => first(a) - first(b))) enqueue(startIteration(claim));
  // A trial whose task has gone would keep its agent closed for ever.
  const live = new Set(context.inherited.map(({ job }) => job.id));
  const gone = Object.values(context.parks).flatMap(({ trial }) => (trial === null || live.has(trial) ? [] : trial));
  enqueue.assign({ inherited: [], saved: null, parks: gone.reduce(dropTrial, context.parks) });
});

export const endIteration = enqueueActions(({ event, enqueue }) => {
  assertEvent(event, "xstate.done.actor.iteration.*");
  enqueue(vacate(event.output));
});

/** An iteration that throws is started once more, only to end its processes and fail its task. */
export const containCrash = enqueueActions(({ event, enqueue, self }) => {
  const { actorId, error } = event as { actorId: string; error: unknown };
  const child: AnyActorRef | undefined = self.getSnapshot().children[actorId];
  if (!child) return;
  const { job, lease, facts, sources }: IterationContext = child.getSnapshot().context;
  const stop = { reason: "internal", detail: `a fault in unwedge: ${messageOf(error)}` } as const;
  const crashed = { ...facts, step: "review", stop, ending: failed(stop.reason, stop.detail) } as const;
  enqueue({ type: "record", params: { event: "warning", taskId: job.id, detail: stop.detail } });
  // An actor that throws leaves its children running, and a stray worker would save over the end of its run.
  for (const stray of Object.values<AnyActorRef>(child.getSnapshot().children)) {
    if (stray.getSnapshot().status === "active") enqueue.sendTo(stray, { type: "xstate.stop" });
  }
  if (facts.stop?.reason === "internal") return enqueue(vacate({ taskId: job.id, facts: crashed, closing: UNKNOWN }));
  enqueue.stopChild(actorId);
  enqueue(passLanding(job.id));
  enqueue.spawnChild("iteration", { id: actorId, input: { sources, job, lease, facts: crashed, saved: null } });
});

export const cancelIteration = enqueueActions(({ event, enqueue }) => {
  assertEvent(event, "cancel");
  enqueue(stopIterations((slot) => slot.taskId === event.taskId, event.stop));
});

export const admit = enqueueActions(({ context, event, enqueue, check }) => {
  assertEvent(event, "task.admit");
  const { taskId, agents, ignoreParking } = event;
  const parks = dropTrial(context.parks, taskId);
  const open = (name: string) => !isClosed(parks, name, context.sources.time.epoch());
  const agent =
    (drains(context, taskId, check(stateIn("#draining"))) ? undefined : agents.find(open)) ??
    (ignoreParking ? agents[0] : undefined);
  enqueue.assign({
    slots: amendSlot(context, taskId, { phase: "preflight" }),
    parks: agent === undefined ? parks : startTrial(parks, agent, taskId),
  });
  enqueue(showPhase);
  if (Object.keys(parks).length > 0) enqueue(save);
  enqueue.sendTo(childId(taskId), agent === undefined ? { type: "refused" } : { type: "admitted", agent });
});

export const parkAgent = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "task.limited");
  const { agent, detail } = event;
  const parks = park(context.parks, agent, event.until, context.sources.time.epoch());
  enqueue.assign({ parks });
  enqueue({ type: "record", params: { event: "parked", agent, until: isoTime(parks[agent]?.until ?? 0), detail } });
  enqueue(save);
});

export const reopenAgent = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "task.answered");
  if (!Object.values(context.parks).some((entry) => entry.trial === event.taskId)) return;
  enqueue.assign({ parks: passTrial(context.parks, event.taskId) });
  enqueue(save);
  enqueue(wake);
});

export const notePhase = enqueueActions(({ context, event, enqueue, check }) => {
  assertEvent(event, "task.phase");
  enqueue.assign({ slots: amendSlot(context, event.taskId, { phase: event.phase }) });
  enqueue(showPhase);
  if (event.phase === "backoff" || event.phase === "paused") {
    // Other tasks should not wait on a trial that is itself waiting.
    enqueue.assign({ parks: dropTrial(context.parks, event.taskId) });
    enqueue(save);
  }
  if (event.phase === "backoff" && drains(context, event.taskId, check(stateIn("#draining"))))
    enqueue.sendTo(childId(event.taskId), { type: "drain" });
});

export const noteSpend = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, ["task.spent", "task.attempted"]);
  const final = event.type === "task.attempted" ? event.usage : NO_USAGE;
  const slots = amendSlot(context, event.taskId, { usage: event.type === "task.spent" ? event.usage : NO_USAGE });
  const counted = slots.filter((slot) => slot.counted);
  const counts = counted.some((slot) => slot.taskId === event.taskId);
  const loop = context.loop && counts ? { ...context.loop, usage: addUsage(context.loop.usage, final) } : context.loop;
  enqueue.assign({ slots, loop, usage: addUsage(context.usage, final) });
  const detail = loop && counts && overCost(loop, liveUsage(counted).costUsd ?? 0);
  if (detail) {
    enqueue(stopLoop("max-cost", detail));
    enqueue(stopIterations((slot) => slot.counted, { reason: "cost", detail: `the loop ${detail}` }));
  }
  if (counts && loop?.rules.costUsd && isUnpriced(final)) {
    enqueue({ type: "record", params: { event: "warning", taskId: event.taskId, detail: UNPRICED } });
  }
  if (detail || event.type === "task.attempted") enqueue(save);
});

export const queueLanding = enqueueActions(({ context: { landing }, event, enqueue }) => {
  assertEvent(event, "land.request");
  enqueue.assign({ landing: [...landing, event.taskId] });
  if (landing.length === 0) enqueue.sendTo(childId(event.taskId), { type: "land.granted" });
});

export const endLanding = enqueueActions(({ event, enqueue }) => {
  assertEvent(event, "land.release");
  enqueue(passLanding(event.taskId));
});

const UNKNOWN = { changed: null, markerSeen: false };

function passLanding(taskId: string) {
  return enqueueActions(({ context: { landing }, enqueue }) => {
    const [holder, next] = landing;
    enqueue.assign({ landing: landing.filter((id) => id !== taskId) });
    if (holder === taskId && next !== undefined) enqueue.sendTo(childId(next), { type: "land.granted" });
  });
}

function vacate(output: IterationOutput) {
  return enqueueActions(({ context: { slots, loop, parks, backlog }, enqueue }) => {
    const { taskId, closing, facts } = output;
    const slot = slots.find((slot) => slot.taskId === taskId);
    const passed = facts.ending?.status === "succeeded";
    enqueue.stopChild(childId(taskId));
    enqueue(passLanding(taskId));
    enqueue.assign({
      slots: slots.filter((slot) => slot.taskId !== taskId),
      parks: passed ? passTrial(parks, taskId) : dropTrial(parks, taskId),
      backlog: closing ? backlog : backlog + 1,
      loop: loop && slot?.counted ? afterSlot(loop, slot, output) : loop,
    });
    enqueue(showPhase);
    enqueue(save);
    enqueue.raise({ type: closing ? "wake" : "queued" });
  });
}

function afterSlot(loop: LoopFacts, slot: Slot, output: IterationOutput): LoopFacts {
  if (output.closing || output.facts.stop?.reason === "lease-lost") return afterTask(loop, output);
  // A task that goes back to a shared queue may end on another host, so the loop cannot wait for it.
  return slot.shared ? without(loop, slot.taskId) : loop;
}

/** A daemon that is stopping hands a task back between attempts, unless `run` is waiting for it. */
function drains({ slots }: DriverContext, taskId: string, draining: boolean): boolean {
  return draining && !slots.some((slot) => slot.taskId === taskId && slot.immediate);
}

function opened(loop: LoopFacts, taskId: string): LoopFacts {
  return loop.open.includes(taskId) ? loop : { ...loop, iterations: loop.iterations + 1, open: [...loop.open, taskId] };
}

function amendSlot({ slots }: DriverContext, taskId: string, change: Partial<Slot>): Slot[] {
  return slots.map((slot) => (slot.taskId === taskId ? { ...slot, ...change } : slot));
}
