import { setTimeout } from "node:timers/promises";
import { keepCancelled } from "../commands/cancel-task.ts";
import type { IterationActor } from "../machines/driver/context.ts";
import { stopDriver } from "./driver.ts";
import type { OpenProject } from "./open.ts";

const LOOK_MS = 250;

/** Cancels every running task, and stops the driver. A result that cannot be saved now is left to the next daemon. */
export function stopNow(project: OpenProject): void {
  const { driver, store } = project;
  for (const iteration of driver.getSnapshot().context.iterations) keepCancelled(project, iteration);
  stopDriver(driver, "now");
  store.db.flush();
  void leaveIfHeldUp(project);
}

async function leaveIfHeldUp(project: OpenProject): Promise<void> {
  const { driver, health } = project;
  while (driver.getSnapshot().status === "active") {
    await setTimeout(LOOK_MS);
    const { iterations } = driver.getSnapshot().context;
    if (iterations.length === 0 || !iterations.every((iteration) => isHeldUp(project, iteration))) continue;
    health.warn("Some results cannot be saved now, and are left to the next daemon.");
    stopDriver(driver, "leave");
  }
}

function isHeldUp({ queues, store }: OpenProject, iteration: IterationActor): boolean {
  const isIn = (closing: "settling" | "unsaved") => iteration.getSnapshot().matches({ claimed: { work: { closing } } });
  return isIn("unsaved") || (isIn("settling") && Boolean(queues.fleet?.outage ?? store.db.failure));
}
