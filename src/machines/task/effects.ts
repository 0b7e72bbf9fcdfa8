// What a running task asks of the world, and what it is answered. actors/task has the real thing for each.

import type { Run } from "../../contract/run.ts";
import { ongoing, promised } from "../effect.ts";
import type { Trial } from "../gates/gate.ts";
import type { RunFacts } from "../worker/facts.ts";
import type { Findings, TaskInput } from "./model.ts";
import type { PullRequestStatus } from "./pull-request.ts";
import type { Ending, Interruption, TaskFacts, TrialResult, Work } from "./record.ts";

export interface Prepared extends Pick<TaskFacts, "workspace" | "live" | "session"> {
  /** The setup command, if the workspace needs it run. */
  setup: string | null;
  /** Set if another project has found the agent's login to be at its usage limit until then. */
  limitedUntil: number | null;
}

/** `ending` is set if the work cannot be judged as it is: it has conflicts, say. */
export interface Collected extends Pick<TaskFacts, "change" | "ending"> {
  work: Work;
  findings: Findings;
  /** Set if all the conflicts are in lock files: the command that writes those again. */
  relock?: string;
  pushed?: TaskFacts["pushed"];
}

export interface TrialInput extends TaskInput {
  trial: Trial;
}

/** Where a trial runs. `diff` is the task's change, for a reviewer. */
export interface TrialPlace {
  cwd: string;
  diff: string;
  /** The setup command, if it has to run there first. */
  setup: string | null;
}

export type TrialOutcome = Omit<TrialResult, "on">;

/** What a failed or stopped attempt left behind. */
export interface PostMortem extends Pick<TaskFacts, "feedback" | "session"> {
  savedRef: string | null;
  /** How long the attempt was stuck, if it was killed as wedged. */
  lostMs: number;
  /** Whether its agent failed before the model had said a word. */
  unanswered: boolean;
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

/** What is heard of an attempt that was offered to other hosts. */
export type LoanEvent =
  | { type: "loan.changed"; isHeld: boolean; runs: Run[] }
  /** No host had it, and now none will. */
  | { type: "loan.recalled"; runs: Run[] }
  /** Its files are in the task's workspace. `ending` is set if it gave none back, whatever its `run` says. */
  | { type: "loan.returned"; runs: Run[]; run: RunFacts | null; commit: string | null; ending: Ending | null };

/** `recall` takes it back if no host has it. `cancel` also ends it on a host that does. */
export type LoanOrder = { type: "recall" | "cancel" };

export const taskEffects = {
  /** Puts the workspace's files on the project's remote, and resolves to their commit. */
  pushWork: promised<TaskInput, string>(),
  loan: ongoing<TaskInput, LoanOrder>(),
  /** Makes the workspace, or finds it again, and finds out whether the agent can run live. */
  prepare: promised<TaskInput, Prepared>(),
  /** Notes what the setup hook left, and how the workspace is before the first attempt. */
  noteBefore: promised<TaskInput, NonNullable<TaskFacts["before"]>>(),
  collect: promised<TaskInput, Collected>(),
  /** It is asked again after the workspace's setup, and resolves to null if that failed. */
  openTrial: promised<TrialInput, TrialPlace | null>(),
  /** Resolves to null if the trial's process was never started. */
  closeTrial: promised<TrialInput, TrialOutcome | null>(),
  /** What is in the way of its landing. Null if nothing is. */
  findObstacle: promised<TaskInput, string | null>(),
  /** Pushes the branch, and finds or opens its pull request. */
  publish: promised<TaskInput, PullRequestStatus>(),
  /** Takes one look at the pull request's checks and reviews. */
  watch: promised<TaskInput, PullRequestStatus>(),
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
