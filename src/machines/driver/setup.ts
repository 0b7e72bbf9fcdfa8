import type { DoneActorEvent, NonReducibleUnknown } from "xstate";
import { setup } from "xstate";
import type { Entry } from "../../contract/row.ts";
import type { TaskStatus } from "../../contract/task.ts";
import type { Defaults } from "../../settings/resolve.ts";
import { ongoing, promised } from "../effect.ts";
import { mergeQueueMachine } from "../merge-queue/machine.ts";
import { slotsMachine } from "../slots.ts";
import { spareMachine } from "../spare.ts";
import { taskMachine } from "../task/machine.ts";
import type { TaskFacts } from "../task/record.ts";
import type { TaskReport } from "../task/setup.ts";
import { untilTick } from "../time.ts";
import type { Stop } from "../worker/effects.ts";
import type { RunFacts } from "../worker/facts.ts";
import { workerMachine } from "../worker/machine.ts";
import type { DriverContext, DriverInput, TaskActor } from "./context.ts";
import {
  actorsOfLoop,
  closedAgents,
  endedTasks,
  freeSlots,
  jobOf,
  lastingReserve,
  loopNow,
  nextToRegainSlot,
} from "./context.ts";
import type { Claim, Claimed, ClaimInput, Feed, FeedInput } from "./effects.ts";
import type { LoopFacts, StopRules } from "./facts.ts";
import { pollMsOf } from "./facts.ts";
import { parkMachine } from "./park.ts";
import { atMostIterations, isHalted, progressOf } from "./rules.ts";
import { stopAtOf, timeLeftMs, tooLateToStart, wrapUpAt } from "./schedule.ts";
import type { LoopTasks } from "./tally.ts";

/** What the API, and the process's signals, may ask of the driver. */
type DriverCommand =
  /** A task has been added to the queue. */
  | { type: "queued" }
  /** Start this task now, whatever the concurrency. */
  | { type: "start"; claim: Claim }
  /** A command has changed the record of a task at rest. */
  | { type: "task.changed"; taskId: string; status: TaskStatus; facts: TaskFacts | null }
  /** A task of a shared queue was cancelled here, and that queue has yet to be told. */
  | { type: "cancellation.kept" }
  | { type: "pause" }
  | { type: "resume" }
  | { type: "loop.start"; loop: LoopFacts }
  /** Go on with a halted loop, under the settings that hold now. */
  | { type: "loop.resume"; defaults: Defaults; rules?: StopRules }
  | { type: "loop.stop"; now: boolean }
  | { type: "loop.dismiss" }
  /** This host has taken a shared loop over, and has its tasks in the store. */
  | { type: "loop.adopt"; loop: LoopFacts; loopTasks: LoopTasks; iteration: number }
  /** Another host may own this shared loop by now. */
  | { type: "loop.lost"; loopId: string }
  /** Change the latest loop, unless it is done. */
  | { type: "loop.set"; rules: Partial<StopRules>; concurrency?: number }
  /** Change the concurrency that holds outside a loop. */
  | { type: "concurrency.set"; concurrency: number }
  /** Exit once the running tasks have ended. With `now`, they are cancelled. */
  | { type: "drain"; now: boolean }
  /** Exit now, and leave the workers to the next daemon. */
  | { type: "leave" }
  | { type: "client.came" }
  | { type: "client.left" };

type DriverEvent =
  | DriverCommand
  | DoneActorEvent
  | (TaskReport & { taskId: string })
  | { type: "xstate.error.actor.task.*"; actorId: string; error: unknown }
  | { type: "xstate.done.actor.park.*"; actorId: string }
  | { type: "xstate.done.actor.spare.*"; actorId: string }
  | { type: "xstate.error.actor.spare.*"; actorId: string }
  /** A task has been given an actor. */
  | { type: "started" }
  /** A slot may be free, or a task may have become claimable. */
  | { type: "wake" }
  /** A slot is free, and the queue has nothing for it. */
  | { type: "starved" };

const msUntil = ({ environment }: DriverContext, epochMs = 0) => Math.max(0, epochMs - environment.time.epoch());

