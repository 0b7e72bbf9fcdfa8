import type { Task } from "../contract/task.ts";
import { NO_USAGE } from "../contract/usage.ts";
import { isoTime } from "../text/units.ts";
import type { QueuedTask } from "./queue.ts";

/** A task as it is shown before anything has happened to it. */
export function waitingTask({ id, title, agent, priority, createdAt }: Omit<QueuedTask, "request">): Task {
  return {
    id,
    status: "queued",
    title,
    agent,
    priority,
    createdAt: isoTime(createdAt),
    endedAt: null,
    reason: null,
    detail: null,
    branch: null,
    landed: false,
    savedRefs: [],
    usage: NO_USAGE,
    runs: [],
    steps: [],
  };
}
