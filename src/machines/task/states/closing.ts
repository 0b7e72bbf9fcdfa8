import { assign } from "xstate";
import { CANNOT_STEER, runsWorker, taskInput, withFacts } from "../actions.ts";
import { closingHookOf } from "../assignments.ts";
import { iterationSetup } from "../setup.ts";

/** The outcome is decided. What is left cannot change it. */
export const closing = iterationSetup.createStateConfig({
  id: "closing",
  on: { tell: undefined },
  initial: "starting",
  states: {
    starting: { always: [{ guard: "hasHook", target: "hook" }, { target: "tidying" }] },
    hook: { id: "hook", meta: { phase: "hook", resume: "hook" }, ...runsWorker(closingHookOf, "tidying") },
    tidying: {
      id: "tidying",
      description: "The plan is ticked, and the workspace is left fit for the next task.",
      meta: { resume: "tidying" },
      on: CANNOT_STEER,
      invoke: {
        id: "close",
        src: "close",
        input: taskInput,
        onDone: {
          target: "settling",
          actions: assign(({ context, event }) => ({
            closing: event.output,
            ...withFacts(context, event.output.facts),
          })),
        },
      },
    },
    settling: {
      description: "The queue is given the result.",
      meta: { resume: "tidying" },
      on: CANNOT_STEER,
      invoke: { id: "settle", src: "settle", input: taskInput, onDone: "#done", onError: "unsaved" },
    },
    unsaved: {
      description: "The disk is full, or the shared queue is down.",
      meta: { resume: "tidying" },
      on: CANNOT_STEER,
      after: { saveAgain: "settling" },
    },
  },
});
