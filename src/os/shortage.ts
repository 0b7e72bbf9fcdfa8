// Running out of descriptors, processes or memory befalls the whole process, and passes. It is no reason to fail.

import { closeSync, openSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { codeOf } from "../contract/refusal.ts";

const RETRY_MS = 200;
/** Each thread of Node's pool may open a file at any moment. */
const POOL_THREADS = 4;

let listener: (error: unknown) => void = () => {};

export function onShortage(report: (error: unknown) => void): void {
  listener = report;
}

/** Whether `error` is a shortage. If so, it is reported. */
export function noteShortage(error: unknown): boolean {
  const short = ["EMFILE", "ENFILE", "EAGAIN", "ENOMEM"].includes(codeOf(error) ?? "");
  if (short) listener(error);
  return short;
}

export async function despiteShortage<T>(attempt: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!noteShortage(error)) throw error;
      await setTimeout(RETRY_MS, null, { signal });
    }
  }
}

/**
 * Throws EMFILE unless a process with that many pipes could be started now. A spawn must not be the one to find out:
 * Node leaks the pipes that it had made, and execa fails before it listens for the child's error, which then ends us.
 */
export function checkRoomToSpawn(pipes: number): void {
  const taken: number[] = [];
  try {
    // The spawn has one more pipe of its own.
    while (taken.length < 2 * (pipes + 1) + POOL_THREADS) taken.push(openSync("/dev/null", "r"));
  } finally {
    for (const fd of taken) closeSync(fd);
  }
}
