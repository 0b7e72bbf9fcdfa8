import { and, assign, enqueueActions, not, or, stateIn } from "xstate";
import * as act from "./actions.ts";
import { claims } from "./claims.ts";
import { newContext } from "./context.ts";
import { goal } from "./goal.ts";
import { loopSetup } from "./setup.ts";
import * as supervise from "./supervise.ts";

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
        claims,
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
        goal,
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
