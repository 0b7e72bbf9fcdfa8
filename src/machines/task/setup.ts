import type { AnyActorRef, DoneActorEvent } from "xstate";
import { assign, setup } from "xstate";
import { PLAIN } from "../../contract/plain-command.ts";
import type { Entry } from "../../contract/row.ts";
import type { Usage } from "../../contract/run.ts";
import type { Phase } from "../../contract/status.ts";
import type { Budgets } from "../../settings/budgets.ts";
import { checkTrial } from "../gates/check.ts";
import type { Trial } from "../gates/gate.ts";
import { askNextGate } from "../gates/index.ts";
import type { QueueRequest } from "../merge-queue/machine.ts";
import type { Order } from "../merge-queue/model.ts";
import type { Stop } from "../worker/effects.ts";
import type { RunFacts } from "../worker/facts.ts";
import { workerMachine } from "../worker/machine.ts";
import type { WorkerReport } from "../worker/setup.ts";
import { hasClosingHook } from "./assignments.ts";
import {
  type Closing,
  type LoanEvent,
  type PostMortem,
  type Prepared,
  type Renewal,
  type TrialPlace,
  taskEffects,
} from "./effects.ts";
import { hasFreedSlot } from "./merging.ts";
import { isWaiting, type Message } from "./messages.ts";
import type { Environment, Findings, TaskInput } from "./model.ts";
import type { Ending, Interruption, Stage, TaskFacts, Work } from "./record.ts";
import { standingCommits } from "./record.ts";
import { canBeApproved, canBeDismissed, hasFinishedWork, isRejected } from "./resting.ts";
import { mayGoOn, mayRetry, waitsForAgent } from "./retries.ts";

interface ActorInput extends TaskInput {
  environment: Environment;
  driver: AnyActorRef;
  checkSlots: AnyActorRef;
  agentSlots: AnyActorRef;
  /** The stage that it was in when it was last saved. */
  startAt: Stage;
  /** The run that was live under an earlier daemon, until a worker has seen it to its end. */
  adopted: RunFacts | null;
  /** Whether it is to start no further attempt, since its daemon or its loop is about to stop. */
  draining: boolean;
}

/** Beside its input, it holds the latest answers of its effects. None of those is stored. */
export interface TaskContext extends ActorInput {
  /** The setup that the task's own workspace needs. */
  setup: string | null;
  /** The command that regenerates the lock files which conflict. */
  relock: string | null;
  findings: Findings | null;
  place: TrialPlace | null;
  postMortem: PostMortem | null;
  closing: Closing | null;
}

/** What a state says of itself. The innermost active state that says a thing decides it. */
export interface TaskMeta {
  /** Shown in the status and the heartbeat. A short step with none belongs to the phase before it. */
  phase: Phase | ((task: TaskContext) => Phase);
  stage: Stage;
}

/** What people and loops may ask of a task. A state that does not take one refuses it, and whoever asked is told so. */
export type TaskCommand =
  /** `session` is for a task whose attempts are over, and names the one to go on in. */
  | { type: "tell"; message: Message; interrupt: boolean; session?: TaskFacts["session"] }
  | { type: "cancel"; detail: string }
  | { type: "approve"; work: Work }
  /** With `redo`, the agent runs even if the work is finished. */
  | { type: "retry"; redo: boolean }
  /** A later loop has come to the task's item, and would go on from its work rather than pay for it again. */
  | { type: "takeUp" }
  | { type: "dismiss" }
  | { type: "takeOver" }
  /** The task `by` has landed a revert of its commits. */
  | { type: "undo"; by: string };

type TaskEvent =
  | TaskCommand
  | WorkerReport
  | DoneActorEvent
  | { type: "claim" }
  | { type: "admitted"; agent: string }
  | { type: "refused" }
  | Order
  | LoanEvent
  | { type: "slot.granted" }
  /** The driver counts it towards the concurrency again, as before it joined the merge queue. */
  | { type: "slot.regained" }
  | { type: "drain" }
  /** Its agent or reviewer has called a route that is the owner's, and was refused. */
  | { type: "overstepped"; route: string }
  /** Its loop stops in so long. */
  | { type: "wrapUp"; leftMs: number }
  | { type: "budgets"; budgets: Partial<Budgets> }
  /** From the driver or the lease. Every running state takes it. */
  | { type: "stop"; stop: Stop };

