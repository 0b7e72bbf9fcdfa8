// Dependencies on a shared queue. BullMQ's own flows allow a job only one dependant, so `after` is checked at each claim.

import type { Task } from "../../contract/task.ts";
import type { Unmet } from "../../store/dependencies.ts";
import type { QueuedTask } from "../../store/queue.ts";
import type { Dependency } from "../../workspace/model.ts";

type Find = (id: string) => Promise<Task | undefined>;

export async function lookUp(after: string[] | undefined, find: Find) {
  const found = await Promise.all([...new Set(after)].map(async (id) => ({ id, task: await find(id) })));
  const unmet: Unmet[] = [];
  const met: Dependency[] = [];
  for (const { id, task } of found) {
    if (task?.status !== "succeeded") unmet.push({ id, status: task?.status ?? null });
    else {
      const { title, summary, branch, target, landed, commit, changes } = task;
      met.push({ id, title, summary, branch, target, landed, commit, changes });
    }
  }
  return { unmet, met };
}

/** The titles of those `waiting` that come after a task which has ended without success, however indirectly. */
export async function heldBackAmong(waiting: QueuedTask[], find: Find): Promise<string[]> {
  const ids = new Set(waiting.map(({ id }) => id));
  const outside = waiting.flatMap(({ request }) => request.after ?? []).filter((id) => !ids.has(id));
  const { unmet } = await lookUp(outside, find);
  const stuck = new Set(unmet.flatMap(({ id, status }) => (status === "queued" || status === "running" ? [] : id)));
  for (const earlier of stuck)
    for (const { id, request } of waiting) if (request.after?.includes(earlier)) stuck.add(id);
  return waiting.filter(({ id }) => stuck.has(id)).map(({ title }) => title);
}
