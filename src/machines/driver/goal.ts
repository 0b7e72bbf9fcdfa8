import { and, assign, not, or, stateIn } from "xstate";
import { messageOf } from "../../contract/refusal.ts";
import * as act from "./actions.ts";
import { isClosed } from "./context.ts";
import { forgetClash } from "./merging.ts";
import { afterLastIteration, stop } from "./rules.ts";
import { driverSetup, wake } from "./setup.ts";

/** Keeps the queue supplied from the loop's source. */
const working = driverSetup.createStateConfig({
  always: { guard: and(["stopRuleHolds", not(stateIn("#runningSource"))]), target: "#ending" },
  initial: "supplied",
  states: {
    supplied: {
      entry: wake,
      on: {
        starved: [
          { guard: "sourceIsCommand", target: "runningSource", actions: act.beginScan },
          { target: "reading", actions: act.beginScan },
        ],
      },
    },
    runningSource: {
      id: "runningSource",
      description: "The source command runs. Once a stop rule holds it is ended, and still waited for.",
      initial: "wanted",
      states: {
        wanted: { always: { guard: "stopRuleHolds", target: "unwanted" } },
        unwanted: { entry: act.stopSource },
      },
      invoke: {
        id: "source",
        src: "worker",
        input: ({ context }) => ({
          time: context.environment.time,
          ...context.sourceWorker(act.loopOf(context), context.sourceScan.runId ?? ""),
        }),
        onDone: [
          {
            guard: { type: "succeeded", params: ({ event }) => event.output },
            target: "reading",
            actions: [act.announceSourceRun, act.noteSourceAnswered],
          },
          {
            target: "sourceFailed",
            actions: [act.announceSourceRun, act.countSourceFailure],
          },
        ],
        onError: {
          target: "#ending",
          actions: assign(({ context: { loop } }) => ({
            loop: loop && stop(loop, "failures", "the source command could not be watched"),
          })),
        },
      },
    },
    reading: {
      description: "The source's next tasks are queued.",
      invoke: {
        id: "feed",
        src: "feed",
        input: ({ context }) => ({
          loop: act.loopOf(context),
          runId: context.sourceScan.runId,
          peek: isClosed(act.loopOf(context), context),
        }),
        onDone: [
          {
            guard: { type: "queuedSome", params: ({ event }) => event.output },
            target: "supplied",
            actions: act.takeFeed,
          },
          {
            guard: { type: "hasMore", params: ({ event }) => event.output },
            target: "withheld",
            actions: act.takeFeed,
          },
          { target: "dry", actions: act.takeFeed },
        ],
        onError: {
          actions: assign(({ context, event }) => ({
            loop: context.loop && stop(context.loop, "failures", messageOf(event.error)),
          })),
        },
      },
    },
    sourceFailed: { after: { sourceRetry: "supplied" } },
    withheld: {
      description:
        "There is more work, but it waits for an agent or another task, or the iterations or the time are used up.",
      always: [
        { guard: "taskEndedSinceScan", target: "supplied" },
        { guard: "lastIterationEnded", target: "#ending", actions: act.changeLoop(afterLastIteration) },
        {
          guard: and(["tooLateToStart", or(["allEnded", and(["wrapUpIsDue", "noneRunning"])])]),
          target: "#ending",
          actions: act.stopForLackOfTime,
        },
        {
          guard: and([stateIn("#open"), "noTasks", "reserveOutlastsLoop"]),
          target: "#ending",
          actions: act.stopAtReserve,
        },
      ],
      on: {
        started: "supplied",
        "loop.set": { target: "supplied", actions: [act.amendLoop, act.enforceMaxCost] },
        // Another host may have taken the task, or ended one that it waits for.
        starved: { guard: "sourceIsQueue", target: "supplied" },
        "task.changed": { target: "supplied", actions: act.takeChangedTask },
      },
    },
    dry: {
      description: "The source has no more. It is read again after each task that ends, the last one too.",
      after: { askSourceAgain: "supplied" },
      always: [
        { guard: "taskEndedSinceScan", target: "supplied" },
        {
          guard: and(["allEnded", not("polls")]),
          target: "#ending",
          actions: act.endForLackOfWork,
        },
      ],
    },
  },
});

const start = { guard: not(stateIn("#draining")), target: "active", actions: [act.startLoop, forgetClash] } as const;

/** The driver's region that works on a loop, if there is one, until a stop rule holds. */
export const goal = driverSetup.createStateConfig({
  initial: "none",
  on: {
    "task.changed": { actions: act.takeChangedTask },
    attempted: { actions: act.addSpend },
    "loop.adopt": { target: ".none", actions: [act.adoptLoop, wake] },
    "loop.lost": { guard: "isThisLoop", target: ".none", actions: act.loseLoop },
  },
  states: {
    none: {
      id: "noLoop",
      always: [
        { guard: "loopUnfinished", target: "active" },
        { guard: "loopHalted", target: "halted" },
      ],
      on: { "loop.start": start },
    },
    active: {
      id: "active",

      always: {
        guard: and([stateIn("#draining"), not("stopRuleHolds")]),
        actions: act.stopLoop("cancelled", "the daemon was stopped"),
      },
      on: {
        "loop.stop": { actions: act.interruptLoop },
        "loop.set": { actions: [act.amendLoop, act.enforceMaxCost] },
        spent: { actions: act.enforceMaxCost },
        attempted: { actions: [act.addSpend, act.enforceMaxCost] },
      },
      initial: "scheduled",
      states: {
        scheduled: {
          id: "scheduled",
          description: "It waits for its start, if it was given one.",
          always: [
            { guard: "stopRuleHolds", target: "ending" },
            { guard: "startIsDue", target: "working", actions: act.beginAsScheduled },
          ],
          after: { untilStart: { target: "scheduled", reenter: true } },
        },
        working,
        ending: {
          id: "ending",
          description: "A stop rule holds, and the loop's running tasks finish.",
          always: { guard: and(["noneRunning", "noSpares"]), target: "#noLoop", actions: act.endLoop },
        },
      },
    },
    halted: {
      description: "The loop stopped before its work was done.",
      always: {
        description: "A person has since seen the rest of its plan through, with `retry` or `approve`.",
        guard: "planIsDone",
        target: "none",
        actions: act.changeLoop((loop) => ({ ...loop, stop: { stopped: "done", detail: "no work is left" } })),
      },
      on: {
        "loop.resume": { guard: not(stateIn("#draining")), target: "active", actions: act.resumeLoop },
        "loop.start": start,
        "loop.set": { actions: act.amendLoop },
        "loop.dismiss": { target: "none", actions: [act.changeLoop((loop) => ({ ...loop, dismissed: true })), wake] },
      },
    },
  },
});
