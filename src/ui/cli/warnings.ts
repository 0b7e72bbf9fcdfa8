import type { Client } from "../../client/client.ts";

/** What the daemon warned of as it took a task, such as uncommitted changes that would stop the landing. */
export async function warningsSoFar(client: Client, taskId: string): Promise<string[]> {
  // The task is accepted, so a failure here must not fail the command.
  const page = await client.journal({ taskId, event: "warning" }).catch(() => null);
  return (page?.events ?? []).flatMap((row) => (row.event === "warning" && !row.runId ? row.detail : []));
}
