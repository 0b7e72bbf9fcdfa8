// Which queued tasks come after which. Triggers keep the table `dependencies` in step with each request's `after`.

import { Refusal } from "../contract/refusal.ts";
import type { Task, TaskStatus } from "../contract/task.ts";
import { someOf } from "../text/text.ts";
import type { Database } from "./database.ts";

/** A condition on a row of `tasks`: all the tasks that it comes after have succeeded. */
export const DEPENDENCIES_MET = `NOT EXISTS (
  SELECT 1 FROM dependencies LEFT JOIN tasks AS earlier ON earlier.id = after_id
  WHERE task_id = tasks.id AND earlier.status IS NOT 'succeeded')`;

/** A condition on a row of `tasks`: no task that has yet to end comes after it. */
export const HAS_NO_DEPENDANT = `NOT EXISTS (
  SELECT 1 FROM dependencies JOIN tasks AS later ON later.id = task_id
  WHERE after_id = tasks.id AND later.ended_at IS NULL)`;

/** A dependency that has not succeeded. Its status is null if no task has its id any more. */
export interface Unmet {
  id: string;
  status: TaskStatus | null;
}

/** The queued tasks of one loop, or with null those of the whole queue. */
type Scope = string | null;
const IN_SCOPE = "tasks.status = 'queued' AND (?1 IS NULL OR tasks.loop_id = ?1)";

export class DependencyStore {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  unmet(id: string): Unmet[] {
    const sql = `SELECT after_id AS id, status FROM dependencies LEFT JOIN tasks ON tasks.id = after_id
      WHERE task_id = ? AND status IS NOT 'succeeded' ORDER BY ended_at IS NULL AND status IS NOT NULL, seq`;
    return this.#db.all(sql, id);
  }

  /** Whether any could be claimed now, if there were a slot and its agent were not parked. */
  anyReady(scope: Scope): boolean {
    const isDue = "(facts ->> '$.waiting' IS NULL OR facts ->> '$.waiting.until' <= ?2)";
    const sql = `SELECT 1 FROM tasks WHERE ${IN_SCOPE} AND ${isDue} AND ${DEPENDENCIES_MET} LIMIT 1`;
    return Boolean(this.#db.one(sql, scope, Date.now()));
  }

  countQueued(scope: Scope): number {
    return this.#db.one<{ total: number }>(`SELECT count(*) AS total FROM tasks WHERE ${IN_SCOPE}`, scope)?.total ?? 0;
  }

  /** The titles of the tasks that cannot start until a person has retried or approved one that they come after. */
  heldBack(scope: Scope): string[] {
    const sql = `WITH RECURSIVE held (id) AS (
        SELECT task_id FROM tasks JOIN dependencies ON task_id = tasks.id LEFT JOIN tasks AS earlier ON earlier.id = after_id
          WHERE tasks.status = 'queued'
            AND (earlier.id IS NULL OR earlier.status IN ('failed', 'cancelled') 
              OR (earlier.status = 'queued' AND earlier.facts -> '$.waiting.until' = 'null'))
        UNION SELECT task_id FROM held JOIN dependencies ON after_id = held.id JOIN tasks ON tasks.id = task_id
          WHERE tasks.status = 'queued')
      SELECT title FROM held JOIN tasks USING (id) WHERE facts ->> '$.waiting' IS NULL AND ${IN_SCOPE} ORDER BY seq`;
    return this.#db.all<{ title: string }>(sql, scope).map(({ title }) => title);
  }

  /** The tasks that come after this id, however indirectly. */
  dependantsOf(id: string): string[] {
    const sql = `WITH RECURSIVE later (id) AS (
      SELECT task_id FROM dependencies WHERE after_id = ?1
      UNION SELECT task_id FROM later JOIN dependencies ON after_id = later.id) SELECT id FROM later`;
    return this.#db.all<{ id: string }>(sql, id).map((row) => row.id);
  }
}

export function unknownDependency(id: string): Refusal {
  return new Refusal(400, `It is to come after ${id}, but no task has that id. Add that task first.`, "after");
}

/** How a queued task with these unmet dependencies is shown. */
export function waitingOn(unmet: Unmet[]): Partial<Pick<Task, "waitingFor" | "detail">> {
  if (unmet.length === 0) return {};
  const stuck = unmet.find(({ status }) => status !== "queued" && status !== "running");
  const why = { failed: "failed", cancelled: "was cancelled" }[String(stuck?.status)] ?? "no longer exists";
  const ids = unmet.map(({ id }) => id);
  return {
    waitingFor: "dependency",
    detail: stuck ? `held back, since ${stuck.id} ${why}` : `waits for ${someOf(ids, 5)}`,
  };
}
