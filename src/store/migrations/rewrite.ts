import type Sqlite from "libsql";

/** Rewrites a column of JSON, a page of rows at a time. */
export function rewrite<Old>(
  sqlite: Sqlite.Database,
  table: string,
  column: string,
  upgrade: (old: Old, rowid: number) => object,
  where = `${column} IS NOT NULL`,
): void {
  const page = sqlite.prepare(
    `SELECT rowid AS row, ${column} AS json FROM ${table} WHERE rowid > ? AND ${where} ORDER BY rowid LIMIT 500`,
  );
  const update = sqlite.prepare(`UPDATE ${table} SET ${column} = ? WHERE rowid = ?`);
  for (let after = 0; ; ) {
    const rows = page.all([after]) as { row: number; json: string }[];
    if (rows.length === 0) return;
    for (const { row, json } of rows) {
      update.run([JSON.stringify(upgrade(JSON.parse(json), row)), row]);
      after = row;
    }
  }
}
