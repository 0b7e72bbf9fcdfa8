import type { Run, Usage } from "../../contract/run.ts";
import type { TaskReason, TaskStatus } from "../../contract/task.ts";
import type { Stop } from "../worker/effects.ts";
import type { Workspace } from "./workspace.ts";

/** The right to work on a task. `token` and `lane` identify it to the queue that granted it. */
export interface Lease {
  taskId: string;
  lane: string;
  token: string;
  /** Null for a lease that never expires. */
  durationMs: number | null;
  /** When the last acknowledged renewal was sent. */
  renewedAt: number;
  /** The task's runs under earlier leases, on any host. */
  earlier: Run[];
  /** How many of those came before a retry by hand, and so spend none of the task's allowance. */
  forgiven?: number;
}

/** The states of the iteration machine that a restarted daemon can go on from. */
export type Step =
  "preflight" | "setup" | "task" | "verify" | "land" | "reverify" | "review" | "backoff" | "held" | "hook" | "closing";

export interface TaskEnding {
  status: Exclude<TaskStatus, "queued" | "running">;
  reason: TaskReason | null;
  detail: string | null;
}

/** What is known of a task that has been claimed at least once. */
export interface TaskFacts {
  iteration: number;
  step: Step;
  attempt: number;
  retriesUsed: number;
  agent: string;
  workspace: Workspace | null;
  setUp: boolean;
  /** The worker of this step, or of the step under review. */
  runId: string | null;
  attemptRunId: string | null;
  spent: { ms: number; usage: Usage };
  session: { agent: string; id: string; usage: Usage } | null;
  /** Told to the next attempt. */
  note: string | null;
  retryAt: number;
  /** The workspace's fingerprint before the first attempt. */
  before: string | null;
  /** An order to stop that has yet to be carried out. */
  stop: Stop | null;
  /** How the task ends, unless it is tried again. */
  ending: TaskEnding | null;
  landed: boolean;
  savedRefs: string[];
}
