// The contract between the machines, which decide, and the actors, which act.

import type { AgentEvent } from "./agent-event.ts";
import type { Job, PaneChoice, Profile } from "./job.ts";
import type { RunState, Visibility } from "./run.ts";
import type { Cursor, RunFacts, RunProcess } from "./run-facts.ts";
import type { Claim, ClaimFilter, Lease, LoopFacts, TaskFacts } from "./task-facts.ts";

export interface Time {
  /** Monotonic milliseconds. It stands still while the daemon does. */
  now(): number;
  /** Milliseconds since the epoch. */
  epoch(): number;
}

/** An `after` transition that has yet to fire: its event's type, and when it will, in epoch milliseconds. */
export interface PendingTimer {
  type: string;
  at: number;
  delay: number;
}

/** What to start, and with what on stdin. */
export interface Launch {
  program: { shell: string } | { profile: Profile; resume?: string };
  stdin: string;
  /** The task or loop whose environment it gets. */
  owner: string;
  env: Record<string, string>;
  pane: PaneChoice | null;
  leaseMs: number | null;
}

export interface RunInput {
  run: RunFacts;
  launch: Launch;
  /** Whether an earlier daemon had begun the run. */
  adopted: boolean;
}

/** One read of a run's output. `replayed` marks output that an earlier daemon had already seen. */
export interface Reading {
  events: AgentEvent[];
  bytes: number;
  cursor: Cursor;
  ms: number;
  at: number;
  replayed: boolean;
}

export type ProcessEvent =
  | { type: "spawned"; process: RunProcess }
  | { type: "unspawnable"; detail: string; exitCode: number | null }
  | { type: "output"; reading: Reading }
  | { type: "exit" };

/** If its command has not been started yet, it is not. Either way, `spawned` or `exit` follows. */
export interface ProcessOrder {
  type: "withhold";
}

export interface PaneEvent {
  type: "pane";
  visibility: Visibility;
  cause: string | null;
}

export interface PaneUpdate {
  type: "update";
  state: RunState;
  blocked: boolean;
}

/** What a run leaves on disk once its processes are gone. */
export interface Remains {
  /** Null if no status was recorded. */
  exitCode: number | null;
  /** When the status was recorded. */
  exitedAt: number | null;
  /** Set if the run's guard ended it, in the daemon's stead. */
  guarded: "wall" | "lease-lost" | null;
  warnings: string[];
}

export interface ClaimInput {
  filter: ClaimFilter;
  most: number;
  loop: LoopFacts | null;
}

export interface Claimed {
  claims: Claim[];
  /** Whether another claim could find more. */
  more: boolean;
  /** The tasks that are still queued. */
  backlog: number;
}

export interface TaskInput {
  job: Job;
  facts: TaskFacts;
  lease: Lease;
}

/** What a failed attempt left behind. */
export interface Review {
  savedRef: string | null;
  /** For the next attempt's prompt. */
  note: string | null;
  /** Set if the agent is at a rate or usage limit. `until` is null if it named no time. */
  limit: { until: number | null } | null;
  /** Whether the agent's session can be continued. */
  session: TaskFacts["session"];
  /** Whether a person has taken the task over. */
  held: boolean;
}

/** `behind` means that the target moved, so the work must be verified on top of it. */
export type Landing = { result: "landed" | "behind" } | { result: "conflict" | "dirty"; detail: string };

export interface Closing {
  /** Null if unknown. */
  changed: boolean | null;
  markerSeen: boolean;
}

export type Renewal = { result: "renewed" | "cancelled"; renewedAt: number } | { result: "refused" };

export interface FeedInput {
  loop: LoopFacts;
  /** The run of the source command, whose output lists the tasks. */
  runId: string | null;
  /** Only find out whether there is more; queue nothing. */
  peek: boolean;
}

/** `queued`: there are new tasks. `waiting`: there are more, which cannot start yet. `dry`: there are none. */
export type Feed = "queued" | "waiting" | "dry";
