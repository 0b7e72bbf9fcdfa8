// What the driver asks of the queue and of a loop's source, and what it is answered.

import type { Job } from "../task/job.ts";
import type { Message } from "../task/messages.ts";
import type { Lease, SavedTask } from "../task/record.ts";
import type { RunFacts } from "../worker/facts.ts";
import type { Loop, LoopFacts, Outlook } from "./facts.ts";

/** A task handed to the driver. One that has run before comes with its facts, and with its run if that is still live. */
export interface Claim {
  job: Job;
  lease: Lease;
  facts: SavedTask | null;
  messages: Message[];
  run: RunFacts | null;
}

/** Which queued tasks may be claimed now. */
export interface ClaimFilter {
  /** The parked agents. A task is passed over if all its agents are here. */
  closedLanes: string[];
  /** The loop whose tasks may run. */
  loopId: string | null;
  /** Which tasks that have had no attempt yet are passed over: none, the loop's, or all. */
  holdNew: "none" | "loop" | "all";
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
  /** How many tasks are still queued. */
  backlog: number;
  /** When the first task that waits until a set time is due. */
  nextDueAt: number | null;
}

export interface FeedInput {
  loop: Loop;
  /** The run of the source command, whose output lists the tasks. */
  runId: string | null;
  /** Only find out whether there is more; queue nothing. */
  peek: boolean;
}

/** The work that a loop cannot get on with by itself. */
export interface Leftovers {
  /** The plan's items whose tasks succeeded, but whose ticks have since been undone. */
  unticked: string[];
  /** The titles of the tasks that come after one which has not succeeded. */
  heldBack: string[];
  /** How many tasks wait for a person's approval. */
  awaitingApproval: number;
}

export interface Feed extends Leftovers, Outlook {
  /** `queued`: there are new tasks. `waiting`: there are more, which cannot start yet. `dry`: there are none. */
  result: "queued" | "waiting" | "dry";
  /** The ids of the loop's open tasks that the store has as ended, or as waiting for a person. One may have ended while the loop was halted. */
  ended: string[];
  /** The ids that the source listed, but that belong to tasks from before this loop. */
  skipped: string[];
}
