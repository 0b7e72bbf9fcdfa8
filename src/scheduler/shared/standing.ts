// What the shared queue keeps of a task, and how the task reads from it.

import type { Run } from "../../contract/run.ts";
import type { Task } from "../../contract/task.ts";
import { CANCELLED_IN_QUEUE } from "../../store/queue.ts";
import { NOTHING_YET } from "../../store/waiting.ts";
import { isoTime } from "../../text/units.ts";
import { unpackIfAny } from "./packed.ts";

/** A job of the index, which no worker takes. It makes ids unique across lanes, and carries cancellations. */
export interface Listing {
  lane: string;
  /** The task as it stood when it last joined the queue or was cancelled. */
  task: Task;
  cancelledAt: string | null;
  /** The ids of the tasks that must succeed first. */
  after?: string[];
  /** How many runs it had when it was last retried by hand. Hosts of every release read this name. */
  forgiven: number;
}

/** A lane job's progress: the task as its holder last showed it. */
export interface Progress {
  task: Task;
  at: number;
}

/** A lane job's return value: the one accepted result, and the lease that gave it. */
export interface Result {
  task: Task;
  token: string;
}

type LaneJob = { progress: unknown; returnvalue: unknown } | undefined;

export const progressOf = (job: LaneJob) => unpackIfAny<Progress>(job?.progress);
export const resultOf = (job: LaneJob) => unpackIfAny<Result>(job?.returnvalue);

export function standing(listing: Listing, job: LaneJob, held: boolean): Task {
  const [result, progress] = [resultOf(job), progressOf(job)];
  // What an earlier release stored lacks the newer fields.
  if (result) return { ...NOTHING_YET, ...result.task };
  const task = {
    ...NOTHING_YET,
    ...(progress?.task ?? listing.task),
    endedAt: null,
    reason: null,
    cause: null,
    detail: null,
  };
  if (held) return { ...task, status: "running" };
  const end = (run: Run) => (run.outcome || !progress ? run : lapsed(run, progress.at));
  const waiting: Task = { ...task, status: "queued", runs: task.runs.map(end), steps: task.steps.map(end) };
  return listing.cancelledAt ? { ...waiting, ...CANCELLED_IN_QUEUE, endedAt: listing.cancelledAt } : waiting;
}

/** A run that was live when its lease lapsed has been ended by its guard. It is charged up to when it was last seen. */
function lapsed(run: Run, seenAt: number): Run {
  const ending = { state: "killed", outcome: "killed", reason: "lease-lost", endedAt: isoTime(seenAt) } as const;
  const detail = "its host stopped renewing its lease";
  return { ...run, ...ending, detail, activity: null, attention: null, tool: null, deadline: null };
}
