import type { TaskActor } from "../machines/driver/context.ts";
import { isShared } from "../machines/task/record.ts";
import type { OpenProject } from "./project.ts";

/** `drain` lets the running tasks end, `now` cancels them, and `leave` leaves them to the next daemon. */
export type StopMode = "drain" | "now" | "leave";

export function stopProject(project: OpenProject, mode: StopMode): void {
  const { driver, store } = project;
  if (mode === "now") for (const task of driver.getSnapshot().context.tasks) keepCancelled(project, task);
  driver.send(mode === "leave" ? { type: "leave" } : { type: "drain", now: mode === "now" });
  store.db.flush();
}

/**
 * Makes sure that no host takes a shared task up again, though its lease may lapse before its processes are gone. False
 * for a task of this host's own, and for one whose outcome is decided.
 */
export function keepCancelled({ queues }: OpenProject, task: TaskActor): boolean {
  const snapshot = task.getSnapshot();
  const open = snapshot.can({ type: "cancel", detail: "" }) || snapshot.hasTag("releasing");
  if (!open || !isShared(snapshot.context.lease)) return false;
  queues.cancellations.add(snapshot.context.lease);
  return true;
}
