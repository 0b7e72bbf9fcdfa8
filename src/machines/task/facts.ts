import type { Run, Usage } from "../../contract/run.ts";
import type { Changes, TaskReason, TaskStatus } from "../../contract/task.ts";
import { addUsage, NO_USAGE } from "../../contract/usage.ts";
import type { Change, Workspace } from "../../workspace/model.ts";
import type { Stop } from "../worker/effects.ts";
import type { PullRequestFacts } from "./pull-request.ts";

/** The right to work on a task. `token` and `lane` identify it to the queue that granted it. */
export interface Lease {
  taskId: string;
  /** The agent under whose name the task was queued. */
  lane: string;
  token: string;
  /** Null for a lease that never expires. */
  durationMs: number | null;
  /** When the last acknowledged renewal was sent. */
  renewedAt: number;
  /** The task's attempts under earlier leases, on any host. */
  earlier: Run[];
  /** How many of those came before an `unwedge retry`, and so count against none of the task's budgets. */
  runsBeforeRetry?: number;
}

export interface TaskEnding {
  status: Exclude<TaskStatus, "queued" | "running">;
  reason: TaskReason | null;
  detail: string | null;
  /** Set if no further attempt is to be made, whatever the reason would otherwise allow. */
  final?: boolean;
  /** Set if the check fails without the task's change too: it is `red`, or it `cannot-run` at all. */
  baseline?: "red" | "cannot-run";
}

/** The failures that are tried again without using up one of the task's `retries`. */
export type FreeRetry = "limit" | "outage" | "login" | "no-change" | "no-verdict";

/** What finished work may have to pass, in this order. */
export type Gate = "verify" | "review" | "approval";

/** A task that waits is back in its queue, and holds no slot, process or actor. */
export interface Waiting {
  for: "approval" | "checks";
  /** When it is next claimed, in epoch milliseconds. Null means once a person has acted. */
  until: number | null;
  /** The id of the state from which it then goes on. */
  resume: string;
}

/** What is known of a task that has been claimed at least once. */
export interface TaskFacts {
  /** The number that the task has in the heartbeat and in `UNWEDGE_ITERATION`. */
  iteration: number;
  attempt: number;
  retriesUsed: number;
  freeRetries: Partial<Record<FreeRetry, number>>;
  retryAt: number;
  /** Whether it had ended once, and was queued again. */
  requeued: boolean;
  /** Whether it had succeeded then. If so, it need not change anything more. */
  succeededBefore: boolean;
  agent: string;
  /** Whether the latest attempt runs as a live session. */
  live: boolean;
  session: { agent: string; id: string; usage: Usage } | null;
  /** Of all attempts so far. */
  spent: { ms: number; usage: Usage };
  /** Added to the next attempt's prompt, to say what went wrong. */
  note: string | null;

  workspace: Workspace | null;
  /** Whether the `setup` hook has passed. */
  setUp: boolean;
  /** The workspace before the first attempt: a fingerprint, and for work in place in a repository, a git tree. */
  before: { fingerprint: string | null; tree: string | null } | null;
  /** Whether the latest attempt's work is on the worktree's branch. */
  committed: boolean;
  /** Whether the workspace holds finished work, so that a retry starts at the gates and runs no agent. */
  finished: boolean;
  /** Whether its work in place was taken out of the checkout when it failed. */
  setAside?: boolean;

  /** The latest run of any role. */
  runId: string | null;
  attemptRunId: string | null;
  /** Whether the latest attempt's `run-ended` row is still to be written, since its check may overrule it. */
  awaitsVerdict: boolean;
  /** The latest run of the verify command. */
  check: { runId: string; exitCode: number | null } | null;

  /** The gates that the work has passed, and the commit for which they count. */
  passed: Gate[];
  gatedCommit: string | null;
  /** The git trees between which the change lay when it was last inspected. */
  work: Pick<Change, "from" | "to"> | null;
  waiting: Waiting | null;
  /** The throwaway checkout in which a reviewer runs, or the check without the task's change. */
  scratchCwd: string | null;

  /** An order to stop that has yet to be carried out. */
  stop: Stop | null;
  /** How the task ends, unless a later step or attempt changes that. */
  ending: TaskEnding | null;
  summary: string | null;
  changes: Changes | null;
  /** What the latest inspection of the change found to warn of. */
  changeWarnings: string[];
  warnings: string[];
  /** The hook that failed after the task's outcome was decided. */
  failedHook: string | null;
  landed: boolean;
  commit: string | null;
  savedRefs: string[];
  pullRequest: PullRequestFacts | null;
  /** When the forge stopped answering, for as long as that lasts. */
  forgeDownSince: number | null;
}

/** The facts as they are stored. `step` is the id of the state from which a restarted daemon goes on. */
export interface SavedTask extends TaskFacts {
  step: string;
}

export function newTask(agent: string, lease: Pick<Lease, "earlier" | "runsBeforeRetry">): SavedTask {
  const charged = lease.earlier.slice(lease.runsBeforeRetry);
  const durations = charged.map(({ startedAt, endedAt }) => Date.parse(endedAt ?? startedAt) - Date.parse(startedAt));
  return {
    ...UNTRIED,
    iteration: 0,
    attempt: lease.earlier.at(-1)?.attempt ?? 0,
    requeued: false,
    succeededBefore: false,
    live: false,
    agent,
    session: null,
    spent: {
      ms: durations.reduce((sum, ms) => sum + ms, 0),
      usage: charged.map((run) => run.usage).reduce(addUsage, NO_USAGE),
    },
    note: null,
    workspace: null,
    before: null,
    committed: false,
    finished: false,
    attemptRunId: null,
    awaitsVerdict: false,
    summary: null,
    changes: null,
    passed: [],
    gatedCommit: null,
    work: null,
    changeWarnings: [],
    savedRefs: [],
    pullRequest: null,
  };
}

/** A task that is queued again gets new budgets and retries. Its workspace, session and note carry over. */
export function requeuedTask(facts: SavedTask): SavedTask {
  const succeededBefore = facts.succeededBefore || facts.ending?.status === "succeeded";
  // The check costs no money, and what it needs may have been mended since.
  const passed = facts.passed.filter((gate) => gate !== "verify");
  // What has changed in the checkout since the task succeeded there is not its work.
  const before = facts.ending?.status === "succeeded" && !facts.workspace?.worktree ? null : facts.before;
  return { ...facts, ...UNTRIED, passed, before, requeued: true, succeededBefore, spent: { ms: 0, usage: NO_USAGE } };
}

const UNTRIED = {
  step: "preflight",
  retriesUsed: 0,
  freeRetries: {},
  retryAt: 0,
  setUp: false,
  setAside: false,
  runId: null,
  check: null,
  scratchCwd: null,
  waiting: null,
  stop: null,
  ending: null,
  warnings: [],
  failedHook: null,
  landed: false,
  commit: null,
  forgeDownSince: null,
} satisfies Partial<SavedTask>;

/** Whether the lease is from a queue that several hosts share. */
export function isShared(lease: Lease | null): boolean {
  return lease !== null && lease.durationMs !== null;
}
