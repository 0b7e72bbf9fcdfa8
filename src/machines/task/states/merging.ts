// A task in the merge queue. It waits in `merge`, and runs the checks that the queue asks for as trials of `gating`.

import type { DoneActorEvent } from "xstate";
import { and, assertEvent, not, or } from "xstate";
import type { Exit } from "../../merge-queue/model.ts";
import { announceAttempt, failAs, liveWorker, succeed, taskInput, tellDriver, withFacts } from "../actions.ts";
import { afterExit, afterQueueOrder, entryOf, newEntry, resultsOf } from "../merging.ts";
import { type TaskContext, taskSetup } from "../setup.ts";

const { assign, enqueueActions } = taskSetup;

const exitIs = (params: Exit["why"]) => ({ type: "exitIs", params }) as const;

const enter = assign(({ context }) =>
  context.facts.entry ? {} : withFacts(context, newEntry(context, context.environment.time.epoch())),
);

const takeExit = assign(({ context }) => withFacts(context, afterExit(context)));

const join = enqueueActions(({ context, enqueue, self }) => {
  const { job, facts, lease, messages } = context;
  const { repo, target } = facts.workspace?.worktree ?? {};
  const entry = { ...entryOf(context), actor: self, task: { job, facts, lease, messages } };
  enqueue(tellDriver(() => ({ type: "queue.join", line: JSON.stringify([repo, target]), entry })));
});

const takeOrder = enqueueActions(({ context, event, enqueue, self }) => {
  assertEvent(event, ["queue.check", "queue.stopCheck", "queue.exit"]);
  enqueue.assign(withFacts(context, afterQueueOrder(context.facts, event)));
  if (liveWorker(self)) enqueue.sendTo("worker", { type: "stop", stop: CHECK_NOT_NEEDED });
});

export const CHECK_NOT_NEEDED = { reason: "cancelled", detail: "the merge queue no longer needs this check" } as const;

/** For when the trial that the queue asked for is over, with a result or without. */
export const reportCheck = enqueueActions(({ context, enqueue }) => {
  const { entry } = context.facts;
  enqueue.assign(withFacts(context, { entry: entry && { ...entry, checking: null } }));
  enqueue(tellDriver(({ facts }) => ({ type: "queue.checked", results: resultsOf(facts) })));
});

const announceBlock = enqueueActions(({ context: { job, facts }, enqueue }) => {
  if (facts.leftQueue?.why !== "blocked") return;
  const detail = `It waits to land, since ${facts.leftQueue.detail}.`;
  enqueue({ type: "record", params: { event: "warning", taskId: job.id, detail } });
  enqueue(tellDriver(() => ({ type: "queue.blocked" })));
});

const noteObstacle = assign(({ context, event }) =>
  withFacts(context, { leftQueue: { why: "blocked", detail: (event as DoneActorEvent<string>).output } }),
);

function phaseOf(task: TaskContext) {
  return entryOf(task).check === null || Object.values(resultsOf(task.facts)).at(-1) ? "land" : "verify";
}

export const merge = taskSetup.createStateConfig({
  initial: "inQueue",
  states: {
    inQueue: {
      id: "inQueue",
      description: "The queue says what to check, and at last why the task is no longer in it.",
      meta: { phase: phaseOf },
      entry: enter,
      always: [
        { guard: and([exitIs("landed"), "messageWaits"]), target: "#recovering", actions: takeExit },
        { guard: exitIs("landed"), target: "#closing", actions: [takeExit, announceAttempt, succeed] },
        { guard: and(["hasExit", or([exitIs("failed"), "wantsOut"])]), target: "#recovering", actions: takeExit },
        { guard: exitIs("blocked"), target: "blocked", actions: takeExit },
        { guard: "hasExit", target: "#collecting", actions: takeExit },
        { guard: "queueWantsCheck", target: "#trial" },
      ],
    },
    blocked: {
      description: "The user's checkout or the upstream is in the way. It joins the queue again once that is clear.",
      meta: { phase: "land" },
      entry: [announceAttempt, announceBlock],
      always: [
        { guard: "wantsOut", target: "#recovering" },
        { guard: "draining", target: "#releasing" },
      ],
      initial: "waiting",
      states: {
        waiting: { after: { lookAgain: "looking" } },
        looking: {
          invoke: {
            id: "findObstacle",
            src: "findObstacle",
            input: taskInput,
            onDone: [
              { guard: { type: "isClear", params: ({ event }) => event.output }, target: "#inQueue" },
              { target: "waiting", actions: noteObstacle },
            ],
            onError: failAs("land"),
          },
        },
      },
    },
  },
});

const exit = { target: "out", actions: takeOrder } as const;

/** The region that keeps the task's place in the queue, whichever state the task is in meanwhile. */
export const queuePlace = taskSetup.createStateConfig({
  initial: "out",
  states: {
    out: { always: { guard: and(["hasEntry", not("hasExit")]), target: "joined", actions: join } },
    joined: {
      always: { guard: "wantsOut", target: "withdrawing", actions: tellDriver(() => ({ type: "queue.withdraw" })) },
      on: { "queue.check": { actions: takeOrder }, "queue.stopCheck": { actions: takeOrder }, "queue.exit": exit },
    },
    withdrawing: {
      description: "The queue may be landing it, so only the answer tells whether it has been stopped in time.",
      on: { "queue.exit": exit },
    },
  },
});
