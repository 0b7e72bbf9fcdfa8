// What a pull request's checks mean for its task.

import type { Notice } from "../../contract/notice.ts";
import type { Check, PullRequest } from "../../forge/model.ts";
import { oneLine } from "../../text/text.ts";
import type { Ending } from "./record.ts";

const SECOND = 1000;
const MINUTE = 60 * SECOND;

const SHORTEST_PAUSE_MS = 2 * SECOND;
const LONGEST_PAUSE_MS = 2 * MINUTE;
/** How long after a push a failure waits for the other checks, so that one attempt can mend them all. */
const GATHER_FAILURES_MS = 10 * MINUTE;
/** How long after a push a check is waited for that is likely to come, but not required. */
const LATE_CHECK_MS = 10 * MINUTE;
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
  /** Whether the forge has found that the pull request has no conflicts. */
  mergeable: boolean;
}

/** The names of checks that have not appeared: those that the forge requires, and those that are only likely. */
export interface MissingChecks {
  required: string[];
  likely: string[];
}

/** `detail` reads on from the pull request's URL. A pending one has it only if a person has to act. */
export type ChecksVerdict =
  | { result: "passed" | "none" }
  | { result: "failed" }
  | { result: "pending"; detail?: string }
  /** Nothing that an agent could do would help. */
  | { result: "stuck"; detail: string };

/**
 * A forge never says that all checks have appeared. So green counts only after the grace time, twice running, and with no
 * check missing. It takes several requests to find the missing ones, so the caller asks for them only once all else is green.
 */
export function judgeChecks(seen: ChecksSeen, missing: MissingChecks = { required: [], likely: [] }): ChecksVerdict {
  const { checks, before, waitedMs, graceMs, mergeable } = seen;
  const named = (state: Check["state"], among = checks) => oneLine(namesOf(among, state).join(", "));
  const waitFor = (what: string, needsPerson = false): ChecksVerdict =>
    waitedMs < ALL_CHECKS_MS
      ? { result: "pending", detail: needsPerson ? `waits for ${what}` : undefined }
      : { result: "stuck", detail: `has waited a day for ${what}` };

  if (named("failed"))
    return named("pending") && waitedMs < GATHER_FAILURES_MS ? { result: "pending" } : { result: "failed" };
  if (named("unapproved")) return waitFor(`a maintainer to approve ${named("unapproved")}`, true);
  if (named("action-required"))
    return { result: "stuck", detail: `needs a person, says ${named("action-required")}. See to that, then retry` };
  if (named("pending")) return waitFor(named("pending"));
  const hasSettled = before.length === checks.length && !named("pending", before) && !named("unapproved", before);
  if (waitedMs < graceMs || !hasSettled) return { result: "pending" };
  if (named("cancelled"))
    return { result: "stuck", detail: `had ${named("cancelled")} cancelled. Run it again, then retry` };
  if (!mergeable) return waitFor("the forge to say that it has no conflicts");
  if (missing.required.length > 0)
    return waitFor(`${oneLine(missing.required.join(", "))}, which is required and has not reported`, isLate(waitedMs));
  if (missing.likely.length > 0 && !isLate(waitedMs)) return { result: "pending" };
  return { result: named("passed") ? "passed" : "none" };
}

function isLate(waitedMs: number): boolean {
  return waitedMs >= LATE_CHECK_MS;
}

export function namesOf(checks: Check[], state: Check["state"]): string[] {
  return [...new Set(checks.flatMap((check) => (check.state === state ? check.name : [])))];
}

/** When to ask the forge again. The longer something has been waited for, the less often it is asked about. */
export function nextLook(now: number, since: number): number {
  return now + Math.round(Math.min(LONGEST_PAUSE_MS, Math.max(SHORTEST_PAUSE_MS, (now - since) / 2)));
}
