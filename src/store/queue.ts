import { LIMITS } from "../contract/limits.ts";
import { Refusal } from "../contract/refusal.ts";
import type { Task } from "../contract/task.ts";
import type { ClaimFilter } from "../machines/driver/effects.ts";
import type { Renewal } from "../machines/task/effects.ts";
import type { StoredRequest } from "../machines/task/job.ts";
import type { Lease } from "../machines/task/record.ts";
import type { Defaults } from "../settings/resolve.ts";

export interface Grant {
  task: QueuedTask;
  lease: Lease;
}

/**
 * A queue hands out leases, and decides nothing else: when to claim, and whether to retry, is the loop driver's part.
 * A task has one holder at a time and one accepted result.
 */
export interface Queue {
  /** Resolves once the task is stored. False if there is a task of that id already. */
  add(task: QueuedTask): Promise<boolean>;
  claim(filter: ClaimFilter): Promise<Grant | null>;
  /** `progress` is what others are shown of the task meanwhile. */
  renew(lease: Lease, progress: Task): Promise<Renewal>;
  /** False if the lease is no longer the task's, and the result is refused. */
  settle(lease: Lease, result: Task): Promise<boolean>;
  /** Hands the task back unfinished. */
  release(lease: Lease, progress: Task): Promise<void>;
  /** Ends a task that waits. Returns false for any other. */
  cancel(id: string): Promise<boolean>;
  get(id: string): Promise<Task | undefined>;
}

export const CANCELLED_IN_QUEUE = {
  status: "cancelled",
  reason: "cancelled",
  detail: "cancelled while it waited",
} as const;

export function queueFull(): Refusal {
  const limit = LIMITS.queuedTasks.toLocaleString("en-US");
  return new Refusal(429, `The queue holds its limit of ${limit} tasks. Wait for some to finish, or cancel some.`);
}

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
  /** The layers of settings under the request, as they were when it was given. A task of a shared queue has none. */
  defaults?: Defaults;
}
