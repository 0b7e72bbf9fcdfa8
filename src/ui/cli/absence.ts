import type { Heartbeat } from "../../contract/status.ts";
import { readIfThere } from "../../os/files.ts";
import type { Project } from "../../os/project.ts";
import { liveRuns } from "../../os/run-files.ts";
import { ConfigFile, heartbeatPath } from "../../settings/config-file.ts";
import { hasUnendedLoop } from "../../store/peek.ts";
import { plainText, plural } from "../../text/text.ts";
import { formatDuration, isoTime } from "../../text/units.ts";
import { INTERRUPTED } from "../format/status.ts";
import { tone } from "./terminal.ts";

/** What the disk and the process table show when no daemon answers. `pid` is that of a daemon which is there but silent. */
export async function absence(project: Project, pid: number | null) {
  const daemon = pid === null ? "stopped" : "unresponsive";
  const heartbeat = await readHeartbeat(project);
  const heartbeatAgeMs = heartbeat && Date.now() - Date.parse(heartbeat.beatAt);
  // Null means that the workers could not be listed, not that there are none.
  const workers = await liveRuns(project.stateDir).catch(() => null);
  const interrupted = pid === null && wasInterrupted(project);

  const beat = heartbeat
    ? `last heartbeat ${formatDuration(heartbeatAgeMs ?? 0)} ago, in phase ${plainText(String(heartbeat.phase))}`
    : "no heartbeat";
  const alive = workers ? `${plural(workers.length, "worker")} still alive` : "workers unknown";
  const lines = [
    `Daemon ${tone(daemon)}${pid ? ` (pid ${pid})` : ""} · ${beat} · ${alive}`,
    ...(workers ?? []).map((worker) => `  run ${worker.id}, pid ${worker.pid ?? "unknown"}`),
    ...(pid ? ["If it stays so, kill it. The next daemon adopts its workers."] : []),
    ...(!pid && workers?.length ? ["Only their wall budgets hold now. `unwedge serve` adopts them."] : []),
    ...(interrupted ? [INTERRUPTED, "To go on: unwedge resume"] : []),
  ];
  return { facts: { daemon, now: isoTime(Date.now()), pid, heartbeat, heartbeatAgeMs, workers, interrupted }, lines };
}

/** A store that cannot be read is for the next daemon to report. */
function wasInterrupted({ stateDir }: Project): boolean {
  try {
    return hasUnendedLoop(stateDir);
  } catch {
    return false;
  }
}

async function readHeartbeat({ root }: Project): Promise<Heartbeat | null> {
  const config = await new ConfigFile(root).refresh().catch(() => ({}));
  try {
    const heartbeat = JSON.parse(readIfThere(heartbeatPath(root, config)) ?? "");
    return Date.parse(heartbeat.beatAt) ? heartbeat : null;
  } catch {
    return null;
  }
}
