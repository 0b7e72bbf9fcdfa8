import { rm } from "node:fs/promises";
import { setImmediate } from "node:timers/promises";
import { RunFiles } from "../os/run-files.ts";
import type { Database } from "./database.ts";
import { HAS_NO_DEPENDANT } from "./dependencies.ts";
import type { Store } from "./store.ts";

const BATCH = 100;
const ROW_BATCH = 5000;

/** Null is off. */
interface Retention {
  maxAgeMs: number | null;
  maxBytes: number | null;
}

/**
 * Forgets the oldest history until all that is left is within both limits. A task keeps all its runs until it has
 * ended, and while one is being read. It works in small batches, between which the watchdog runs.
 */
export async function prune(
  { db, readers }: Store,
  stateDir: string,
  { maxAgeMs, maxBytes }: Retention,
): Promise<void> {
  const tooOld = Date.now() - (maxAgeMs ?? Date.now());
  for (;;) {
    const excess = bytesUsed(db) - (maxBytes ?? Infinity);
    // Whoever waits for a task that has just ended has yet to read its output.
    const horizon = excess > 0 ? Math.max(tooOld, Date.now() - 5000) : tooOld;
    const runs = db.all<{ id: string; task_id: string; bytes: number; ended_at: number }>(
      `SELECT runs.id, task_id, bytes, runs.ended_at FROM runs LEFT JOIN tasks ON tasks.id = task_id
       WHERE runs.ended_at < ?1 AND (tasks.id IS NULL OR tasks.ended_at < ?1) ORDER BY runs.ended_at LIMIT ${BATCH}`,
      horizon,
    );
    let freed = 0;
    const doomed = runs.filter((run) => {
      const needed = run.ended_at < tooOld || freed < excess;
      freed += run.bytes;
      return needed;
    });
    const upTo = Math.max(tooOld, doomed.at(-1)?.ended_at ?? horizon);
    // Files first: a crash in between leaves a row that the next pass finds, rather than a folder that none does.
    const gone = [];
    for (const run of doomed) {
      if (readers.has(run.task_id)) continue;
      await rm(new RunFiles(stateDir, run.id).dir, { recursive: true, force: true });
      gone.push(run);
    }
    const removed = forget(db, gone, upTo, horizon);
    if (removed === 0) return;
    db.shrink();
    await setImmediate();
  }
}

function forget(db: Database, runs: { id: string; task_id: string }[], upTo: number, horizon: number): number {
  const oldRow = db.one<{ at: number }>("SELECT at FROM journal ORDER BY seq LIMIT 1 OFFSET 1");
  const oldTask = db.one("SELECT 1 FROM tasks WHERE ended_at <= ? LIMIT 1", upTo);
  if (runs.length === 0 && !oldTask && !(oldRow && oldRow.at <= upTo)) return 0;
  return db.commit(() => {
    let tasks = 0;
    for (const { id, task_id: taskId } of runs) {
      db.run("DELETE FROM runs WHERE id = ?", id);
      tasks += db.run(`DELETE FROM tasks WHERE id = ? AND ${UNNEEDED} AND ended_at < ?`, taskId, horizon);
    }
    tasks += db.run(
      `DELETE FROM tasks WHERE seq IN (SELECT seq FROM tasks WHERE ended_at <= ? AND ${UNNEEDED} LIMIT ${BATCH})`,
      upTo,
    );
    // Only from the start, so that what is left has no gap. The last row stays, since the next is numbered from it.
    const rows = db.run(
      `DELETE FROM journal WHERE seq < (
         SELECT coalesce(min(CASE WHEN at > ? THEN seq END), max(seq)) FROM (SELECT seq, at FROM journal ORDER BY seq LIMIT ${ROW_BATCH}))`,
      upTo,
    );
    return runs.length + tasks + rows;
  });
}

/** A loop's spend is worked out from its tasks, so they stay for as long as it could go on. */
const COUNTS_TOWARDS_LOOP = `EXISTS (SELECT 1 FROM notes WHERE key = 'driver' AND body ->> '$.loop.id' = facts ->> '$.loop.id'
  AND body ->> '$.loop.stop.stopped' IS NOT 'done' AND body ->> '$.loop.dismissed' IS NULL)`;

const UNNEEDED = `NOT EXISTS (SELECT 1 FROM runs WHERE task_id = tasks.id) AND ${HAS_NO_DEPENDANT} AND NOT ${COUNTS_TOWARDS_LOOP}`;

function bytesUsed(db: Database): number {
  const sql = `SELECT (SELECT total FROM totals WHERE name = 'bytes') + (page_count - freelist_count) * page_size AS bytes
               FROM pragma_page_count, pragma_freelist_count, pragma_page_size`;
  return db.one<{ bytes: number }>(sql)?.bytes ?? 0;
}
