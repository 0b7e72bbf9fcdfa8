// What a pull request's checks mean for its task.

import type { Notice } from "../../contract/notice.ts";
import type { Check, PullRequest } from "../../forge/model.ts";
import type { Ending } from "./record.ts";

const SECOND = 1000;
const MINUTE = 60 * SECOND;

const SHORTEST_PAUSE_MS = 2 * SECOND;
const LONGEST_PAUSE_MS = 2 * MINUTE;
/** How long after a push a failure waits for the other checks, so that one attempt can mend them all. */
const GATHER_FAILURES_MS = 10 * MINUTE;
/** How long after a push the first check is waited for, in a repository that is known to have some. */
const FIRST_CHECK_MS = 10 * MINUTE;
const ALL_CHECKS_MS = 24 * 60 * MINUTE;

/** What came of a push, or of a look at the pull request. */
export type PullRequestStatus = { pullRequest?: PullRequest; notice?: Notice } & (
  | { result: "pushed" | "pending" }
  /** A rate limit or an outage. `until` is null if the forge named no time. */
  | { result: "unavailable"; until: number | null; detail: string }
  /** The branch has commits that have not been through the gates. */
  | { result: "behind" }
  /** `feedback` is for the agent, if the work is to go back to it. */
  | { result: "ended"; ending: Ending; feedback?: string }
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
