import { setImmediate } from "node:timers/promises";
import type { Task } from "../contract/task.ts";
import type { Database } from "./database.ts";
import type { TaskQuery } from "./tasks.ts";

/** The words that a search looks for, in lower case. */
export function wordsOf(query = ""): string[] {
  return query.toLowerCase().split(/\s+/).filter(Boolean);
}

/** Whether a task holds all these words in its id, title, status or reason. */
export function holdsWords(task: Pick<Task, "id" | "title" | "status" | "reason">, words: string[]): boolean {
  const text = [task.id, task.title, task.status, task.reason ?? ""].join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

const PAGE = 2000;

/** The ids of matching tasks, newest first. SQLite folds the case of ASCII alone, so the words are compared here. */
export async function searchTasks(
  db: Database,
  words: string[],
  { status, before, limit }: TaskQuery,
): Promise<string[]> {
  const sql = `SELECT seq, id, title, status, iif(ended_at IS NULL, NULL, facts ->> '$.ending.reason') AS reason FROM tasks
    WHERE seq < ?1 AND (?2 IS NULL OR status = ?2) ORDER BY seq DESC LIMIT ${PAGE}`;
  const ids: string[] = [];
  for (let from = before ?? Number.MAX_SAFE_INTEGER; ids.length < limit; await setImmediate()) {
    const rows = db.all<Parameters<typeof holdsWords>[0] & { seq: number }>(sql, from, status ?? null);
    ids.push(...rows.filter((row) => holdsWords(row, words)).map(({ id }) => id));
    if (rows.length < PAGE) break;
    from = rows.at(-1)?.seq ?? 0;
  }
  return ids.slice(0, limit);
}

/** The ids of the queued tasks, in the order in which they are claimed. */
export function nextInTurn(db: Database, limit: number): string[] {
  const sql =
    "SELECT id FROM tasks INDEXED BY tasks_by_turn WHERE status = 'queued' ORDER BY priority DESC, seq LIMIT ?";
  return db.all<{ id: string }>(sql, limit).map(({ id }) => id);
}
