// Reading Linux's /proc, where a process can vanish between any two calls.

import { closeSync, openSync, readSync } from "node:fs";
import { codeOf } from "../contract/refusal.ts";
import type { ProcessInfo } from "./process-table.ts";

const scratch = Buffer.alloc(1024);

/** A process's folder. Once its main thread has ended, only a living thread's folder shows its memory and files. */
export function procDir({ pid, thread }: ProcessInfo): string {
  return thread ? `/proc/${pid}/task/${thread}` : `/proc/${pid}`;
}

/** The first kilobyte of a file, at a third of `readFileSync`'s cost. Empty if the process is gone or not ours. */
export function readStart(path: string): string {
  const text = unlessGone(() => {
    const fd = openSync(path, "r");
    try {
      return scratch.toString("latin1", 0, readSync(fd, scratch));
    } finally {
      closeSync(fd);
    }
  });
  return text ?? "";
}

/** The result of `read`, or null if the process is gone or not ours to inspect. */
export function unlessGone<T>(read: () => T): T | null {
  try {
    return read();
  } catch (error) {
    if (isGoneOrHidden(error)) return null;
    throw error;
  }
}

export function isGoneOrHidden(error: unknown): boolean {
  return ["ENOENT", "ESRCH", "EACCES", "EPERM"].includes(codeOf(error) ?? "");
}
