// Which processes are a run's own, by the files that its wrapper writes.

import type { RunProcess } from "../machines/worker/facts.ts";
import { identify, type ProcessId, processes } from "../os/processes.ts";
import type { RunFiles } from "../os/run-files.ts";

/** Null until the command has started. `ownChild` gives the wrapper's pid, while it is this daemon's living child. */
export async function readPids(files: RunFiles, ownChild: () => number | null): Promise<RunProcess | null> {
  const pids = files.numbers("pids");
  if (!pids) return null;
  // These pids may have been reused. They are the run's only if the wrapper is still alive after they are looked up.
  const ids = await Promise.all(pids.map((pid) => identify(pid)));
  const trusted = ownChild() === pids[0] || (await claimant(files)) === pids[0];
  const [wrapper, guard, command, feeder] = pids.map(
    (pid, at): ProcessId => (trusted && ids[at]) || { pid, start: "gone" },
  );
  return wrapper && guard && command ? { wrapper, guard, command, feeder } : null;
}

/** The pid in the `claim` file, if that process is still this run's wrapper. */
export async function claimant(files: RunFiles): Promise<number | null> {
  const pid = files.numbers("claim")?.[0];
  return pid && (await processes.commandOf(pid)).includes(files.runId) ? pid : null;
}
