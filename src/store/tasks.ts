import type { TaskStatus } from "../contract/task.ts";
import type { Lease, TaskFacts } from "../machines/iteration/facts.ts";
import type { ClaimFilter } from "../machines/loop/effects.ts";
import type { Database } from "./database.ts";
import type { QueuedTask } from "./queue.ts";

interface TaskRow {
  seq: number;
  id: string;
  status: TaskStatus;
  title: string;
  agent: string;
  lane: string;
  other_lane: string | null;
  priority: number;
  loop_id: string | null;
  created_at: number;
  ended_at: number | null;
  lease: string | null;
  facts: string | null;
}

export interface TaskQuery {
  status?: TaskStatus;
  loopId?: string;
  before?: number;
  limit: number;
}

/** The tasks of this host: those of its own queue, and those that it has claimed from a shared one. */
export class TaskStore {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Within a transaction. False if there is a task of that id already. */
  insert({ id, title, agent, lanes, priority, loopId, createdAt, request }: QueuedTask): boolean {
    const added = this.#db.run(
      `INSERT INTO tasks (id, status, title, agent, lane, other_lane, priority, loop_id, created_at)
       VALUES (?, 'queued', ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING`,
      ...[id, title, agent, lanes[0], lanes[1] ?? null, priority, loopId, createdAt],
    );
    if (added) this.#db.run("REPLACE INTO requests VALUES (?, ?)", id, JSON.stringify(request));
    return added > 0;
  }

  /** Within a transaction. Facts that are left out stay as they are. */
  move(id: string, status: TaskStatus, lease: Lease | null, facts?: TaskFacts | null): void {
    const endedAt = status === "queued" || status === "running" ? null : Date.now();
    this.#db.run(
      "UPDATE tasks SET status = ?, ended_at = ?, lease = ? WHERE id = ?",
      status,
      endedAt,
      lease && JSON.stringify(lease),
      id,
    );
    if (facts !== undefined)
      this.#db.run("UPDATE tasks SET facts = ? WHERE id = ?", facts && JSON.stringify(facts), id);
  }

  /** Within a transaction. */
  remove(id: string): void {
    this.#db.run("DELETE FROM tasks WHERE id = ?", id);
  }

  /** Within a transaction. The task leaves its loop, and waits like any other. */
  detach(id: string): void {
    this.#db.run("UPDATE tasks SET loop_id = NULL WHERE id = ?", id);
  }

  saveProgress(facts: TaskFacts, lease: Lease): void {
    const sql = "UPDATE tasks SET facts = ?, lease = ? WHERE id = ? AND status = 'running'";
    this.#db.later(
      () => this.#db.run(sql, JSON.stringify(facts), JSON.stringify(lease), lease.taskId),
      `task ${lease.taskId}`,
    );
  }

  get(id: string): TaskRecord | undefined {
    return this.#select("WHERE id = ?", id)[0];
  }

  /** With its request, which may be large. */
  whole(record: TaskRecord): QueuedTask {
    const { id, title, agent, lanes, priority, createdAt, loopId } = record;
    const body = this.#db.one<{ body: string }>("SELECT body FROM requests WHERE task_id = ?", id)?.body;
    return { id, title, agent, lanes, priority, createdAt, loopId, request: JSON.parse(body ?? "{}") };
  }

  /** The queued tasks whose turn it is. */
  next({ closedLanes, loopId, holdNew }: ClaimFilter, most: number): TaskRecord[] {
    const closed = "IN (SELECT value FROM json_each(?1))";
    return this.#select(
      `INDEXED BY tasks_by_turn
       WHERE status = 'queued' AND NOT (lane ${closed} AND coalesce(other_lane, lane) ${closed})
         AND (loop_id IS NULL OR loop_id = ?2)
         AND (facts IS NOT NULL OR ?3 = 'none' OR (?3 = 'loop' AND loop_id IS NULL))
       ORDER BY priority DESC, seq LIMIT ?4`,
      ...[JSON.stringify(closedLanes), loopId, holdNew, most],
    );
  }

  /** Newest first. */
  list({ status, loopId, before = Number.MAX_SAFE_INTEGER, limit }: TaskQuery): TaskRecord[] {
    const filters = Object.entries({ status, loop_id: loopId }).filter(([, value]) => value !== undefined);
    const where = filters.map(([column]) => `AND ${column} = ?`).join(" ");
    return this.#select(
      `WHERE seq < ? ${where} ORDER BY seq DESC LIMIT ?`,
      before,
      ...filters.map(([, value]) => value ?? null),
      limit,
    );
  }

  running(): TaskRecord[] {
    return this.#select("INDEXED BY tasks_by_turn WHERE status = 'running'");
  }

  unendedIds(): string[] {
    return this.#db
      .all<{ id: string }>("SELECT id FROM tasks WHERE status IN ('queued', 'running')")
      .map(({ id }) => id);
  }

  idsStartingWith(prefix: string): string[] {
    const sql = "SELECT id FROM tasks WHERE id >= ?1 AND id < ?1 || char(1114111) ORDER BY id LIMIT 5";
    return this.#db.all<{ id: string }>(sql, prefix).map(({ id }) => id);
  }

  counts(): { pending: number; claimed: number; done: number } {
    const rows = this.#db.all<{ name: string; total: number }>("SELECT name, total FROM totals");
    const {
      queued = 0,
      running = 0,
      succeeded = 0,
      failed = 0,
      cancelled = 0,
    } = Object.fromEntries(rows.map((row) => [row.name, row.total]));
    return { pending: queued, claimed: running, done: succeeded + failed + cancelled };
  }

  #select(clause: string, ...values: (string | number | null)[]): TaskRecord[] {
    return this.#db.all<TaskRow>(`SELECT * FROM tasks ${clause}`, ...values).map((row) => ({
      seq: row.seq,
      id: row.id,
      status: row.status,
      title: row.title,
      agent: row.agent,
      lanes: row.other_lane ? [row.lane, row.other_lane] : [row.lane],
      priority: row.priority,
      loopId: row.loop_id,
      createdAt: row.created_at,
      endedAt: row.ended_at,
      lease: JSON.parse(row.lease ?? "null"),
      facts: JSON.parse(row.facts ?? "null"),
    }));
  }
}

export interface TaskRecord extends Omit<QueuedTask, "request"> {
  seq: number;
  status: TaskStatus;
  endedAt: number | null;
  lease: Lease | null;
  facts: TaskFacts | null;
}
