import { waitFor } from "xstate";
import { Refusal } from "../contract/refusal.ts";
import { type IterationActor, iterationOf } from "../machines/driver/context.ts";
import { isShared } from "../machines/task/facts.ts";
import type { OpenProject } from "../project/open.ts";

/** How long a cancel waits for a task that is already on its way out. */
const ENDING_MS = 3000;

/** Cancels a task, whether it runs or waits. One that has ended, or is just ending, is left as it is. */
export async function cancelTask(project: OpenProject, id: string, detail: string) {
  const { store, queues, driver, environments } = project;
  const { title } = await queues.get(id);
  const record = store.tasks.get(id);
  const iteration = iterationOf(driver.getSnapshot().context, id);
  const event = { type: "cancel", detail } as const;

  if (iteration && (keepCancelled(project, iteration) || iteration.getSnapshot().can(event))) {
    iteration.send(event);
    // The kill goes ahead even if the disk cannot take the order.
    store.db.flush();
    return;
  }
  // It is on its way to its end, or back to the queue, where it can be cancelled.
  if (iteration) {
    await waitFor(iteration, ({ status }) => status !== "active", { timeout: ENDING_MS }).catch(() => {
      throw new Refusal(409, `Task ${id} is already ending, and can no longer be cancelled.`, "id");
    });
  }
  if (await queues.of(store.tasks.get(id)).cancel(id)) {
    store.journal.append({ event: "task", taskId: id, status: "cancelled", title });
    environments.forget(id);
    driver.send({ type: "withdrawn", taskId: id, ofLoop: record?.facts?.waiting ? record.loopId : null });
  }
}

/**
 * Makes sure that no host takes a shared task up again, though its lease may lapse before its processes are gone. False
 * for a task of this host's own, and for one whose outcome is decided.
 */
export function keepCancelled({ queues }: OpenProject, iteration: IterationActor): boolean {
  const snapshot = iteration.getSnapshot();
  const open = snapshot.can({ type: "cancel", detail: "" }) || snapshot.matches({ claimed: { work: "releasing" } });
  if (!open || !isShared(snapshot.context.lease)) return false;
  queues.cancellations.add(snapshot.context.lease);
  return true;
}
