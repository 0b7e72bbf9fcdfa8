import type { Task } from "../contract/task.ts";
import { NO_USAGE } from "../contract/usage.ts";
import { isoTime } from "../text/units.ts";
import type { QueuedTask } from "./queue.ts";

/** What a task shows of its work before any has been done. */
export const NOTHING_YET = {
  endedAt: null,
  reason: null,
  cause: null,
  detail: null,
  settled: null,
  actions: [],
  verdicts: [],
  item: null,
  notices: [],
  commits: [],
  undoneBy: null,
  summary: null,
  report: { status: null, notes: [], next: [] },
  warnings: [],
  messages: [],
  waitingFor: null,
  branch: null,
  target: null,
  worktree: null,
  landed: false,
  commit: null,
  pullRequest: null,
  changes: null,
  workFinished: false,
  savedRefs: [],
  usage: NO_USAGE,
  runs: [],
  steps: [],
} satisfies Partial<Task>;

/** A task as it is shown while it waits for its first claim. */
export function waitingTask({ id, title, agent, priority, createdAt }: Omit<QueuedTask, "request" | "lanes">): Task {
  return { id, status: "queued", title, agent, priority, createdAt: isoTime(createdAt), ...NOTHING_YET };
}
