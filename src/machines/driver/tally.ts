// A loop's progress and spend. Neither is stored with the loop: both are worked out from its tasks.

import type { Usage } from "../../contract/run.ts";
import type { TaskStatus } from "../../contract/task.ts";
import { addUsage, NO_USAGE } from "../../contract/usage.ts";

/** What a task's record says of its part in a loop. */
export interface LoopTask {
  status: TaskStatus;
  endedAt: number | null;
  usage: Usage;
}

/** Every task that has begun in a loop, by its id. */
export type LoopTasks = ReadonlyMap<string, LoopTask>;

/** `failed` and `cancelled` count from the loop's last `resume`, which gave the earlier ones another try. */
export interface Tally extends Record<"succeeded" | "failed" | "cancelled", number> {
  usage: Usage;
}

/** The status asks for the tally far more often than a task changes it. */
const known = new WeakMap<LoopTasks, { since: number; tally: Tally }>();

export function tallyOf(tasks: LoopTasks, since: number): Tally {
  const earlier = known.get(tasks);
  if (earlier?.since === since) return earlier.tally;
  const tally: Tally = { usage: NO_USAGE, succeeded: 0, failed: 0, cancelled: 0 };
  for (const { status, endedAt, usage } of tasks.values()) {
    tally.usage = addUsage(tally.usage, usage);
    if (status === "succeeded") tally.succeeded++;
    if ((status === "failed" || status === "cancelled") && (endedAt ?? since) >= since) tally[status]++;
  }
  known.set(tasks, { since, tally });
  return tally;
}
