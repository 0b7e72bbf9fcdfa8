import { existsSync } from "node:fs";
import { join } from "node:path";
import { readIfThere, sizeOf } from "./files.ts";
import { processes } from "./processes.ts";
import { shortHash } from "./project.ts";

/**
 * - `stdin`, `stdout`, `stderr`: the command's own.
 * - `claim`: made by the wrapper before anything else, and only if absent, so that a run starts once.
 * - `pids`: the wrapper's, the guard's and the command's.
 * - `exit`: the command's status, written by the wrapper.
 * - `guarded`: why the guard ended the run, if it did.
 * - `transcript`: an agent's output, for people. `timing`: when each read was made, and how far it went.
 */
export type RunFile = "stdin" | "stdout" | "stderr" | "claim" | "pids" | "exit" | "guarded" | "transcript" | "timing";

/** One run's folder. All that the run leaves is here, so no daemon need be alive to receive it. */
export class RunFiles {
  readonly dir: string;

  constructor(stateDir: string, runId: string) {
    this.dir = join(stateDir, "runs", runId);
  }

  path(name: RunFile): string {
    return `${this.dir}/${name}`;
  }

  size(name: RunFile): number {
    return sizeOf(this.path(name));
  }

  /** Null until the file's one line is whole. */
  numbers(name: "claim" | "pids" | "exit"): number[] | null {
    const line = readIfThere(this.path(name));
    return line?.endsWith("\n") ? line.split(" ").map(Number) : null;
  }
}

export interface GuardOrders {
  runId: string;
  /** On the system's monotonic clock. Null is off. */
  wallAt: number | null;
  graceMs: number | null;
  lease: { file: string; durationMs: number } | null;
}

/** Takeovers the time, in epoch milliseconds, at which a task's workers must end unless its lease is renewed. */
export function leaseFile(stateDir: string, taskId: string): string {
  return join(stateDir, "tasks", `${shortHash(taskId, 24)}.lease`);
}

/** The same clock in every process of one boot. */
export function monotonicMs(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

/** The runs that are alive, from the disk and the process table alone. */
export async function liveRuns(stateDir: string): Promise<{ id: string; pid: number | null }[]> {
  const marked = new Set((await processes.all()).map((info) => info.marker));
  const ids = [...marked].filter((id): id is string => id !== null && existsSync(new RunFiles(stateDir, id).dir));
  return ids.flatMap((id) => {
    const files = new RunFiles(stateDir, id);
    return files.numbers("exit") ? [] : [{ id, pid: files.numbers("pids")?.[2] ?? null }];
  });
}
