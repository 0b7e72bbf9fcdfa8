import type { Job, PlanItem } from "./job.ts";
import type { LoopRequest, Stopped } from "./loop.ts";
import type { Run, Usage } from "./run.ts";
import type { RunFacts } from "./run-facts.ts";
import type { TaskReason, TaskStatus, Work } from "./task.ts";

/** A task as it waits in a queue. The caller's environment is kept apart from it. */
export interface QueuedTask {
  id: string;
  title: string;
  agent: string;
  /** The agents that could run it. */
  lanes: [string, ...string[]];
  priority: number;
  createdAt: number;
  loopId: string | null;
  request: StoredRequest;
}

export interface StoredRequest extends Work {
  now?: boolean;
  cwd?: string;
  /** Whether the caller was inside tmux or herdr. */
  inMultiplexer?: boolean;
  planItem?: PlanItem;
  /** In a shared queue only: the variables that the request named itself. */
  env?: Record<string, string>;
}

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

export interface Workspace {
  cwd: string;
  worktree: { path: string; repo: string; branch: string; target: string | null } | null;
}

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

export interface Stop {
  reason: "cancelled" | "lease-lost" | "cost" | "internal";
  detail: string;
}

/** A task handed to the loop driver. After a restart it comes with its facts, and with its worker's if one was live. */
export interface Claim {
  job: Job;
  lease: Lease;
  facts: TaskFacts | null;
  run: RunFacts | null;
}

/** Which queued tasks may be claimed now. */
export interface ClaimFilter {
  /** A task is passed over if all its lanes are here. */
  closedLanes: string[];
  /** The loop whose tasks may run. */
  loopId: string | null;
  /** Tasks that have had no attempt yet are passed over: those of the loop, or all. */
  holdNew: "none" | "loop" | "all";
}

export type Source =
  | { kind: "queue" }
  | { kind: "repeat"; file?: string }
  | { kind: "plan"; file: string }
  | { kind: "command"; command: string };

/** Null is off. */
export interface StopRules {
  iterations: number | null;
  timeMs: number | null;
  costUsd: number | null;
  failures: number | null;
  idle: number | null;
}

/** What is known of a loop. */
export interface LoopFacts {
  id: string;
  request: Omit<LoopRequest, "caller"> & Pick<StoredRequest, "cwd" | "inMultiplexer">;
  source: Source;
  rules: StopRules;
  concurrency: number | null;
  startedAt: number;
  elapsedMs: number;
  iterations: number;
  usage: Usage;
  /** The counters as they stood at the last `resume`, from which the stop rules count. */
  resumed: { iterations: number; elapsedMs: number; costUsd: number; times: number };
  failuresInRow: number;
  idleInRow: number;
  failed: number;
  /** Tasks that have begun and not ended, parked ones too. */
  open: string[];
  note: string | null;
  stop: { stopped: Stopped; detail: string } | null;
  ended: boolean;
}

/** An agent at a usage limit. Once `until` has passed, one task (`trial`) finds out whether it is over. */
export interface Park {
  until: number;
  strikes: number;
  trial: string | null;
}

/** What the loop driver keeps over a restart. */
export interface DriverFacts {
  iteration: number;
  paused: boolean;
  parks: Record<string, Park>;
  loop: LoopFacts | null;
}
