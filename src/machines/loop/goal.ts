import { and, assign, not, stateIn } from "xstate";
import { messageOf } from "../../contract/refusal.ts";
import { plural } from "../../text/text.ts";
import * as act from "./actions.ts";
import type { DriverContext } from "./context.ts";
import type { Feed } from "./effects.ts";
import type { LoopFacts } from "./facts.ts";
import { afterFailure, afterLastTask, atMostIterations, stop } from "./rules.ts";
import { loopSetup } from "./setup.ts";

const feedIs = (type: "queued" | "waiting") =>
  ({ type, params: ({ event }: { event: { output: Feed } }) => event.output }) as const;

/** For the states under `goal.active`, which are entered only with a loop. */
const loopOf = (context: DriverContext) => context.loop as LoopFacts;

/** The driver's region that feeds the queue from a loop's source, until a stop rule holds. */
export const goal = loopSetup.createStateConfig({
  description: "The loop, if there is one.",
  initial: "none",
  on: { withdrawn: { actions: act.withdrawTask } },
  states: {
    none: {
      always: [
        { guard: "loopUnfinished", target: "active" },
        { guard: "loopHalted", target: "halted" },
      ],
      on: { "loop.start": { target: "active", actions: act.startLoop } },
    },
    active: {
      id: "active",
      entry: act.publish,
      after: { maxTime: { actions: act.timeOutLoop } },
      always: {
        guard: and([stateIn("#draining"), not("ruleHolds")]),
        actions: [act.stopLoop("cancelled", "the daemon was stopped"), act.save],
      },
      on: { "loop.stop": { actions: act.interruptLoop } },
      initial: "working",
      states: {
        working: {
          always: { guard: and(["ruleHolds", not(stateIn("#listing"))]), target: "ending" },
          initial: "supplied",
          states: {
            supplied: {
              entry: act.wake,
              on: {
                starved: [
                  { guard: "hasCommand", target: "listing", actions: act.look(true) },
                  { target: "reading", actions: act.look(false) },
                ],
              },
            },
            listing: {
              id: "listing",
              description: "The source command runs. It is seen to its end, even once a stop rule holds.",
              initial: "wanted",
              states: {
                wanted: { always: { guard: "ruleHolds", target: "unwanted" } },
                unwanted: { entry: act.stopSource },
              },
              invoke: {
                id: "source",
                src: "worker",
                input: ({ context }) => ({
                  time: context.sources.time,
                  ...context.sourceWorker(loopOf(context), context.look.runId ?? ""),
                }),
                onDone: [
                  {
                    guard: { type: "succeeded", params: ({ event }) => event.output.end?.outcome },
                    target: "reading",
                  },
                  {
                    target: "unreadable",
                    actions: assign(({ context, event }) => ({
                      loop: afterFailure(loopOf(context), `the source command: ${event.output.end?.detail}`),
                    })),
                  },
                ],
                onError: {
                  target: "#ending",
                  actions: assign({
                    loop: ({ context }) => stop(loopOf(context), "failures", "the source command could not be watched"),
                  }),
                },
              },
            },
            reading: {
              invoke: {
                id: "feed",
                src: "feed",
                input: ({ context }) => ({
                  loop: loopOf(context),
                  runId: context.look.runId,
                  peek: atMostIterations(loopOf(context)),
                }),
                onDone: [
                  { guard: feedIs("queued"), target: "supplied" },
                  { guard: feedIs("waiting"), target: "withheld" },
                  { target: "dry" },
                ],
                onError: {
                  actions: assign(({ context, event }) => ({
                    loop: stop(loopOf(context), "failures", messageOf(event.error)),
                  })),
                },
              },
            },
            unreadable: { after: { sourceRetry: "supplied" } },
            withheld: {
              description: "There is more work, but its agent is parked or the iterations are used up.",
              always: [
                { guard: "taskEndedSince", target: "supplied" },
                {
                  guard: "lastIterationEnded",
                  target: "#ending",
                  actions: act.changeLoop((loop) =>
                    stop(loop, "max-iterations", `it has run its ${plural(loop.rules.iterations ?? 0, "iteration")}`),
                  ),
                },
              ],
              on: {
                started: "supplied",
                starved: { guard: "takenElsewhere", target: "supplied" },
                withdrawn: { target: "supplied", actions: act.withdrawTask },
              },
            },
            dry: {
              description: "The source has no more, though a task that is still running may add some.",
              always: [
                { guard: "taskEndedSince", target: "supplied" },
                { guard: "allEnded", target: "#ending", actions: act.changeLoop(afterLastTask) },
              ],
            },
          },
        },
        ending: {
          id: "ending",
          description: "A stop rule holds, and the running iterations finish.",
          always: {
            guard: "noneRunning",
            target: "#loop.running.goal.none",
            actions: [act.endLoop, ...act.publish],
          },
        },
      },
    },
    halted: {
      on: {
        // A pause is undone first, so that `pause` and `resume` do not bring an old loop back to life.
        resume: { guard: not("wasPaused"), target: "active", actions: act.resumeLoop },
        "loop.start": { target: "active", actions: act.startLoop },
      },
    },
  },
});
