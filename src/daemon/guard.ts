// Ends one run when no daemon does. The run's wrapper starts this once the earliest deadline is near, or when the
// command has exited and its daemon is gone. See docs/failure-model.md.

import { writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { findDaemon } from "../client/address.ts";
import { readIfThere } from "../os/files.ts";
import { processes } from "../os/processes.ts";
import { type GuardOrders, monotonicMs, RunFiles } from "../os/run-files.ts";

const [stateDir = "", orders = ""] = process.argv.slice(2);
const { runId, wallAt, graceMs, lease }: GuardOrders = JSON.parse(orders);
const files = new RunFiles(stateDir, runId);
const [wrapper = 0, guard = 0, command = 0] = files.numbers("pids") ?? [];

// The wrapper dismisses its guard when the command exits. A frozen daemon would then leave the command's children
// running beside the task's next attempt, so under a lease the guard ends them first.
const dismissed = new AbortController();
if (lease) {
  process.on("SIGTERM", () => dismissed.abort());
  // It stays for as long as the worker does, so `ps` should say what it is.
  process.title = `unwedge guard ${runId}`;
}

for (;;) {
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
    await end("wall", graceWithin(leaseLeft) - (monotonicMs() - (wallAt ?? 0)));
    break;
  }
  await setTimeout(Math.min(leaseLeft, 250), null, { signal: dismissed.signal }).catch(() => setTimeout(10));
}

/** SIGKILL comes a sixth of a lease before another host can claim the task, however late the guard is. */
function graceWithin(leaseLeft: number): number {
  return Math.min(graceMs ?? Infinity, leaseLeft + (lease?.durationMs ?? 0) / 6);
}

/** Whether no daemon watches the run. If one does, it decides: the machine may have slept, or it may only warn. */
async function abandoned(timeoutMs: number): Promise<boolean> {
  const { daemon } = await findDaemon(stateDir, Math.ceil(timeoutMs));
  if (daemon !== "unresponsive") return daemon === "stopped";
  // A command that is frozen along with its daemon is not charged. A daemon that is only busy answers a second call.
  const frozen = async () => (await processes.one(command))?.state === "T";
  return (
    !(await frozen()) && (await findDaemon(stateDir, Math.ceil(timeoutMs))).daemon !== "running" && !(await frozen())
  );
}

async function end(reason: "wall" | "lease-lost" | null, grace: number): Promise<void> {
  // The wrapper dismisses its guard when the command exits, but the rest of the tree may still be there.
  process.on("SIGTERM", () => {});
  try {
    if (reason) writeFileSync(files.path("guarded"), reason, { mode: 0o600 });
  } catch {
    // On a full disk the run ends all the same, and reads as a plain failure.
  }
  const tree = files.newTree();
  tree.setHelpers(wrapper, guard, true);
  const within = (ms: number) => AbortSignal.timeout(Math.round(Math.min(Math.max(ms, 50), 2 ** 31 - 1)));
  await tree.end("SIGTERM", within(grace), true).catch(() => tree.end("SIGKILL", within(10_000), true));
}
