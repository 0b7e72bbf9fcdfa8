// Ends one run when no daemon does. The run's wrapper starts this once the earliest deadline is near, or when the
// command has exited and its daemon is gone. See docs/failure-model.md.

import { setTimeout } from "node:timers/promises";
import { findDaemon } from "../client/address.ts";
import { readIfThere } from "../os/files.ts";
import { processes } from "../os/processes.ts";
import { type GuardOrders, monotonicMs, type NewOrders, RunFiles } from "../os/run-files.ts";
import { endRun } from "./end-run.ts";

const [stateDir = "", given = ""] = process.argv.slice(2);
const orders: GuardOrders = JSON.parse(given);
const { runId, lease } = orders;
const files = new RunFiles(stateDir, runId);

// The wrapper dismisses its guard when the command exits. A frozen daemon would then leave the command's children
// running beside the task's next attempt, so under a lease the guard ends them first.
const dismissed = new AbortController();
if (lease) {
  process.on("SIGTERM", () => dismissed.abort());
  // It stays for as long as the worker does, so `ps` should say what it is.
  process.title = `unwedge guard ${runId}`;
}

for (;;) {
  Object.assign(orders, JSON.parse(readIfThere(files.path("wall")) ?? "{}") as Partial<NewOrders>);
  const { wallAt } = orders;
  const leaseLeft = lease ? Number(readIfThere(lease.file)) - Date.now() : Infinity;
  const overMs = monotonicMs() - (wallAt ?? Infinity);
  if (files.numbers("exit")) {
    if (lease || (await findDaemon(stateDir)).daemon !== "running") await end(null, graceWithin(leaseLeft));
    break;
  }
  if (lease && leaseLeft <= 0) {
    await end("lease-lost", graceWithin(leaseLeft));
    break;
  }
  if (overMs >= 0 && (await abandoned(Math.min(leaseLeft / 2, 500)))) {
    await end((await hasFinished()) ? "linger" : "wall", graceWithin(leaseLeft) - (monotonicMs() - (wallAt ?? 0)));
    break;
  }
  await setTimeout(Math.min(leaseLeft, 250), null, { signal: dismissed.signal }).catch(() => setTimeout(10));
}

/** SIGKILL comes a sixth of a lease before another host can claim the task, however late the guard is. */
function graceWithin(leaseLeft: number): number {
  return Math.min(orders.graceMs ?? Infinity, leaseLeft + (lease?.durationMs ?? 0) / 6);
}

/** Whether no daemon watches the run. If one does, it decides: the machine may have slept, or it may only warn. */
async function abandoned(timeoutMs: number): Promise<boolean> {
  const { daemon } = await findDaemon(stateDir, Math.ceil(timeoutMs));
  if (daemon !== "unresponsive") return daemon === "stopped";
  // A command that is frozen along with its daemon is not charged. A daemon that is only busy answers a second call.
  const command = files.numbers("pids")?.[2] ?? 0;
  const frozen = async () => (await processes.one(command))?.state === "T";
  return (
    !(await frozen()) && (await findDaemon(stateDir, Math.ceil(timeoutMs))).daemon !== "running" && !(await frozen())
  );
}

/** Whether this is a live session whose agent has given its last result, which then stands. */
async function hasFinished(): Promise<boolean> {
  if (!files.has("conversation")) return false;
  try {
    const { Listener } = await import("./listener.ts");
    return (await new Listener(files).listen()) !== "working";
  } catch {
    return false;
  }
}

function end(reason: Parameters<typeof endRun>[1], graceMs: number): Promise<void> {
  // The wrapper dismisses its guard when the command exits, but the rest of the tree may still be there.
  process.on("SIGTERM", () => {});
  return endRun(files, reason, graceMs);
}
