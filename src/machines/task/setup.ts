import type { AnyActorRef, DoneActorEvent } from "xstate";
import { assign, setup } from "xstate";
import type { Entry } from "../../contract/row.ts";
import type { Usage } from "../../contract/run.ts";
import type { Phase } from "../../contract/status.ts";
import type { Budgets } from "../../settings/budgets.ts";
import type { LockName } from "../lock.ts";
import type { Time } from "../time.ts";
import type { Stop } from "../worker/effects.ts";
import type { RunFacts } from "../worker/facts.ts";
import { workerMachine } from "../worker/machine.ts";
import type { WorkerReport } from "../worker/setup.ts";
import { hasClosingHook } from "./assignments.ts";
import type { AfterCheck, Closing, Interruption, PostMortem, Prepared, Renewal, TaskInput } from "./effects.ts";
import { iterationEffects } from "./effects.ts";
import type { Gate, TaskEnding, TaskFacts } from "./facts.ts";
import { gatesOf } from "./job.ts";
import type { Message } from "./messages.ts";
import { isWaiting } from "./messages.ts";
import type { ForgeNews } from "./pull-request.ts";
import { mayGoOn, mayRetry, shouldRunBaseline, waitsForAgent } from "./retries.ts";
import type { ReviewResult } from "./review.ts";
import { waitsForReviewer } from "./review.ts";

/** The clock, ids and randomness. They are passed in, so that the machines stay pure. */
export interface Sources {
  time: Time;
  newId(): string;
  random(): number;
}

export interface IterationContext extends TaskInput {
  sources: Sources;
  driver: AnyActorRef;
  locks: Record<LockName, AnyActorRef>;
  /** The id of the state in which the iteration starts. */
  startAt: string;
  /** The run that was live under an earlier daemon, until a worker has seen it to its end. */
  adopted: RunFacts | null;
  /** Whether the daemon has been told to stop once its running attempts are through. */
  draining: boolean;
  reviewPrompt: string;
  postMortem: PostMortem | null;
  closing: Closing | null;
}

type IterationInput = Omit<IterationContext, "reviewPrompt" | "postMortem" | "closing">;

/** What a state says of itself. The innermost active state that says a thing decides it. */
export interface IterationMeta {
  /** Shown in the status and the heartbeat. A short step with none belongs to the phase before it. */
  phase: Phase;
  /** The id of the state from which a restarted daemon goes on. It is stored, so renaming one needs a migration. */
  resume: string;
}

type IterationEvent =
  | WorkerReport
  | DoneActorEvent
  | { type: "admitted"; agent: string }
  | { type: "refused" }
  | { type: `${LockName}.granted` }
  | { type: "drain" }
  | { type: "tell"; message: Message; interrupt: boolean }
  | { type: "budgets"; budgets: Partial<Budgets> }
  /** From the driver or the lease. Every state takes it. */
  | { type: "stop"; stop: Stop }
  /** From a person. A state that has nothing to cancel does not take it, and the person is told so. */
  | { type: "cancel"; detail: string };

/** What an iteration tells the driver. */
export type IterationReport =
  /** Asks which of these agents may run. The answer is `admitted` or `refused`. */
  | { type: "admit"; agents: string[]; ignoreParking: boolean }
  | ({ type: "interrupted"; agent: string; detail: string } & Interruption)
  /** The model has answered. */
  | { type: "trial.passed" }
  /** The attempt is over. If the model never answered, it has shown nothing about a parked agent. */
  | { type: "trial.ended" }
  /** The live attempt has used more. */
  | { type: "spent" }
  /** An attempt has ended. `unpriced` means that it used a model, at a cost that is not known. */
  | { type: "attempted"; usage: Usage; unpriced: boolean };

export interface IterationOutput {
  taskId: string;
  facts: TaskFacts;
  /** Null if the task went back to its queue. */
  closing: Closing | null;
}

