// The contract between the machines, which decide, and the actors, which act.

import type { Lease, TaskFacts } from "./facts.ts";
import type { Job } from "./job.ts";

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
