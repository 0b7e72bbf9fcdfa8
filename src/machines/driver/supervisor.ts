import type { AnyActorRef } from "xstate";
import { and, assertEvent, not, stateIn } from "xstate";
import { messageOf } from "../../contract/refusal.ts";
import { NO_USAGE } from "../../contract/usage.ts";
import { failedAs, newTask, type SavedTask } from "../task/record.ts";
import type { TaskContext } from "../task/setup.ts";
import { freeChildId } from "./child-id.ts";
import { actorOf, countsTowards, jobOf, type TaskActor, withLoopTask } from "./context.ts";
import type { Claim } from "./effects.ts";
import { tellQueues } from "./merging.ts";
import { afterRest, afterStart } from "./rules.ts";
import { driverSetup } from "./setup.ts";

const { enqueueActions } = driverSetup;

const spawnTask = ({ job, lease, messages, run }: Omit<Claim, "facts">, saved: SavedTask, draining: boolean) =>
  enqueueActions(({ enqueue }) => {
    enqueue.assign(({ context: { tasks, environment, checkSlots, agentSlots }, spawn, self }) => {
      const { stage, ...facts } = saved;
      const start = {
        // Only a task of a loop that this host had lost, and has again, comes back with that stop.
        facts: { ...facts, waiting: null, stop: job.lends && facts.stop?.reason === "lease-lost" ? null : facts.stop },
        startAt: facts.waiting?.for === "checks" ? "landing" : stage,
      };
      const input = {
        job,
        lease,
        ...start,
        messages,
        adopted: run,
        draining,
        environment,
        checkSlots,
        agentSlots,
        driver: self,
      };
      return { tasks: [...tasks, spawn("task", { id: freeChildId("task", tasks), input })] };
    });
    enqueue.sendTo(({ context }) => context.tasks.at(-1) as TaskActor, { type: "claim" });
  });

export const startTask = (claim: Claim) =>
  enqueueActions(({ context, enqueue, check }) => {
    const { job, lease } = claim;
    const { loop, loopTasks } = context;
    const counts = countsTowards(loop, job);
    // While a loop works, only its own tasks are numbered. Any other borrows the current number.
    const borrows = claim.facts !== null || (loop?.ended === false && !counts);
    const iteration = borrows ? context.iteration : context.iteration + 1;
    const feedback = { toMend: counts && job.loop?.repeats ? loop.note : null, stopped: null };
    const earlier = claim.facts ?? { ...newTask(job.agents[0].name, lease), iteration, feedback, stage: "working" };
    const joins = job.loop && job.loop.id !== earlier.loop?.id;
    const facts = joins && job.loop ? { ...earlier, loop: { id: job.loop.id, usage: NO_USAGE } } : earlier;
    enqueue.assign({
      iteration,
      loop: counts ? afterStart(loop, job.id, loopTasks.has(job.id)) : loop,
      loopTasks: withLoopTask(context, job.id, facts, "running"),
      writesHeartbeat: context.writesHeartbeat || !job.immediate,
    });
    enqueue(spawnTask(claim, facts, !job.immediate && check(stateIn("#draining"))));
    enqueue.raise({ type: "started" });
  });

const adoptInherited = enqueueActions(({ context, enqueue }) => {
  for (const claim of context.inherited) enqueue(startTask(claim));
  enqueue.assign({ inherited: [] });
});

/** Forgets an actor that has come to rest or thrown, and frees whatever it held. */
const removeTask = (actor: TaskActor) =>
  enqueueActions(({ context, enqueue }) => {
    enqueue.stopChild(actor);
    enqueue.assign({ tasks: context.tasks.filter((other) => other !== actor), exits: context.exits + 1 });
    for (const slots of [context.checkSlots, context.agentSlots]) enqueue.sendTo(slots, { type: "release", by: actor });
    enqueue(tellQueues({ type: "queue.forget", taskId: jobOf(actor).id }));
    enqueue.raise({ type: "trial.ended", taskId: jobOf(actor).id });
  });

const finishTask = (actor: TaskActor, task: TaskContext) =>
  enqueueActions(({ context, enqueue }) => {
    const { loop, backlog } = context;
    const { job, facts, closing } = task;
    enqueue(removeTask(actor));
    enqueue.assign({ loopTasks: withLoopTask(context, job.id, facts, (closing && facts.ending?.status) || "queued") });
    if (countsTowards(loop, job)) enqueue.assign({ loop: afterRest(loop, task) });
    if (!closing) enqueue.assign({ backlog: backlog + 1 });
    enqueue.raise({ type: closing ? "wake" : "queued" });
  });

const takeResult = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "rested");
  const actor = actorOf(context, event.taskId);
  if (actor) enqueue(finishTask(actor, actor.getSnapshot().context));
});

/** A task whose actor throws is given one more, only to end its processes and fail. */
const containCrash = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "xstate.error.actor.task.*");
  const actor = context.tasks.find(({ id }) => id === event.actorId);
  if (!actor) return;
  const { context: last, children } = actor.getSnapshot();
  const { job, lease, messages } = last;
  const stop = { reason: "internal", detail: `a fault in unwedge: ${messageOf(event.error)}` } as const;
  const facts = { ...last.facts, stop, waiting: null, entry: undefined, ending: failedAs(stop.reason, stop.detail) };
  enqueue({ type: "record", params: { event: "warning", taskId: job.id, detail: stop.detail } });
  // XState leaves the children of an actor that throws running, and this one would go on saving its run.
  const worker = (children as Record<string, AnyActorRef | undefined>).worker;
  if (worker?.getSnapshot().status === "active") enqueue.sendTo(worker, { type: "detach" });

  if (last.facts.stop?.reason === "internal")
    return enqueue(finishTask(actor, { ...last, facts, closing: { changed: null, markerSeen: false, facts: {} } }));
  enqueue(removeTask(actor));
  enqueue(spawnTask({ job, lease, messages, run: null }, { ...facts, stage: "recovering" }, false));
});

const startNow = enqueueActions(({ event, enqueue }) => {
  assertEvent(event, "start");
  enqueue(startTask(event.claim));
});

/** The driver's region that runs an actor for each claimed task. One that throws fails its own task alone. */
export const supervisor = driverSetup.createStateConfig({
  entry: adoptInherited,
  on: { start: { guard: not(stateIn("#draining")), actions: startNow } },
  initial: "idle",
  states: {
    idle: {
      id: "idle",
      always: [
        { guard: not("noTasks"), target: "busy" },
        { guard: and([stateIn("#draining"), not(stateIn("#claiming")), not(stateIn("#active"))]), target: "#stopped" },
      ],
    },
    busy: {
      always: { guard: "noTasks", target: "idle" },
      on: { rested: { actions: takeResult }, "xstate.error.actor.task.*": { actions: containCrash } },
    },
  },
});