/** What a running task tells the driver. */
export type TaskReport =
  /** Asks which of these agents may run. The answer is `admitted` or `refused`. */
  | { type: "admit"; agents: string[]; ignoreParking: boolean }
  /** It is back from the merge queue, and waits for `slot.regained`. */
  | { type: "slot.wanted" }
  | QueueRequest
  /** It has left the merge queue to wait for the user's checkout or the upstream. */
  | { type: "queue.blocked" }
  /** Its check failed beside another, and passed alone. */
  | { type: "checks.clashed" }
  | ({ type: "interrupted"; agent: string; detail: string } & Interruption)
  | { type: "attempt.begun" }
  /** The model has answered. */
  | { type: "trial.passed" }
  /** The attempt is over. If the model never answered, it has shown nothing about a parked agent. */
  | { type: "trial.ended" }
  /** The live run has used more. */
  | { type: "spent" }
  | Extract<WorkerReport, { type: "windows" }>
  /** A model's run has ended. `unpriced` means that its cost is not known. */
  | { type: "attempted"; usage: Usage; unpriced: boolean }
  /** The daemon is stopping, and all that is left of the task is to save its result. */
  | { type: "settling" }
  /** It has ended, or gone back to its queue, and its actor has no more to do. */
  | { type: "rested" };

/** The trial that the next gate asks for, or else the merge queue's. It stays the same until its result has been taken. */
export function wantedTrial(context: TaskContext): Trial {
  const said = context.facts.entry ? null : askNextGate(context);
  return said?.result === "trial" ? said.trial : checkTrial(context);
}

// Checking and landing cost no money, so a stop for the loop's spend lets finished work go on.
const mustStop = ({ facts }: TaskContext) => facts.stop !== null && !(facts.stop.reason === "cost" && facts.work);
const hasFailed = ({ facts }: TaskContext) => facts.ending !== null && facts.ending.status !== "succeeded";
const messageWaits = (context: TaskContext) => context.messages.some(isWaiting) && mayGoOn(context);

const msUntil = ({ environment }: TaskContext, epochMs = 0) => Math.max(0, epochMs - environment.time.epoch());

