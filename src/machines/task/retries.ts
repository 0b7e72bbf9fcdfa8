// Whether a failed task is tried again, and when.

import { PLAIN } from "../../contract/run.ts";
import type { TaskReason } from "../../contract/task.ts";
import { budgetsLeft, profileOf } from "./assignments.ts";
import type { Interruption, TaskInput } from "./effects.ts";
import { CANNOT_RUN } from "./endings.ts";
import type { FreeRetry, TaskFacts } from "./facts.ts";
import type { Sources } from "./setup.ts";

const LONGEST_BACKOFF_MS = 300_000;

/** Failures that another attempt cannot mend, or that have used up what it would need. */
const NEVER_RETRIED = new Set<TaskReason | null>([
  ...(["auth", "quota", "spawn", "wall", "cost", "cancelled", "internal", "dirty", "land"] as const),
]);

/** Failures that an agent mends once it is told of them. A plain command would only do the same again. */
const RETRIED_BY_AGENTS = new Set<TaskReason | null>(["conflict", "protected", "secret", "review", "checks"]);

/** Failures after which there is nothing to wait for. */
const RETRIED_AT_ONCE = new Set<TaskReason | null>([...RETRIED_BY_AGENTS, "verify", "no-change"]);

/** A request that always gets a 500 looks like an outage, and must not hold its agent for ever. */
const MOST_FREE_RETRIES: Record<FreeRetry, number> = {
  limit: Infinity,
  outage: 60,
  login: 1,
  "no-change": 1,
  "no-verdict": 1,
};

export function mayRetry(task: TaskInput): boolean {
  const { job, facts } = task;
  const reason = facts.ending?.reason ?? null;
  if (facts.ending?.final || NEVER_RETRIED.has(reason) || !hasBudgetLeft(task)) return false;
  if (RETRIED_BY_AGENTS.has(reason) && facts.agent === PLAIN) return false;
  if (reason === "no-change") return hasFreeRetry(facts, reason);
  // A person asked for a retry, and so far only the gates have run again.
  return facts.finished || facts.retriesUsed < job.retries;
}

/** Someone is waiting for the first attempt of `run`, and finished work needs no agent to go through its gates. */
export function ignoresParking({ job, facts }: TaskInput): boolean {
  return (job.immediate && facts.attempt === 0) || facts.finished;
}

/** Whether the task waits until its agent works again, or moves to its fallback. */
export function waitsForAgent(task: TaskInput, interruption: Interruption | null | undefined): boolean {
  const { job, facts } = task;
  if (!interruption || !hasFreeRetry(facts, interruption.cause) || !hasBudgetLeft(task)) return false;
  // Someone is waiting for `run`, so it waits only if it was given retries or a fallback.
  return !job.immediate || job.retries > 0 || facts.agent !== job.agents.at(-1)?.name;
}

/** Whether another attempt can be made for the sake of a person's message. It uses up no retry. */
export function mayGoOn(task: TaskInput): boolean {
  return hasBudgetLeft(task) && !["auth", "quota", "spawn", "setup"].includes(task.facts.ending?.reason ?? "");
}

export function countFreeRetry({ freeRetries }: TaskFacts, kind: FreeRetry): Pick<TaskFacts, "freeRetries"> {
  return { freeRetries: { ...freeRetries, [kind]: (freeRetries[kind] ?? 0) + 1 } };
}

/** Counts the retry that `mayRetry` has allowed, and sets its time. The `lostMs` of a wedge count as waited already. */
export function chargeRetry({ job, facts }: TaskInput, { time, random }: Sources, lostMs = 0): Partial<TaskFacts> {
  const reason = facts.ending?.reason ?? null;
  if (facts.finished) return { finished: false };
  if (reason === "no-change") return countFreeRetry(facts, reason);
  const doubled = Math.min(Math.max(job.backoff, LONGEST_BACKOFF_MS), job.backoff * 2 ** facts.retriesUsed);
  // Up to half is taken off at random, so that tasks which failed together do not return together.
  const waitMs = RETRIED_AT_ONCE.has(reason) ? 0 : Math.max(0, doubled * (1 - random() / 2) - lostMs);
  return { retriesUsed: facts.retriesUsed + 1, retryAt: time.epoch() + waitMs };
}

/**
 * Whether a failed check is worth running without the task's change: if it seems unable to run at all, or if a loop is
 * about to blame the task for good. A red check alone stops no retry, since the task may be there to turn it green.
 */
export function shouldRunBaseline(task: TaskInput): boolean {
  const { workspace, before, check } = task.facts;
  if (!workspace?.worktree && !before?.tree) return false;
  return CANNOT_RUN.includes(check?.exitCode ?? null) || (task.job.loop !== null && !mayRetry(task));
}

export function hasFreeRetry({ freeRetries }: TaskFacts, kind: FreeRetry): boolean {
  return (freeRetries[kind] ?? 0) < MOST_FREE_RETRIES[kind];
}

function hasBudgetLeft({ job, facts }: TaskInput): boolean {
  const { wall, cost, tokens } = budgetsLeft(profileOf(job, facts).budgets, facts);
  return !facts.stop && wall !== 0 && cost !== 0 && tokens !== 0;
}
