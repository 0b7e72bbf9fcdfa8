// Why a task that has ended needs nobody any more.

import { existsSync } from "node:fs";
import type { Task } from "../contract/task.ts";
import { planText } from "../git/ticks.ts";
import type { PlanItem } from "../plan/item.ts";
import { stateOfItem, tickInText } from "../plan/plan.ts";
import type { Store } from "../store/store.ts";
import type { TaskRecord } from "../store/task-record.ts";

/** As far as the store can tell. A resumed loop gives a failed item to a new task, so a retry would do the work twice. */
export function settlementOf({ tasks }: Store, record: TaskRecord, item: PlanItem | null): Task["settled"] {
  if (record.endedAt === null) return null;
  if (record.facts?.ending?.dismissed) return { how: "dismissed", by: null };
  if (record.status === "succeeded" || record.loopId === null) return null;
  const by = item ? tasks.latestOfItem(item)?.record.id : tasks.laterPass(record);
  return by && by !== record.id ? { how: "taken-again", by } : null;
}

/** Also settles each failure whose item a person has taken out of the plan, or ticked. That takes a read of the plan. */
export async function withGoneItems(store: Store, tasks: Task[]): Promise<Task[]> {
  const plans = new Map<string, Promise<string>>();
  const isGone = async ({ id, target }: Task) => {
    const item = store.tasks.planItemOf(id);
    if (!item) return false;
    const branch = store.tasks.job(id)?.land === "merge" ? target : null;
    const key = `${branch} ${item.file}`;
    const reading = plans.get(key) ?? planText(item.file, branch);
    plans.set(key, reading);
    return reading
      .then(
        async (text) => (await stateOfItem(text, item)) === "gone" || (await tickInText(text, item, false)) !== text,
      )
      .catch(() => !existsSync(item.file));
  };
  const gone = new Set<Task>();
  for (const task of tasks) {
    const isOpen = task.item && task.endedAt && task.status !== "succeeded" && !task.settled;
    if (isOpen && (await isGone(task))) gone.add(task);
  }
  return tasks.map((task) => (gone.has(task) ? { ...task, settled: { how: "item-gone", by: null } } : task));
}
