import { writeFileSync } from "node:fs";
import type { ExitReport } from "../machines/worker/effects.ts";
import { ring } from "../os/bell.ts";
import type { RunFiles } from "../os/run-files.ts";

/** Ends a run's processes in a daemon's absence, and notes why for the next daemon. The wrapper is left to record the exit. */
export async function endRun(files: RunFiles, reason: ExitReport["guarded"], graceMs: number): Promise<void> {
  try {
    if (reason) writeFileSync(files.path("guarded"), reason, { mode: 0o600 });
  } catch {
    // On a full disk the run ends all the same, and reads as a plain failure.
  }
  const tree = files.treeFromPids();
  const within = (ms: number) => AbortSignal.timeout(Math.round(Math.min(Math.max(ms, 50), 2 ** 31 - 1)));
  await tree.end("SIGTERM", within(graceMs), true).catch(() => tree.end("SIGKILL", within(10_000), true));
  // The wrapper cannot dismiss the feeder once the bell has been removed.
  ring(files, "eof");
  files.removeInput();
}
