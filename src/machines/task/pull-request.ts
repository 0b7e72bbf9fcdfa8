// What is kept of a task's pull request, and what its checks mean for the task.

import type { TaskEnding } from "./facts.ts";

const SECOND = 1000;
const MINUTE = 60 * SECOND;

const SHORTEST_PAUSE_MS = 2 * SECOND;
const LONGEST_PAUSE_MS = 2 * MINUTE;
/** How long after a push a failure waits for the other checks, so that one attempt can mend them all. */
const GATHER_FAILURES_MS = 10 * MINUTE;
/** How long after a push the first check is waited for, in a repository that is known to have some. */
const FIRST_CHECK_MS = 10 * MINUTE;
const ALL_CHECKS_MS = 24 * 60 * MINUTE;

export interface PullRequestFacts {
  number: number;
  url: string;
  state: "open" | "merged" | "closed";
  /** The commit that the task last pushed. */
  pushed: string;
  /** The commit whose checks are followed. It differs from `pushed` once a person has pushed too. */
  head: string;
  /** When the wait for the checks of `head` began. */
  since: number;
  /** The checks of `head` at the last look. */
  checks: Check[];
  /** Whether any of its commits has had a check. */
  hadChecks: boolean;
  /** The reviews that have gone back to the agent, each with the `head` of that time. */
  answered: { id: number; head: string }[];
}

export interface Check {
  name: string;
  state: "pending" | "passed" | "skipped" | "cancelled" | "failed";
}

/** What came of a push, or of a look at the pull request. */
export type ForgeNews = { pullRequest?: PullRequestFacts; warning?: string } & (
  | { result: "pushed" | "pending" }
  /** A rate limit or an outage. `until` is null if the forge named no time. */
  | { result: "unavailable"; until: number | null; detail: string }
  /** The branch has commits that have not been through the gates. */
  | { result: "behind" }
  /** `note` is for the agent, if the work is to go back to it. */
  | { result: "ended"; ending: TaskEnding; note?: string }
);

interface ChecksSeen {
  checks: Check[];
  /** The checks of the same commit at the look before. */
  before: Check[];
  waitedMs: number;
  /** How long checks have to appear. */
  graceMs: number;
  /** Whether there is a sign that the repository has checks, though this commit has none yet. */
  expected: boolean;
}

type ChecksVerdict = "pending" | "passed" | "none" | "failed" | "cancelled" | "overdue";

/** A forge never says that all checks have appeared. So green counts only after the grace time, and twice running. */
export function judgeChecks({ checks, before, waitedMs, graceMs, expected }: ChecksSeen): ChecksVerdict {
  const some = (state: Check["state"], among = checks) => among.some((check) => check.state === state);
  if (some("failed")) return some("pending") && waitedMs < GATHER_FAILURES_MS ? "pending" : "failed";
  if (some("pending")) return waitedMs < ALL_CHECKS_MS ? "pending" : "overdue";
  if (waitedMs < graceMs || before.length !== checks.length || some("pending", before)) return "pending";
  if (some("cancelled")) return "cancelled";
  if (checks.length === 0 && expected && waitedMs < FIRST_CHECK_MS) return "pending";
  return some("passed") ? "passed" : "none";
}

/** When to ask the forge again. The longer something has been waited for, the less often it is asked about. */
export function nextLook(now: number, since: number): number {
  return now + Math.round(Math.min(LONGEST_PAUSE_MS, Math.max(SHORTEST_PAUSE_MS, (now - since) / 2)));
}
