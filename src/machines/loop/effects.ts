import type { Lease, TaskFacts } from "../iteration/facts.ts";
import type { Job } from "../iteration/job.ts";
import type { RunFacts } from "../worker/facts.ts";
import type { LoopFacts } from "./facts.ts";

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

export interface FeedInput {
  loop: LoopFacts;
  /** The run of the source command, whose output lists the tasks. */
  runId: string | null;
  /** Only find out whether there is more; queue nothing. */
  peek: boolean;
}

/** `queued`: there are new tasks. `waiting`: there are more, which cannot start yet. `dry`: there are none. */
export type Feed = "queued" | "waiting" | "dry";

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
