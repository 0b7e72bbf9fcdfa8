import { waitFor } from "xstate";
import { Refusal } from "../contract/refusal.ts";
import { actorOf } from "../machines/driver/context.ts";
import type { OpenProject } from "../project/project.ts";
import { keepCancelled } from "../project/stop.ts";
import { type Command, refuseIfTakenOver, tellDriver } from "./command.ts";

/** How long a cancel waits for a task that is already on its way out. */
const ENDING_MS = 3000;

export const cancel: Command<"cancel"> = async (project, { params: { id } }) => {
  await refuseIfTakenOver(project, id, "A person's session is not ours to end. Leave that session");
  await cancelTask(project, id, "it was cancelled");
  return project.queues.get(id);
};

/** Cancels a task, whether it runs or waits. One that has ended, or is just ending, is left as it is. */
export async function cancelTask(project: OpenProject, id: string, detail: string) {
  const { store, queues, driver, environments } = project;
  const { title } = await queues.get(id);
  const actor = actorOf(driver.getSnapshot().context, id);
  const event = { type: "cancel", detail } as const;

  if (actor && (keepCancelled(project, actor) || actor.getSnapshot().can(event))) {
    actor.send(event);
    // The kill goes ahead even if the disk cannot take the order.
    store.db.flush();
    return;
  }
  // It is on its way to its end, or back to the queue, where it can be cancelled.
  if (actor) {
    await waitFor(actor, (task) => !task.hasTag("running"), { timeout: ENDING_MS }).catch(() => {
      throw new Refusal(409, `Task ${id} is already ending, and can no longer be cancelled.`, "id");
    });
  }
  const queue = queues.of(store.tasks.get(id));
  if (!(await queue.cancel(id))) return;
  if (queue !== queues.local) store.journal.append({ event: "task", taskId: id, status: "cancelled", title });
  environments.forget(id);
  tellDriver(project, id);
}
