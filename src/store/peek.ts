import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import Sqlite from "libsql";

/** Whether the last daemon left a loop that had not ended. It is for when none runs, and writes nothing. */
export function hasUnendedLoop(stateDir: string): boolean {
  const path = join(stateDir, "unwedge.db");
  if (!existsSync(path)) return false;
  const sqlite = new Sqlite(`${pathToFileURL(path)}?mode=ro`);
  try {
    return sqlite.prepare("SELECT 1 FROM notes WHERE key = 'driver' AND NOT body ->> '$.loop.ended'").all().length > 0;
  } finally {
    sqlite.close();
  }
}
