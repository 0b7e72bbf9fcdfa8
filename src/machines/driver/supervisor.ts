import type { AnyActorRef } from "xstate";
import { and, assertEvent, not, stateIn } from "xstate";
import { messageOf } from "../../contract/refusal.ts";
import { failedAs } from "../task/endings.ts";
import type { SavedTask } from "../task/facts.ts";
import { newTask } from "../task/facts.ts";
import type { IterationOutput } from "../task/setup.ts";
import type { IterationActor } from "./context.ts";
import { countsTowards, jobOf } from "./context.ts";
import type { Claim } from "./effects.ts";
import { afterIteration, afterStart } from "./rules.ts";
import { loopSetup } from "./setup.ts";

const { assign, enqueueActions } = loopSetup;

/**
 * Spawns an iteration under the lowest number that is free. XState remembers every type of event for good, and a
 * child's id is part of the type of its `done` event, so ids must recur.
 */
const spawnIteration = (
  { job, lease, messages, run }: Omit<Claim, "facts">,
  { step, ...facts }: SavedTask,
  draining: boolean,
) =>
  assign(({ context: { iterations, sources, locks }, spawn, self }) => {
    const taken = new Set(iterations.map(({ id }) => id));
    let slot = 0;
    while (taken.has(`iteration.${slot}`)) slot++;
    // A task that was waiting names the state from which it goes on.
    const start = { facts: { ...facts, waiting: null }, startAt: facts.waiting?.resume ?? step };
    const input = { job, lease, ...start, messages, adopted: run, draining, sources, locks, driver: self };
    return { iterations: [...iterations, spawn("iteration", { id: `iteration.${slot}`, input })] };
  });

export const startIteration = (claim: Claim) =>
  enqueueActions(({ context, enqueue, check }) => {
    const { job, lease } = claim;
    const { loop } = context;
    const counts = countsTowards(loop, job);
    // While a loop works, only its own tasks are numbered. Any other borrows the current number.
    const borrows = claim.facts !== null || (context.loop?.ended === false && !counts);
    const iteration = borrows ? context.iteration : context.iteration + 1;
    const note = counts && job.loop?.repeats ? loop.note : null;
    enqueue.assign({
      iteration,
      loop: counts ? afterStart(loop, job.id, Boolean(claim.facts?.waiting)) : loop,
      writesHeartbeat: context.writesHeartbeat || !job.immediate,
    });
    const facts = claim.facts ?? { ...newTask(job.agents[0].name, lease), iteration, note };
    enqueue(spawnIteration(claim, facts, !job.immediate && check(stateIn("#draining"))));
    enqueue.raise({ type: "started" });
  });

const adoptInherited = enqueueActions(({ context, enqueue }) => {
  for (const claim of context.inherited) enqueue(startIteration(claim));
  enqueue.assign({ inherited: [] });
});

/** Forgets an iteration that has ended or thrown, and frees whatever it held. */
const removeIteration = (iteration: IterationActor) =>
  enqueueActions(({ context, enqueue }) => {
    enqueue.stopChild(iteration);
    enqueue.assign({ iterations: context.iterations.filter((other) => other !== iteration), exits: context.exits + 1 });
    for (const lock of Object.values(context.locks)) enqueue.sendTo(lock, { type: "release", by: iteration });
    enqueue.raise({ type: "trial.ended", taskId: jobOf(iteration).id });
  });

const finishIteration = (iteration: IterationActor, output: IterationOutput) =>
  enqueueActions(({ context: { loop, backlog }, enqueue }) => {
    const job = jobOf(iteration);
    enqueue(removeIteration(iteration));
    if (countsTowards(loop, job)) enqueue.assign({ loop: afterIteration(loop, job, output) });
    if (!output.closing) enqueue.assign({ backlog: backlog + 1 });
    enqueue.raise({ type: output.closing ? "wake" : "queued" });
  });

const takeResult = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "xstate.done.actor.iteration.*");
  const iteration = context.iterations.find(({ id }) => id === event.actorId);
  if (iteration) enqueue(finishIteration(iteration, event.output));
});

/** An iteration that throws is started once more, only to end its processes and fail its task. */
const containCrash = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "xstate.error.actor.iteration.*");
  const iteration = context.iterations.find(({ id }) => id === event.actorId);
  if (!iteration) return;
  const { context: last, children } = iteration.getSnapshot();
  const { job, lease, messages } = last;
  const stop = { reason: "internal", detail: `a fault in unwedge: ${messageOf(event.error)}` } as const;
  const facts = { ...last.facts, stop, ending: failedAs(stop.reason, stop.detail) };
  enqueue({ type: "record", params: { event: "warning", taskId: job.id, detail: stop.detail } });
  // XState leaves the children of an actor that throws running, and this one would go on saving its run.
  const worker = (children as Record<string, AnyActorRef | undefined>).worker;
  if (worker?.getSnapshot().status === "active") enqueue.sendTo(worker, { type: "detach" });

  if (last.facts.stop?.reason === "internal") {
    const closing = { changed: null, markerSeen: false, facts: {} };
    return enqueue(finishIteration(iteration, { taskId: job.id, facts, closing }));
  }
  enqueue(removeIteration(iteration));
  enqueue(spawnIteration({ job, lease, messages, run: null }, { ...facts, step: "postMortem" }, false));
});

const startNow = enqueueActions(({ event, enqueue }) => {
  assertEvent(event, "start");
  enqueue(startIteration(event.claim));
});

/** The driver's region that runs one iteration for each claimed task. One that throws fails its own task alone. */
export const supervisor = loopSetup.createStateConfig({
  entry: adoptInherited,
  on: { start: { guard: not(stateIn("#draining")), actions: startNow } },
  initial: "idle",
  states: {
    idle: {
      id: "idle",
      always: [
        { guard: not("noIterations"), target: "busy" },
        { guard: and([stateIn("#draining"), not(stateIn("#claiming")), not(stateIn("#active"))]), target: "#stopped" },
      ],
    },
    busy: {
      always: { guard: "noIterations", target: "idle" },
      on: {
        "xstate.done.actor.iteration.*": { actions: takeResult },
        "xstate.error.actor.iteration.*": { actions: containCrash },
      },
    },
  },
});