/** The iteration's vocabulary: its effects, conditions and timers. */
export const iterationSetup = setup({
  types: {
    input: {} as IterationInput,
    context: {} as IterationContext,
    events: {} as IterationEvent,
    output: {} as IterationOutput,
  },
  actors: { worker: workerMachine, ...iterationEffects },
  actions: {
    fail: assign({ facts: ({ context }, ending: TaskEnding) => ({ ...context.facts, ending }) }),
    record: (_, _entry: Entry) => {},
    /** Writes an attempt's `run-ended` row. With `failedCheck`, the attempt is first marked as failed for that. */
    announceAttempt: (_, _verdict: { runId: string; failedCheck: string | null }) => {},
  },
  guards: {
    startsAt: ({ context }, id: string) => context.startAt === id,
    draining: ({ context }) => context.draining,
    stopped: ({ context }) => context.facts.stop !== null,
    // Checking and landing cost no money, so a stop for the loop's spend lets them finish.
    stoppedNotForCost: ({ context: { facts } }) => facts.stop !== null && facts.stop.reason !== "cost",
    failed: ({ context: { facts } }) => facts.ending !== null && facts.ending.status !== "succeeded",

    inPlace: ({ context }) => context.job.workspace === "inplace",
    limitedElsewhere: (_, { limitedUntil }: Prepared) => Boolean(limitedUntil),
    needsSetup: ({ context: { job, facts } }) => Boolean(job.hooks.setup) && !facts.setUp,

    workIsFinished: ({ context }) => context.facts.finished,

    mustPass: ({ context: { job, facts } }, gate: Gate) => gatesOf(job).includes(gate) && !facts.passed.includes(gate),
    // A review or an approval counts for one commit, which a merge would replace.
    mayCatchUp: ({ context: { facts } }) => facts.committed && facts.passed.length === 0,
    ranBesideAnother: (_, { overlapped }: AfterCheck) => overlapped,
    shouldRunBaseline: ({ context }) => shouldRunBaseline(context),
    waitsForReviewer: ({ context }, result: ReviewResult) => waitsForReviewer(context, result),
    uncommitted: ({ context: { facts } }) => Boolean(facts.workspace?.worktree) && !facts.committed,
    merges: ({ context: { job, facts } }) => job.land === "merge" && Boolean(facts.workspace?.worktree),
    // A forge refuses a pull request that has no change.
    opensPullRequest: ({ context: { job, facts } }) =>
      job.land === "pr" && Boolean(facts.workspace?.worktree) && Boolean(facts.changes?.files || facts.pullRequest),
    newsIs: (_, { news, result }: { news: ForgeNews; result: ForgeNews["result"] }) => news.result === result,
    forgeWasDown: ({ context }) => context.facts.forgeDownSince !== null,
    landed: ({ context }) => context.facts.landed,

    leaseLost: ({ context }) => context.facts.stop?.reason === "lease-lost",
    takenOver: ({ context }) => context.postMortem?.takenOver === true,
    waitsForAgent: ({ context }) => waitsForAgent(context, context.postMortem?.interruption),
    mayRetry: ({ context }) => mayRetry(context),
    messageWaits: ({ context }) => context.messages.some(isWaiting) && mayGoOn(context),
    hasHook: ({ context }) => hasClosingHook(context),

    sharedQueue: ({ context }) => context.lease.durationMs !== null,
    renewalRefused: (_, renewal: Renewal) => renewal.result === "refused",
  },
  delays: {
    backoff: ({ context }) => Math.max(0, context.facts.retryAt - context.sources.time.epoch()),
    saveAgain: 1000,
    renewal: ({ context }) => Math.min(2000, (context.lease.durationMs ?? Infinity) / 12),
    // The last third of a lease is for ending the task's processes before another host can claim it.
    leaseSafety: ({ context: { lease, sources } }) =>
      Math.max(0, lease.renewedAt + ((lease.durationMs ?? Infinity) * 2) / 3 - sources.time.epoch()),
  },
});
