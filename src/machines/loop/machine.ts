import { and, assign, enqueueActions, not, or, raise, stateIn } from "xstate";
import type { Feed } from "../../protocol/effects.ts";
import { messageOf } from "../../protocol/refusal.ts";
import type { LoopFacts } from "../../protocol/task-facts.ts";
import { plural } from "../../protocol/text.ts";
import * as act from "./actions.ts";
import { claimFilter, type DriverContext, newContext } from "./context.ts";
import { afterFailure, afterLastTask, atMostIterations, stop } from "./rules.ts";
import { loopSetup } from "./setup.ts";
import * as supervise from "./supervise.ts";

const feedIs = (expected: Feed) =>
  ({ type: "is", params: ({ event }: { event: { output: Feed } }) => ({ feed: event.output, expected }) }) as const;

/** For the states under `goal.active`, which are entered only with a loop. */
const loopOf = (context: DriverContext) => context.loop as LoopFacts;

/**
 * The root of the supervision tree. It claims tasks up to the concurrency and runs an iteration for each, feeds the
 * queue from a loop's source until a stop rule holds, and writes the heartbeat.
 */
export const loopMachine = loopSetup.createMachine({
  id: "loop",
  context: ({ input }) => newContext(input),
  initial: "running",
  states: {
    running: {
      type: "parallel",
      entry: [supervise.adoptInherited, act.showPhase],
      on: { leave: "stopped" },
      states: {
        intake: {
          initial: "dormant",
          on: { drain: { target: ".draining", actions: act.drain } },
          states: {
            dormant: {
              description: "Started only to answer a question or for `run`, so the queue is left alone.",
              always: [
                { guard: "wasPaused", target: "paused" },
                { guard: "lasting", target: "open" },
              ],
              on: { queued: "open", resume: "open", "loop.start": "open", pause: "paused" },
            },
            open: { id: "open", entry: act.wake, on: { pause: "paused", queued: { actions: act.wake } } },
            paused: {
              entry: [assign({ paused: true }), ...act.publish],
              on: { resume: { target: "open", actions: [assign({ paused: false }), ...act.publish] } },
            },
            draining: {
              id: "draining",
              always: {
                guard: and(["noIterations", not(stateIn("#claiming")), not(stateIn("#active"))]),
                target: "#stopped",
              },
            },
          },
        },
        claims: {
          initial: "waiting",
          states: {
            waiting: { on: { wake: "checking" }, after: { poll: "checking" } },
            checking: {
              always: [{ guard: and([stateIn("#open"), "hasRoom"]), target: "claiming" }, { target: "waiting" }],
            },
            claiming: {
              id: "claiming",
              entry: assign({ claimedAt: ({ context }) => context.sources.time.epoch() }),
              invoke: {
                id: "claim",
                src: "claim",
                input: ({ context }) => ({ filter: claimFilter(context), loop: context.loop }),
                onDone: [
                  {
                    guard: { type: "found", params: ({ event }) => event.output.claim },
                    target: "breathing",
                    actions: enqueueActions(({ event: { output }, enqueue }) => {
                      enqueue.assign({ backlog: output.backlog });
                      if (output.claim) enqueue(supervise.startIteration(output.claim));
                    }),
                  },
                  { guard: stateIn("#outdated"), target: "breathing" },
                  {
                    target: "waiting",
                    actions: [
                      assign({ backlog: ({ event }) => event.output.backlog }),
                      act.showPhase,
                      raise({ type: "starved" }),
                    ],
                  },
                ],
                onError: "waiting",
              },
              initial: "current",
              states: { current: { on: { wake: "outdated" } }, outdated: { id: "outdated" } },
            },
            breathing: { id: "breathing", after: { breath: "checking" } },
          },
        },
        iterations: {
          description: "One iteration runs for each claimed task. One that throws fails its own task alone.",
          on: {
            start: { actions: enqueueActions(({ event, enqueue }) => enqueue(supervise.startIteration(event.claim))) },
            cancel: { actions: supervise.cancelIteration },
            "task.admit": { actions: supervise.admit },
            "task.phase": { actions: supervise.notePhase },
            "task.answered": { actions: supervise.reopenAgent },
            "task.spent": { actions: supervise.noteSpend },
            "task.attempted": { actions: supervise.noteSpend },
            "land.request": { actions: supervise.queueLanding },
            "land.release": { actions: supervise.endLanding },
            "xstate.done.actor.iteration.*": { actions: supervise.endIteration },
            "xstate.error.actor.iteration.*": { actions: supervise.containCrash },
          },
        },
        goal: {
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
                            loop: ({ context }) =>
                              stop(loopOf(context), "failures", "the source command could not be watched"),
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
                            stop(
                              loop,
                              "max-iterations",
                              `it has run its ${plural(loop.rules.iterations ?? 0, "iteration")}`,
                            ),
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
                resume: { target: "active", actions: act.resumeLoop },
                "loop.start": { target: "active", actions: act.startLoop },
              },
            },
          },
        },
        parking: {
          description: "An agent at a usage limit is parked, for all tasks, until its reset time.",
          initial: "counting",
          states: {
            counting: {
              after: { reset: { target: "counting", reenter: true, actions: act.wake } },
              on: { "task.limited": { target: "counting", reenter: true, actions: supervise.parkAgent } },
            },
          },
        },
        heartbeat: {
          initial: "beating",
          states: {
            beating: {
              after: { tick: { target: "beating", reenter: true, actions: act.tick } },
              on: { started: { target: "beating", reenter: true } },
            },
          },
        },
        presence: {
          initial: "transient",
          states: {
            transient: {
              always: { guard: "lasting", target: "lasting" },
              after: {
                idleExit: [
                  {
                    guard: and([
                      "noIterations",
                      "noClients",
                      not(stateIn("#claiming")),
                      not(and([stateIn("#open"), or(["waitsForAgent", stateIn("#active"), stateIn("#breathing")])])),
                    ]),
                    target: "#stopped",
                  },
                  { target: "transient", reenter: true },
                ],
              },
              on: {
                "client.came": { actions: assign({ clients: ({ context }) => context.clients + 1 }) },
                "client.left": {
                  target: "transient",
                  reenter: true,
                  actions: assign({ clients: ({ context }) => context.clients - 1 }),
                },
              },
            },
            lasting: {},
          },
        },
      },
    },
    stopped: { id: "stopped", type: "final", entry: act.signOff },
  },
});
