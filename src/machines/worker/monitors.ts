// The regions of the worker's chart that look at the system while the run goes on beside them.

import { assign, raise } from "xstate";
import * as act from "./actions.ts";
import { subjectOf } from "./evidence.ts";
import { workerSetup } from "./setup.ts";

export const evidence = workerSetup.createStateConfig({
  description: "Samples a quiet tool's or command's processes, to tell whether they are working or idle.",
  initial: "off",
  states: {
    off: { on: { observed: { guard: "canSample", target: "waiting" } } },
    waiting: {
      description: "Each sign of progress puts the next sample off, so a run that keeps printing is never sampled.",
      always: { guard: "cannotSample", target: "off" },
      after: { nextSample: "sampling" },
      on: { observed: { target: "waiting", reenter: true }, sampleNow: "sampling" },
    },
    sampling: {
      invoke: {
        id: "counters",
        src: "counters",
        input: ({ context }) => subjectOf(context.run),
        onDone: { target: "sampled", actions: assign(({ context, event }) => act.noteSample(context, event.output)) },
        onError: { target: "sampled", actions: assign(({ context }) => act.noteSample(context, null)) },
      },
    },
    sampled: {
      always: [
        { guard: "needsCause", target: "explaining", actions: raise({ type: "observed" }) },
        { guard: "hasVerdict", target: "waiting", actions: raise({ type: "observed" }) },
        { target: "waiting" },
      ],
    },
    explaining: {
      description: "The processes are idle. What they wait for is looked up.",
      invoke: {
        id: "idleCause",
        src: "idleCause",
        input: ({ context }) => subjectOf(context.run),
        onDone: { target: "waiting", actions: assign(({ context, event }) => act.noteCause(context, event.output)) },
        onError: { target: "waiting", actions: assign(({ context }) => act.noteCause(context, null)) },
      },
      on: { sampleNow: "sampling" },
    },
  },
});

export const memory = workerSetup.createStateConfig({
  description: "Measures the tree's memory, if it has a budget.",
  initial: "waiting",
  states: {
    waiting: { after: { memoryProbe: "measuring" }, on: { rearm: { target: "waiting", reenter: true } } },
    measuring: {
      invoke: {
        id: "memory",
        src: "memoryOver",
        input: ({ context: { run } }) => ({ runId: run.id, limit: run.budgets.memory ?? Infinity }),
        onDone: {
          target: "waiting",
          actions: [
            assign(({ context, event }) => act.amend(context, { excessMemory: event.output })),
            raise({ type: "observed" }),
          ],
        },
        onError: "waiting",
      },
      on: { rearm: "waiting" },
    },
  },
});

export const workspace = workerSetup.createStateConfig({
  description: "Notes when the workspace's files last changed. It flags attention, and never kills.",
  initial: "resting",
  states: {
    resting: { after: { workflowProbe: "probing" }, on: { rearm: { target: "resting", reenter: true } } },
    probing: {
      invoke: {
        id: "fingerprint",
        src: "fingerprint",
        input: ({ context: { run } }) => ({ cwd: run.cwd, maxAgeMs: (run.budgets.workflow ?? 0) / 100 }),
        onDone: {
          target: "resting",
          actions: assign(({ context, event }) => act.noteWorkspace(context, event.output)),
        },
      },
    },
  },
});
