import type { Client } from "../../client/client.ts";
import { say } from "./terminal.ts";

/** What the daemon warned of as it took a task, such as uncommitted changes that would stop the landing. */
export async function warningsSoFar(client: Client, taskId: string): Promise<string[]> {
  // The task is accepted, so a failure here must not fail the command.
  const page = await client.journal({ taskId, event: "warning" }).catch(() => null);
  return (page?.events ?? []).flatMap((row) => (row.event === "warning" && !row.runId ? row.detail : []));
}

/** For a command that runs workers. Node reaps only its own children, and the end of PID 1 ends every process. */
export function warnIfPid1(): void {
  if (process.pid !== 1) return;
  const harm = "workers' orphans stay as zombies, and every worker dies with it";
  say(
    `unwedge is running as PID 1, so ${harm}. Put an init before it, such as \`docker run --init\` or tini.`,
    "yellow",
  );
}
