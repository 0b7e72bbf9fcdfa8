import { type DoneActorEvent, enqueueActions, setup } from "xstate";
import type { Entry } from "../../contract/row.ts";
import type { Usage } from "../../contract/run.ts";
import type { Phase } from "../../contract/status.ts";
import { promised } from "../effect.ts";
import type { Time } from "../time.ts";
import type { Stop } from "../worker/effects.ts";
import type { RunFacts } from "../worker/facts.ts";
import { workerMachine } from "../worker/machine.ts";
import { usageOf } from "../worker/meter.ts";
import type { WorkerReport } from "../worker/setup.ts";
import type { Closing, Landing, Renewal, Review, TaskInput } from "./effects.ts";
import type { Step, TaskFacts } from "./facts.ts";
import { afterRun, hasAllowance, mayRetry } from "./policy.ts";

/** All that a machine would otherwise take from the world. */
export interface Sources {
  time: Time;
  newId(): string;
  random(): number;
}

export interface IterationInput extends TaskInput {
  sources: Sources;
  /** The worker that was live under an earlier daemon. */
  saved: RunFacts | null;
}

export interface IterationContext extends IterationInput {
  /** After a restart during landing, nobody knows whether the merged tree has been verified. */
  unverified: boolean;
  review: Review | null;
  closing: Closing | null;
}

export type IterationEvent =
  | WorkerReport
  | DoneActorEvent
  | { type: "admitted"; agent: string }
  | { type: "refused" }
  | { type: "land.granted" }
  | { type: "drain" }
  | { type: "stop"; stop: Stop };

/** What an iteration tells the loop driver. */
export type IterationNews =
  | { type: "task.phase"; phase: Phase }
  | { type: "task.admit"; agents: string[]; ignoreParking: boolean }
  | { type: "task.answered" }
  | { type: "task.spent"; usage: Usage }
  | { type: "task.attempted"; usage: Usage }
  | { type: "task.limited"; agent: string; until: number | null; detail: string }
  | { type: "land.request" }
  | { type: "land.release" };

export interface IterationOutput {
  taskId: string;
  /** Null if the task went back to its queue. */
  closing: Closing | null;
  facts: TaskFacts;
}

export const iterationSetup = setup({
  types: {
    input: {} as IterationInput,
    context: {} as IterationContext,
    events: {} as IterationEvent,
    output: {} as IterationOutput,
  },
  actors: {
    worker: workerMachine,
    prepare: promised<TaskInput, Pick<TaskFacts, "workspace" | "before">>(),
    commit: promised<TaskInput>(),
    merge: promised<TaskInput, Landing>(),
    review: promised<TaskInput, Review>(),
    /** Resolves once the person who took the task over has left. */
    holder: promised<TaskInput>(),
    close: promised<TaskInput, Closing>(),
    settle: promised<TaskInput>(),
    release: promised<TaskInput>(),
    renew: promised<TaskInput, Renewal>(),
  },
  actions: {
    saveTask: (_, _task: TaskInput) => {},
    record: (_, _entry: Entry) => {},
    takeRun: enqueueActions(({ context, enqueue, self }, run: RunFacts) => {
      enqueue.assign({ facts: afterRun(context.facts, run), saved: null, unverified: false });

      if (run.role !== "task" || !self._parent) return;
      enqueue.sendTo(self._parent, { type: "task.attempted", taskId: context.job.id, usage: usageOf(run) });
    }),
  },
  guards: {
    savedAt: ({ context }, step: Step) => context.facts.step === step,
    stopped: ({ context }) => context.facts.stop !== null,
    // Verifying and landing cost no money, so a loop's spend does not stop them.
    unsuccessful: ({ context: { facts } }) =>
      facts.ending?.status !== "succeeded" || (facts.stop !== null && facts.stop.reason !== "cost"),
    hasEnding: ({ context }) => context.facts.ending !== null,
    needsSetup: ({ context: { job, facts } }) => Boolean(job.hooks.setup) && !facts.setUp,
    hasVerify: ({ context }) => Boolean(context.job.verify),
    hasWorktree: ({ context }) => Boolean(context.facts.workspace?.worktree),
    keepsBranch: ({ context }) => context.job.land === "keep",
    adoptsVerify: ({ context }) => context.saved !== null,
    needsVerify: ({ context }) => context.unverified && Boolean(context.job.verify),
    landed: ({ context }) => context.facts.landed,
    hasHook: ({ context }) => hookOf(context) !== undefined,
    // Preparing in place can wait as long as a person works there, and has nothing to undo.
    stoppedInPlace: ({ context }) => Boolean(context.facts.stop) && context.job.workspace === "inplace",
    takenOver: ({ context }) => context.review?.held === true,
    leaseLost: ({ context }) => context.facts.stop?.reason === "lease-lost",
    waitsOutLimit: ({ context: { job, facts, review } }) =>
      Boolean(review?.limit) &&
      hasAllowance(job, facts) &&
      (!job.immediate || job.retries > 0 || facts.agent !== job.agents.at(-1)?.name),
    mayRetry: ({ context }) => mayRetry(context.job, context.facts),
    refused: (_, renewal: Renewal) => renewal.result === "refused",
    shared: ({ context }) => context.lease.durationMs !== null,
  },
  delays: {
    backoff: ({ context }) => Math.max(0, context.facts.retryAt - context.sources.time.epoch()),
    saveAgain: 1000,
    renewal: ({ context }) => Math.min(2000, (context.lease.durationMs ?? Infinity) / 12),
    leaseSafety: ({ context: { lease, sources } }) =>
      Math.max(0, lease.renewedAt + ((lease.durationMs ?? Infinity) * 2) / 3 - sources.time.epoch()),
  },
});

export function hookOf({ job, facts }: TaskInput) {
  if (!facts.workspace || facts.ending?.status === "cancelled") return undefined;
  const role = facts.ending?.status === "succeeded" ? "afterSuccess" : "afterFailure";
  const shell = job.hooks[role];
  return shell === undefined ? undefined : ({ role, shell } as const);
}