/** The task's vocabulary: its effects, conditions and timers. */
export const taskSetup = setup({
  types: { input: {} as ActorInput, context: {} as TaskContext, events: {} as TaskEvent },
  actors: { worker: workerMachine, ...taskEffects },
  actions: {
    fail: assign({ facts: ({ context }, ending: Ending) => ({ ...context.facts, ending }) }),
    record: (_, _entry: Entry) => {},
    /** Writes an attempt's `run-ended` row. With `failedCheck`, the attempt is first marked as failed for that. */
    announceAttempt: (_, _verdict: { runId: string; failedCheck: string | null }) => {},
  },
  guards: {
    takesMessages: ({ context }) => context.facts.agent !== PLAIN,
    canBeApproved: ({ context }) => canBeApproved(context.facts),
    canBeDismissed: ({ context }) => canBeDismissed(context.facts),
    canBeUndone: ({ context }) => standingCommits(context.facts).length > 0,
    isWorthTakingUp: ({ context: { facts } }) =>
      (hasFinishedWork(facts) || facts.ending?.cause === "cut-short") && !isRejected(facts),
    waitsFor: ({ context }, what: string) => context.facts.waiting?.for === what,

    wasIn: ({ context }, stage: Stage) => context.startAt === stage,
    adopts: ({ context }, step: string) => context.adopted !== null && context.facts.run?.step === step,
    draining: ({ context }) => context.draining,
    stopped: ({ context }) => context.facts.stop !== null,
    mustStop: ({ context }) => mustStop(context),
    failed: ({ context }) => hasFailed(context),
    messageWaits: ({ context }) => messageWaits(context),

    retryIsDue: ({ context }) => msUntil(context, context.facts.retryAt) === 0,
    hasFreedSlot: ({ context }) => hasFreedSlot(context),
    inPlace: ({ context }) => context.job.workspace === "inplace",
    limitedElsewhere: (_, { limitedUntil }: Prepared) => Boolean(limitedUntil),
    // A workspace that cannot take in the work of earlier tasks is this one task's trouble.
    lacksDependencies: ({ context: { job, facts } }) => !facts.workspace && job.dependencies.length > 0,
    needsSetup: ({ context }) => context.setup !== null,
    hasPlace: ({ context }) => context.place !== null,
    placeNeedsSetup: ({ context }) => Boolean(context.place?.setup),
    hasWork: ({ context }) => context.facts.work !== null,
    lends: ({ context }) => context.job.lends !== undefined,
    hasLoan: ({ context }) => context.facts.loan !== undefined,
    loanIsHeld: ({ event }) => event.type === "loan.changed" && event.isHeld,
    mayRelock: ({ context }) => context.relock !== null,

    // After a restart, nothing shows that work which no commit or tree holds is still what the gates have seen.
    mustCollectAgain: ({ context }) => context.findings === null && !context.facts.work?.tip,
    gateSays: ({ context }, result: string) => (askNextGate(context)?.result ?? "nothing") === result,
    trialHasRun: ({ context }) =>
      context.facts.run?.step === "trial" && (context.adopted !== null || !hasFailed(context)),
    trialIsOff: ({ context }) => mustStop(context) || context.facts.entry?.checking === null,
    trialIsDue: ({ context }) => msUntil(context, wantedTrial(context).notBefore) === 0,
    trialTakesTurns: ({ context }) => wantedTrial(context).turn !== undefined,
    trialCostsMoney: ({ context }) => "profile" in wantedTrial(context).program,

    merges: ({ context: { job, facts } }) => job.land === "merge" && Boolean(facts.workspace?.worktree),
    hasEntry: ({ context }) => context.facts.entry !== undefined,
    queueWantsCheck: ({ context }) => Boolean(context.facts.entry?.checking),
    hasExit: ({ context }) => Boolean(context.facts.entry?.exit),
    exitIs: ({ context }, why: string) => context.facts.entry?.exit?.why === why,
    wantsOut: ({ context }) => mustStop(context) || hasFailed(context) || messageWaits(context),
    isClear: (_, obstacle: string | null) => obstacle === null,
    // A forge refuses a pull request that has no change.
    opensPullRequest: ({ context: { job, facts } }) =>
      job.land === "pr" && Boolean(facts.workspace?.worktree) && Boolean(facts.change?.size.files || facts.pullRequest),
    // Work that has just come through the gates is published first, even if the pull request has it already.
    awaitsChecks: ({ context: { findings, facts } }) =>
      findings === null && facts.pullRequest?.state === "open" && facts.pullRequest.pushed === facts.work?.tip,
    resultIs: (_, { result, wanted }: { result: string; wanted: string }) => result === wanted,
    forgeWasDown: ({ context }) => context.facts.forgeDownSince !== null,

    leaseLost: ({ context }) => context.facts.stop?.reason === "lease-lost",
    wasTakenOver: ({ context }) => context.facts.ending?.cause === "taken-over",
    takenOver: ({ context }) => context.postMortem?.takenOver === true,
    waitsForAgent: ({ context }) => waitsForAgent(context, context.postMortem?.interruption),
    mayRetry: ({ context }) => mayRetry(context),
    needsHook: ({ context }) => hasClosingHook(context) && context.facts.run?.step !== "hook",

    sharedQueue: ({ context }) => context.lease.durationMs !== null,
    renewalRefused: (_, renewal: Renewal) => renewal.result === "refused",
  },
  delays: {
    backoff: ({ context }) => msUntil(context, context.facts.retryAt),
    trialWait: ({ context }) => msUntil(context, wantedTrial(context).notBefore),
    /** A slot that is free is granted within the same turn. */
    nextTurn: 0,
    saveAgain: 1000,
    lookAgain: ({ context }) => (context.job.push ? 5000 : 1000),
    renewal: ({ context }) => Math.min(2000, (context.lease.durationMs ?? Infinity) / 12),
    // The last third of a lease is for ending the task's processes before another host can claim it.
    leaseSafety: ({ context }) =>
      msUntil(context, context.lease.renewedAt + ((context.lease.durationMs ?? Infinity) * 2) / 3),
  },
});
