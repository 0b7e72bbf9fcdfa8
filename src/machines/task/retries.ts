// Whether a failed task is tried again, and when.

import { failureOf } from "../../contract/failures.ts";
import { PLAIN } from "../../contract/plain-command.ts";
import { withFailedAttempt } from "./escalation.ts";
import { budgetsLeft, profileOf } from "./job.ts";
import type { Environment, TaskInput } from "./model.ts";
import type { Ending, Interruption, TaskFacts } from "./record.ts";

type FreeRetry = keyof TaskFacts["spent"]["freeRetries"];

const LONGEST_BACKOFF_MS = 300_000;

/** A request that always gets a 500 looks like an outage, and must not hold its agent for ever. */
export const MOST_FREE_RETRIES: Record<FreeRetry, number> = {
  limit: Infinity,
  outage: 60,
  login: 1,
  "no-change": 1,
  weakened: 1,
  conflict: Infinity,
};

/**
 * The wait where no reset time is known, and what each failed trial multiplies it by. An outage's grows slowly: its
 * trials cost nothing, and with doubling every slot can stay idle after it for as long again as it lasted.
 */
const WAITS: Record<Interruption["cause"], { firstMs: number; longestMs: number; factor: number }> = {
  limit: { firstMs: 60_000, longestMs: 1_800_000, factor: 2 },
  outage: { firstMs: 5000, longestMs: 120_000, factor: 1.25 },
  login: { firstMs: 15_000, longestMs: 120_000, factor: 2 },
};

/** With no wait at all, no factor would lengthen it. */
const SHORTEST_WAIT_MS = 500;

/** A reset time that has just passed means that the limit will be lifted soon. */
const SOON_MS = 5000;

/** When an agent that has failed `strikes` trials is next worth trying. */
export function reopensAt({ cause, until, firstWaitMs }: Interruption, strikes: number, now: number): number {
  if (until !== null && until > now) return until;
  const { firstMs, longestMs, factor } = WAITS[cause];
  const first = Math.max(SHORTEST_WAIT_MS, firstWaitMs ?? firstMs);
  return now + Math.round(Math.min(longestMs, (until === null ? first : SOON_MS) * factor ** strikes));
}

export function mayRetry(task: TaskInput, ending: Ending | null = task.facts.ending): boolean {
  const { job, facts } = task;
  const retry = retryAfter(ending);
  if (retry === "never" || !hasBudgetLeft(task)) return false;
  if ((retry === "by an agent" || retry === "free, by an agent") && facts.agent === PLAIN) return false;
  const free = freeRetryAfter(ending);
  return free ? hasFreeRetry(facts, free) : facts.spent.attempts <= job.retries;
}

/** Counts the retry that `mayRetry` has allowed, and sets its time. The `lostMs` of a wedge count as waited already. */
export function chargeRetry(task: TaskInput, { time, random }: Environment, lostMs = 0): Partial<TaskFacts> {
  const { job, facts } = task;
  const retry = retryAfter(facts.ending);
  const free = freeRetryAfter(facts.ending);
  if (free) return { ...countFreeRetry(facts, free), work: null };
  const spent = { ...facts.spent, attempts: facts.spent.attempts + 1 };
  const history = withFailedAttempt(task);
  if (retry !== "after a wait") return { spent, history, work: null };
  const doubled = Math.min(Math.max(job.backoff, LONGEST_BACKOFF_MS), job.backoff * 2 ** (facts.spent.attempts - 1));
  // Up to half is taken off at random, so that tasks which failed together do not return together.
  return { spent, history, retryAt: time.epoch() + Math.max(0, doubled * (1 - random() / 2) - lostMs) };
}

export function countFreeRetry({ spent }: TaskFacts, kind: FreeRetry): Pick<TaskFacts, "spent"> {
  return { spent: { ...spent, freeRetries: { ...spent.freeRetries, [kind]: (spent.freeRetries[kind] ?? 0) + 1 } } };
}

/** Someone is waiting for the first attempt of `run`, and finished work needs no agent to go through its gates. */
export function ignoresParking({ job, facts }: TaskInput): boolean {
  return (job.immediate && facts.attempt === 0) || facts.work !== null;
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
  const { ending, work } = task.facts;
  const agentCannotStart = work === null && ending !== null && failureOf(ending)?.fault === "project";
  return hasBudgetLeft(task) && !agentCannotStart;
}

/** A run that fails for no known reason is taken for one that merely exited. */
function retryAfter(ending: Ending | null) {
  return (ending && failureOf(ending)?.retry) ?? "after a wait";
}

function freeRetryAfter(ending: Ending | null): FreeRetry | null {
  const retry = retryAfter(ending);
  if (retry === "once, free") return ending?.reason === "no-change" ? "no-change" : "weakened";
  return retry === "free, by an agent" ? "conflict" : null;
}

function hasFreeRetry({ spent }: TaskFacts, kind: FreeRetry): boolean {
  return (spent.freeRetries[kind] ?? 0) < MOST_FREE_RETRIES[kind];
}

function hasBudgetLeft({ job, facts }: TaskInput): boolean {
  const { wall, cost, tokens } = budgetsLeft(profileOf(job, facts).budgets, facts);
  return !facts.stop && wall !== 0 && cost !== 0 && tokens !== 0;
}
