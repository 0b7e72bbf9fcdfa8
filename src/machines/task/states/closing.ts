import { assign } from "xstate";
import {
  adopts,
  announceAttempt,
  CANNOT_STEER,
  runsWorker,
  setFacts,
  taskInput,
  tellDriver,
  withFacts,
} from "../actions.ts";
import { closingHookOf } from "../assignments.ts";
import { taskSetup } from "../setup.ts";

/** The outcome is decided. What is left cannot change it. */
export const closing = taskSetup.createStateConfig({
  id: "closing",
  meta: { stage: "closing" },
  on: { tell: undefined },
  initial: "starting",
  states: {
    starting: {
      always: [
        { guard: adopts("hook"), target: "hook" },
        { guard: "needsHook", target: "hook" },
        { target: "tidying" },
      ],
    },
    hook: { meta: { phase: "hook" }, ...runsWorker("hook", closingHookOf, "tidying") },
    tidying: {
      description: "The plan is ticked, and the workspace is left fit for the next task.",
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
      tags: "settling",
      entry: tellDriver(({ draining }) => (draining ? { type: "settling" } : null)),
      on: CANNOT_STEER,
      invoke: { id: "settle", src: "settle", input: taskInput, onDone: "#iteration.ended", onError: "unsaved" },
    },
    unsaved: {
      description: "The disk is full, or the shared queue is down.",
      tags: "settling",
      on: CANNOT_STEER,
      after: { saveAgain: "settling" },
    },
  },
});

export const releasing = taskSetup.createStateConfig({
  id: "releasing",
  description:
    "The task goes back to its queue, to wait for an agent, a person or the next daemon. No retry is used up.",
  meta: { stage: "working" },
  tags: "releasing",
  entry: [announceAttempt, setFacts({ leftQueue: undefined })],
  on: CANNOT_STEER,
  invoke: {
    id: "release",
    src: "release",
    input: taskInput,
    onDone: [
      { guard: { type: "waitsFor", params: "approval" }, target: "#iteration.waiting.approval" },
      { guard: { type: "waitsFor", params: "answer" }, target: "#iteration.waiting.answer" },
      { guard: { type: "waitsFor", params: "checks" }, target: "#iteration.waiting.checks" },
      { target: "#iteration.queued" },
    ],
  },
});
