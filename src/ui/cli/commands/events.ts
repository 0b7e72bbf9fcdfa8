import { Connection } from "../../../client/connection.ts";
import { subscribe } from "../../../client/subscribe.ts";
import type { Row } from "../../../contract/row.ts";
import { findProject } from "../../../os/project.ts";
import type { Invocation } from "../invocation.ts";
import { write } from "../terminal.ts";

export default async function events({
  options,
}: Invocation<{ follow?: boolean; after?: number; id?: string; event?: string }>): Promise<undefined> {
  const { client, openSocket } = new Connection(findProject(), "first");
  const named = options.id ? await client.lookUp(options.id) : null;
  const filter = { event: options.event, taskId: named?.taskId, runId: named?.runId ?? undefined };
  const show = (rows: Row[]) => write(process.stdout, rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  let after = options.after ?? 0;
  for (
    let rows = await client.events({ ...filter, after });
    rows.length > 0;
    rows = await client.events({ ...filter, after })
  ) {
    await show(rows);
    after = rows.at(-1)?.seq ?? after;
  }
  if (!options.follow) return;
  const wanted = (row: Row) =>
    Object.entries(filter).every(([key, value]) => value === undefined || value === Reflect.get(row, key));
  await subscribe(openSocket, (row) => void (wanted(row) && show([row])), new AbortController().signal, after);
}
