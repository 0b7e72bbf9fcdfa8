// The bell of a live session: a FIFO that wakes the feeder, which copies the run's `stdin` file to the agent.

import { closeSync, constants, openSync, writeFileSync, writeSync } from "node:fs";
import { codeOf } from "../contract/refusal.ts";
import type { RunFiles } from "./run-files.ts";

/** Tells the feeder to read on. With `eof`, it then closes the agent's stdin. It never blocks. */
export function ring(files: RunFiles, word: "" | "eof" = ""): void {
  try {
    const bell = openSync(files.path("bell"), constants.O_WRONLY | constants.O_NONBLOCK);
    try {
      writeSync(bell, `${word}\n`);
    } finally {
      closeSync(bell);
    }
  } catch (error) {
    // The feeder has gone, or has not started: it then begins by reading all that is there.
    if (!["ENOENT", "ENXIO", "EPIPE"].includes(codeOf(error) ?? "")) throw error;
  }
}

/** Closes the agent's stdin once it has been given all that was written. It may be called again. */
export function closeStdin(files: RunFiles): void {
  try {
    if (!files.has("closed")) writeFileSync(files.path("closed"), "", { mode: 0o600 });
  } finally {
    ring(files, "eof");
  }
}
