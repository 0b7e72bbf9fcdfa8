import type { ActorRefFrom, SnapshotFrom } from "xstate";
import { and, assertEvent, not, or, stateIn } from "xstate";
import { cancellations } from "./cancellations.ts";
import { claims } from "./claims.ts";
import { jobOf, newContext } from "./context.ts";
import { deadline } from "./deadline.ts";
import { goal } from "./goal.ts";
import { merging } from "./merging.ts";
import { parking } from "./parking.ts";
import { driverSetup, stopTasks, wake } from "./setup.ts";
import { spares } from "./spares.ts";
import { supervisor } from "./supervisor.ts";
import { wakefulness } from "./wakefulness.ts";

const drainTasks = driverSetup.enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "drain");
  const stop = { reason: "cancelled", detail: "the daemon was stopped" } as const;
  if (event.now) enqueue(stopTasks(({ tasks }) => tasks, stop));
  // Someone is waiting for a task of `run`, so it keeps its retries. Any other goes back to the queue between attempts.
  for (const task of context.tasks) {
    if (event.now || !jobOf(task).immediate) enqueue.sendTo(task, { type: "drain" });
  }
});

const UNSAVED = {
  event: "warning",
  detail: "Some results cannot be saved now, and are left to the next daemon.",
} as const;

const countClients = (change: number) => driverSetup.assign({ clients: ({ context }) => context.clients + change });

const holdQueue = { guard: "haltedQueueForCost", target: "paused" } as const;

/** Whether queued tasks may be claimed. */
const intake = driverSetup.createStateConfig({
  initial: "dormant",
  states: {
    dormant: {
      description: "Started only to answer a question or for `run`, so the queue is left alone.",
      always: [
        { guard: "wasPaused", target: "paused" },
        { guard: "persistent", target: "open" },
      ],
      on: {
        queued: "open",
        resume: "open",
        "loop.start": "open",
        "loop.resume": "open",
        pause: "paused",
        "loop.dismiss": holdQueue,
      },
    },
    open: { id: "open", entry: wake, on: { pause: "paused", "loop.dismiss": holdQueue, queued: { actions: wake } } },
    paused: { on: { resume: { guard: not(stateIn("#draining")), target: "open" } } },
  },
});

/** When the daemon exits. */
const lifetime = driverSetup.createStateConfig({
  initial: "transient",
  on: {
    drain: [
      { guard: "atOnce", target: ".draining.now", actions: drainTasks },
      { target: ".draining", actions: drainTasks },
    ],
  },
  states: {
    transient: {
      description: "Started by a command that needed a daemon, so it exits once nothing does.",
      always: { guard: "persistent", target: "persistent" },
      after: {
        idleExit: [
          {
            guard: and([
              stateIn("#idle"),
              "noSpares",
              "noClients",
              not(stateIn("#claiming")),
              not(
                and([
                  stateIn("#open"),
                  or(["waitsForAgent", "taskIsDueLater", stateIn("#active"), stateIn("#yielding")]),
                ]),
              ),
            ]),
            target: "#stopped",
          },
          { target: "transient", reenter: true },
        ],
      },
      on: {
        "client.came": { actions: countClients(1) },
        "client.left": { target: "transient", reenter: true, actions: countClients(-1) },
      },
    },
    persistent: {},
    draining: {
      id: "draining",
      description: "Nothing new starts, and the daemon exits once the supervisor is idle.",
      initial: "patiently",
      states: {
        patiently: {},
        now: { always: { guard: "allSettling", target: "settling" } },
        settling: {
          description: "Every task has ended. A result that cannot be saved is left to the next daemon.",
          after: { settlingPatience: { target: "#stopped", actions: { type: "record", params: UNSAVED } } },
        },
      },
    },
  },
});

const heartbeat = driverSetup.createStateConfig({
  initial: "beating",
  states: {
    beating: {
      after: { tick: { target: "beating", reenter: true, actions: ["beat", "housekeep"] } },
      // A new task may ask for a shorter tick.
      on: { started: { target: "beating", reenter: true } },
    },
  },
});

/**
 * The driver: the root of the supervision tree, of which a project has one. It claims tasks up to the concurrency and
 * runs an actor for each, and feeds the queue from a loop's source until a stop rule holds.
 */
export const driverMachine = driverSetup.createMachine({
  id: "loop",
  context: ({ input, spawn }) =>
    newContext(
      input,
      spawn("slots", { id: "checkSlots", input: { oneAtATime: input.saved?.oneCheckAtATime ?? false } }),
      spawn("slots", { id: "agentSlots", input: { oneAtATime: false } }),
    ),
  initial: "running",
  states: {
    running: {
      type: "parallel",
      on: { leave: "stopped" },
      states: {
        intake,
        claims,
        supervisor,
        merging,
        spares,
        parking,
        goal,
        deadline,
        wakefulness,
        cancellations,
        heartbeat,
        lifetime,
      },
    },
    stopped: { id: "stopped", type: "final" },
  },
});

export type Driver = ActorRefFrom<typeof driverMachine>;
export type DriverSnapshot = SnapshotFrom<typeof driverMachine>;
