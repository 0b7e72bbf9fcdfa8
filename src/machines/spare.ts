import type { ActorRefFrom, DoneActorEvent } from "xstate";
import { sendTo, setup } from "xstate";
import type { Entry } from "../contract/row.ts";
import { promised } from "./effect.ts";
import { type Assignment, setupOf } from "./task/assignments.ts";
import type { TaskInput } from "./task/model.ts";
import type { Time } from "./time.ts";
import type { RunFacts } from "./worker/facts.ts";
import { workerMachine } from "./worker/machine.ts";
import { runEndedRow } from "./worker/present.ts";

export interface SpareInput {
  /** A task of the loop, whose workspace the spare is to be like. */
  model: TaskInput;
  loopId: string;
  runId: string;
  /** It is made only while fewer than this many are idle, or being set up. */
  wanted: number;
}

/** The folder in which the setup has to run, and its command. */
export interface SparePlace {
  cwd: string;
  setup: string;
}

interface SpareContext extends SpareInput {
  time: Time;
  place: SparePlace | null;
  passed: boolean;
}

const NOT_NEEDED = { reason: "cancelled", detail: "its loop needs no more workspaces" } as const;

/** The run is the loop's, since it may outlast the task. */
function assignmentOf({ model, loopId, runId, place }: SpareContext): Assignment {
  const { spec, launch } = setupOf(model, place?.setup ?? "", place?.cwd);
  return {
    spec: { ...spec, id: runId, taskId: loopId, attempt: 1 },
    launch: {
      ...launch,
      owner: loopId,
      leaseMs: null,
      env: { UNWEDGE_PROJECT: model.job.root, UNWEDGE_CALLER: "owner" },
      sandbox: launch.sandbox && { ...launch.sandbox, read: [], branch: null },
    },
  };
}

const spareSetup = setup({
  types: {
    input: {} as SpareInput & { time: Time },
    context: {} as SpareContext,
    events: {} as { type: "stop" } | DoneActorEvent,
  },
  actors: {
    worker: workerMachine,
    /** Null if none is wanted, or the project needs no setup. */
    makeSpare: promised<SpareInput, SparePlace | null>(),
    returnSpare: promised<SpareInput & { passed: boolean }>(),
  },
  actions: { record: (_, _entry: Entry) => {} },
  guards: { hasPlace: ({ context }) => context.place !== null },
  delays: { headStart: 500 },
});

const takeRun = spareSetup.enqueueActions(({ event, enqueue }) => {
  const run = (event as DoneActorEvent<RunFacts>).output;
  enqueue.assign({ passed: run.end?.outcome === "succeeded" });
  enqueue({ type: "record", params: runEndedRow(run) });
});

/**
 * Sets up one more workspace, for an item that has not begun. Work in the merge queue keeps its own, so the item that takes its
 * slot would otherwise wait for a setup. Nothing depends on it: if it fails, that item runs the setup itself.
 */
export const spareMachine = spareSetup.createMachine({
  id: "spare",
  context: ({ input }) => ({ ...input, place: null, passed: false }),
  initial: "waiting",
  states: {
    waiting: { description: "The agents start first.", after: { headStart: "making" }, on: { stop: "done" } },
    making: {
      invoke: {
        id: "makeSpare",
        src: "makeSpare",
        input: ({ context }) => context,
        onDone: {
          target: "made",
          actions: spareSetup.assign({ place: ({ event }) => (event as DoneActorEvent<SparePlace | null>).output }),
        },
        onError: "returning",
      },
      on: { stop: "returning" },
    },
    made: { always: [{ guard: "hasPlace", target: "settingUp" }, { target: "done" }] },
    settingUp: {
      invoke: {
        id: "worker",
        src: "worker",
        input: ({ context }) => ({ ...assignmentOf(context), time: context.time }),
        onDone: { target: "returning", actions: takeRun },
        onError: "done",
      },
      on: { stop: { actions: sendTo("worker", { type: "stop", stop: NOT_NEEDED }) } },
    },
    returning: {
      invoke: {
        id: "returnSpare",
        src: "returnSpare",
        input: ({ context }) => context,
        onDone: "done",
        onError: "done",
      },
    },
    done: { type: "final" },
  },
});

export type SpareActor = ActorRefFrom<typeof spareMachine>;
