import { existsSync } from "node:fs";
import { procTable } from "./proc-table.ts";
import type { ProcessId, ProcessInfo, ProcessTable } from "./process-table.ts";
import { psTable } from "./ps-table.ts";

export { MARKER, type ProcessId, type ProcessInfo, type ProcessTable } from "./process-table.ts";

type Liveness = "alive" | "gone" | "unknown";

/** This system's process table. */
export const processes: ProcessTable = existsSync("/proc/self/stat") ? procTable : psTable;

/** The process at `pid` now. Its start time includes the boot, so an id from before a reboot matches nothing. */
export async function identify(pid: number, table = processes): Promise<ProcessId | null> {
  const info = await table.one(pid);
  return info && idOf(info, await table.boot());
}

export function idOf({ pid, start }: ProcessInfo, boot: string): ProcessId {
  return { pid, start: `${start}@${boot}` };
}

export async function probe(id: ProcessId, table = processes): Promise<Liveness> {
  try {
    return (await identify(id.pid, table))?.start === id.start ? "alive" : "gone";
  } catch {
    return "unknown";
  }
}

/** Whether any process of this user, living or a zombie, has this pid. */
export function isTaken(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
