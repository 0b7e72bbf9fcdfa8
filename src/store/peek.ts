// Reads of the store that need no daemon, and write nothing.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import Sqlite from "libsql";
import { PAST_TASKS, type PastTask } from "./history.ts";

export { type PastTask, usualMsOf } from "./history.ts";

/** Whether the last daemon left a loop that had not ended. */
export function hasUnendedLoop(stateDir: string): boolean {
  return peek(stateDir, "SELECT 1 FROM notes WHERE key = 'driver' AND NOT body ->> '$.loop.ended'").length > 0;
}

export function pastItems(stateDir: string): PastTask[] {
  try {
    return peek(stateDir, PAST_TASKS, "plan") as PastTask[];
  } catch {
    return []; // The store is of an earlier format, until a daemon has opened it.
  }
}

function peek(stateDir: string, sql: string, ...values: string[]): unknown[] {
  const path = join(stateDir, "unwedge.db");
  if (!existsSync(path)) return [];
  const sqlite = new Sqlite(`${pathToFileURL(path)}?mode=ro`);
  try {
    return sqlite.prepare(sql).all(values);
  } finally {
    sqlite.close();
  }
}
