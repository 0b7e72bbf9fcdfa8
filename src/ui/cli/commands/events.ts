import type { Row } from "../../../contract/row.ts";
import { connect, type Invocation } from "../invocation.ts";
import { write } from "../terminal.ts";

export default async function events({
  options,
}: Invocation<{ follow?: boolean; after?: number; id?: string; event?: string }>): Promise<undefined> {
  const client = connect();
  const named = options.id ? await client.lookUp(options.id) : null;
  const filter = { event: options.event, taskId: named?.taskId, runId: named?.runId ?? undefined };
  const show = (rows: Row[]) => write(process.stdout, rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  let after = options.after ?? 0;
  for (;;) {
    const { events: rows } = await client.journal({ ...filter, after });
    if (rows.length === 0) break;
    await show(rows);
    after = rows.at(-1)?.seq ?? after;
  }
  if (!options.follow) return;
  const wanted = (row: Row) =>
    Object.entries(filter).every(([key, value]) => value === undefined || value === Reflect.get(row, key));
  for await (const row of client.events({ after })) if (wanted(row)) await show([row]);
}