/** The driver's vocabulary: its children, effects, conditions and timers. */
export const driverSetup = setup({
  types: { input: {} as DriverInput, context: {} as DriverContext, events: {} as DriverEvent },
  actors: {
    task: taskMachine,
    worker: workerMachine,
    park: parkMachine,
    spare: spareMachine,
    slots: slotsMachine,
    mergeQueue: mergeQueueMachine,
    claim: promised<ClaimInput, Claimed>(),
    feed: promised<FeedInput, Feed>(),
    /** Resolves to how many the queue has still to take in. */
    deliverCancellations: promised<void, number>(),
    keepAwake: ongoing<NonReducibleUnknown>(),
  },
  actions: {
    record: (_, _entry: Entry) => {},
    beat: () => {},
    housekeep: () => {},
  },
  guards: {
    wasPaused: ({ context }) => context.saved?.paused === true,
    persistent: ({ context }) => context.persistent,
    hasFreeSlot: ({ context }) => freeSlots(context) > 0,
    taskCanRegainSlot: ({ context }) => nextToRegainSlot(context) !== undefined,
    noTasks: ({ context }) => context.tasks.length === 0,
    noSpares: ({ context }) => context.spares.length === 0,
    allSettling: ({ context: { tasks } }) =>
      tasks.length > 0 && tasks.every((task) => task.getSnapshot().hasTag("settling")),
    noneLeft: (_, left: number) => left === 0,
    atOnce: ({ event }) => event.type === "drain" && event.now,
    noClients: ({ context }) => context.clients === 0,
    waitsForAgent: ({ context }) => context.backlog > 0 && closedAgents(context).length > 0,
    anyParked: ({ context }) => context.parks.size > 0,
    taskIsDueLater: ({ context }) => context.nextDueAt !== null,
    // What an earlier release stored has no such setting.
    taskKeepsAwake: ({ context }) => context.tasks.some((task) => jobOf(task).keepAwake !== false),
    loopKeepsAwake: ({ context }) => context.loop?.keepAwake !== false,
    foundSome: (_, { claims }: Claimed) => claims.length > 0,
    foundTheLast: (_, { claims, more }: Claimed) => claims.length > 0 && !more,

    loopUnfinished: ({ context: { loop } }) => loop !== null && !loop.ended,
    isThisLoop: ({ context, event }) => event.type === "loop.lost" && event.loopId === context.loop?.id,
    loopHalted: ({ context: { loop } }) => loop !== null && isHalted(loop),
    planIsDone: ({ context }) => {
      const loop = loopNow(context);
      const { done, total } = (loop && progressOf(loop)) ?? {};
      return context.loopTasks.size > 0 && total !== undefined && done === total;
    },
    // Its queue would otherwise run on with no limit.
    haltedQueueForCost: ({ context: { loop } }) =>
      loop?.source.kind === "queue" && loop.stop?.stopped === "max-cost" && isHalted(loop),
    stopRuleHolds: ({ context }) => Boolean(context.loop?.stop),
    sourceIsCommand: ({ context }) => context.loop?.source.kind === "command",
    taskEndedSinceScan: ({ context }) => context.sourceScan.ended !== endedTasks(context),
    sourceIsQueue: ({ context }) => context.loop?.source.kind === "queue",
    polls: ({ context }) => pollMsOf(context.loop) !== undefined,
    allEnded: ({ context }) => context.loop?.open.length === 0,
    lastIterationEnded: ({ context: { loop } }) => loop?.open.length === 0 && atMostIterations(loop),
    startIsDue: ({ context }) => msUntil(context, context.loop?.startAt) === 0,
    wrapUpIsDue: ({ context }) => msUntil(context, wrapUpAt(context.loop)) === 0,
    stopIsDue: ({ context }) => msUntil(context, stopAtOf(context.loop)) === 0,
    tooLateToStart: ({ context: { loop, environment } }) =>
      loop !== null && tooLateToStart(loop, environment.time.epoch()) !== null,
    reserveOutlastsLoop: ({ context }) =>
      context.backlog > 0 && context.nextDueAt === null && lastingReserve(context) !== undefined,
    noneRunning: ({ context }) => actorsOfLoop(context).length === 0,
    succeeded: (_, run: RunFacts) => run.end?.outcome === "succeeded",
    queuedSome: (_, feed: Feed) => feed.result === "queued",
    hasMore: (_, feed: Feed) => feed.result === "waiting",
  },
  delays: {
    tick: ({ context: { environment, tasks, tickMs } }) =>
      untilTick(
        environment.time.now(),
        tasks.reduce((least, task) => Math.min(least, jobOf(task).watchdog.tickMs), tickMs),
      ),
    poll: ({ context: { pollMs, nextDueAt, environment } }) => {
      const untilDue = (nextDueAt ?? Infinity) - environment.time.epoch();
      return untilDue > 0 ? Math.min(pollMs, untilDue) : pollMs;
    },
    maxTime: ({ context }) => {
      const loop = loopNow(context);
      return loop ? timeLeftMs(loop) : Infinity;
    },
    untilStart: ({ context }) => msUntil(context, context.loop?.startAt),
    untilWrapUp: ({ context }) => msUntil(context, wrapUpAt(context.loop)),
    untilStop: ({ context }) => msUntil(context, stopAtOf(context.loop)),
    /** Lets the event loop turn between two claims, so that a burst of spawns cannot stall the watchdog. */
    nextTurn: 0,
    sourceRetry: ({ context: { loop } }) => (loop?.polled && pollMsOf(loop)) || 2000,
    askSourceAgain: ({ context }) => pollMsOf(context.loop) ?? Infinity,
    idleExit: 2000,
    briefTask: 1000,
    deliverAgain: 250,
    settlingPatience: 1000,
  },
});

export const wake = driverSetup.raise({ type: "wake" });

export const stopTasks = (which: (context: DriverContext) => TaskActor[], stop: Stop) =>
  driverSetup.enqueueActions(({ context, enqueue }) => {
    for (const task of which(context)) enqueue.sendTo(task, { type: "stop", stop });
  });
