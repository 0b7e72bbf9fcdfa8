// What the iteration asks of the world, and what it is answered. project/effects has the real thing for each.

import type { CaughtUp, Change, Landing } from "../../workspace/model.ts";
import { promised } from "../effect.ts";
import type { Lease, TaskFacts } from "./facts.ts";
import type { Job } from "./job.ts";
import type { Message } from "./messages.ts";
import type { ForgeNews } from "./pull-request.ts";
import type { ReviewResult } from "./review.ts";

/** Every effect is given the whole task. */
export interface TaskInput {
  job: Job;
  facts: TaskFacts;
  lease: Lease;
  messages: Message[];
}

export interface Prepared extends Pick<TaskFacts, "workspace" | "live"> {
  /** Set if another project has found the agent's login to be at its usage limit until then. */
  limitedUntil: number | null;
}

/** What an attempt has changed. */
export interface Inspection {
  /** Null outside a git repository, and for a task whose changes nobody asks about. */
  change: Change | null;
  /** The commit that holds the work. Null for work in place. */
  commit: string | null;
  /** Null if unknown. */
  changed: boolean | null;
  /** The changed files that the verify command runs, or is configured by. */
  checkFiles: string[];
  /** Whether the agent was refused a call for lack of permission. */
  denied: boolean;
}

export interface AfterCheck {
  /** Whether another task's check ran at the same time. */
  overlapped: boolean;
}

/** A failure that waiting can mend. */
export interface Interruption {
  cause: "limit" | "outage" | "login";
  /** The reset time, if the agent gave one. */
  until: number | null;
  /** Replaces the cause's usual wait before the first trial. */
  firstWaitMs?: number;
}

/** What a failed or stopped attempt left behind. */
export interface PostMortem extends Pick<TaskFacts, "note" | "session"> {
  savedRef: string | null;
  /** How long the attempt was stuck, if it was killed as wedged. */
  lostMs: number;
  interruption: Interruption | null;
  takenOver: boolean;
}

export interface Closing {
  /** Whether the task changed any file. Null if unknown. */
  changed: boolean | null;
  /** Whether the final message held the loop's `until` marker. */
  markerSeen: boolean;
  /** The facts that tidying up has changed. */
  facts: Partial<TaskFacts>;
}

export type Renewal = { result: "renewed" | "cancelled"; renewedAt: number } | { result: "refused" };

export const iterationEffects = {
  /** Makes the workspace, or finds it again, and finds out whether the agent can run live. */
  prepare: promised<TaskInput, Prepared>(),
  /** Notes what the setup hook left, and how the workspace is before the first attempt. */
  noteBefore: promised<TaskInput, NonNullable<TaskFacts["before"]>>(),
  /** Commits the work in a worktree, and lists what has changed. */
  inspect: promised<TaskInput, Inspection>(),
  /** Merges the target into the task's branch, if it has moved. */
  catchUp: promised<TaskInput, CaughtUp>(),
  /** Removes what the check left in a worktree. */
  afterCheck: promised<TaskInput, AfterCheck>(),
  /** Resolves to the directory of a checkout that lacks the task's change. */
  openBaseline: promised<TaskInput, string>(),
  closeBaseline: promised<TaskInput>(),
  /** Makes the copy in which the reviewer works, and its prompt. */
  openReview: promised<TaskInput, { cwd: string; prompt: string }>(),
  closeReview: promised<TaskInput, ReviewResult>(),
  merge: promised<TaskInput, Landing>(),
  /** Pushes the branch, and finds or opens its pull request. */
  publish: promised<TaskInput, ForgeNews>(),
  /** Takes one look at the pull request's checks and reviews. */
  watch: promised<TaskInput, ForgeNews>(),
  postMortem: promised<TaskInput, PostMortem>(),
  /** Resolves once the person who took the task over has left. */
  takeover: promised<TaskInput>(),
  close: promised<TaskInput, Closing>(),
  /** Gives the queue the task's result. */
  settle: promised<TaskInput>(),
  /** Hands the task back to its queue, unfinished. */
  release: promised<TaskInput>(),
  renew: promised<TaskInput, Renewal>(),
};
