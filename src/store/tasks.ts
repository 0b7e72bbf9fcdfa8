import type { Notice } from "../contract/notice.ts";
import type { TaskStatus } from "../contract/task.ts";
import type { ClaimFilter } from "../machines/driver/effects.ts";
import type { LoopTasks } from "../machines/driver/tally.ts";
import type { ResolvedJob, StoredRequest } from "../machines/task/job.ts";
import type { Lease, SavedTask } from "../machines/task/record.ts";
import type { PlanItem } from "../plan/item.ts";
import type { Defaults } from "../settings/resolve.ts";
import type { NoteKeeper } from "../workspace/model.ts";
import type { Database } from "./database.ts";
import { DEPENDENCIES_MET } from "./dependencies.ts";
import type { QueuedTask } from "./queue.ts";
import { RECORD_COLUMNS, TaskRecord } from "./task-record.ts";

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
  insert(task: QueuedTask): boolean {
    const { id, title, agent, lanes, priority, loopId, createdAt } = task;
    const added = this.#db.run(
      `INSERT INTO tasks (id, status, title, agent, lane, other_lane, priority, loop_id, created_at)
       VALUES (?, 'queued', ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING`,
      ...[id, title, agent, lanes[0], lanes[1] ?? null, priority, loopId, createdAt],
    );
    if (added) this.#writeRequest(task);
    return added > 0;
  }

  /** Within a transaction. */
  move(id: string, status: TaskStatus, lease: Lease | null, at = Date.now()): void {
    const endedAt = status === "queued" || status === "running" ? null : at;
    const sql = "UPDATE tasks SET status = ?, ended_at = ?, lease = ? WHERE id = ?";
    this.#db.run(sql, status, endedAt, lease && JSON.stringify(lease), id);
  }

  /** Within a transaction. */
  writeFacts(id: string, facts: SavedTask | null): void {
    this.#db.run("UPDATE tasks SET facts = ? WHERE id = ?", facts && JSON.stringify(facts), id);
  }

  /** Within a transaction. */
  remove(id: string): void {
    this.#db.run("DELETE FROM tasks WHERE id = ?", id);
  }

  /** Within a transaction. */
  markRetried(id: string, byHand: boolean): void {
    this.#db.run("UPDATE tasks SET retried_by_hand = ? WHERE id = ?", Number(byHand), id);
  }

  /** Within a transaction. The task keeps its history, takes the loop, agents and request of `task`, and loses its `job`. */
  replaceRequest(task: QueuedTask): void {
    const { id, agent, lanes, loopId } = task;
    const sql = "UPDATE tasks SET agent = ?, lane = ?, other_lane = ?, loop_id = ? WHERE id = ?";
    this.#db.run(sql, agent, lanes[0], lanes[1] ?? null, loopId, id);
    this.#writeRequest(task);
  }

  saveRequest(id: string, request: StoredRequest): void {
    this.#db.later(() => this.#db.run("REPLACE INTO requests VALUES (?, ?)", id, JSON.stringify(request)));
  }

  savePriority(id: string, priority: number): void {
    this.#db.later(() => this.#db.run("UPDATE tasks SET priority = ? WHERE id = ?", priority, id));
  }

  saveDefaults(id: string, defaults: Defaults): void {
    this.#saveSettings(id, "defaults", defaults);
  }

  saveJob(id: string, job: ResolvedJob): void {
    this.#saveSettings(id, "job", job);
  }

  /** The task's settings, if it has been claimed since it was last queued. */
  job(id: string): ResolvedJob | null {
    return JSON.parse(
      this.#db.one<{ job: string | null }>("SELECT job FROM settings WHERE task_id = ?", id)?.job ?? "null",
    );
  }

  /** For the git steps, which write their notes to the task's record. */
  noteKeeper(id: string): NoteKeeper {
    const sql = "UPDATE tasks SET worktree_notes = ? WHERE id = ?";
    return {
      read: () => this.get(id)?.worktreeNotes ?? null,
      write: (notes) => this.#db.commit(() => this.#db.run(sql, notes && JSON.stringify(notes), id)),
    };
  }

  idOfBranch(branch: string): string | undefined {
    return this.#db.one<{ id: string }>(
      "SELECT id FROM tasks WHERE facts ->> '$.workspace.worktree.branch' = ?",
      branch,
    )?.id;
  }

  saveProgress(facts: SavedTask, lease: Lease): void {
    const sql = "UPDATE tasks SET facts = ?, lease = ? WHERE id = ? AND status = 'running'";
    this.#db.later(
      () => this.#db.run(sql, JSON.stringify(facts), JSON.stringify(lease), lease.taskId),
      `task ${lease.taskId}`,
    );
  }

  get(id: string): TaskRecord | undefined {
    return this.#select("WHERE id = ?", id)[0];
  }

  /** The request is kept apart, since it may be large. */
  withRequest(record: TaskRecord): QueuedTask {
    const { id, title, agent, priority, createdAt, loopId } = record;
    const sql = `SELECT body, defaults, lane, other_lane AS otherLane FROM requests JOIN tasks ON id = task_id
      LEFT JOIN settings USING (task_id) WHERE task_id = ?`;
    const { body, defaults, lane, otherLane } = this.#db.one<Record<string, string | null>>(sql, id) ?? {};
    const given = { request: JSON.parse(body ?? "{}"), defaults: defaults ? JSON.parse(defaults) : undefined };
    const lanes: QueuedTask["lanes"] = otherLane ? [lane ?? agent, otherLane] : [lane ?? agent];
    return { id, title, agent, lanes, priority, createdAt, loopId, ...given };
  }

  /** The queued tasks whose turn it is. */
  next({ closedLanes, loopId, holdNew }: ClaimFilter, most: number): TaskRecord[] {
    const closed = "IN (SELECT value FROM json_each(?1))";
    return this.#select(
      `INDEXED BY tasks_by_turn
       WHERE status = 'queued' AND (NOT (lane ${closed} AND coalesce(other_lane, lane) ${closed}) OR facts ->> '$.work' IS NOT NULL)
         AND (facts ->> '$.waiting' IS NULL OR facts ->> '$.waiting.until' <= ?5)
         AND (loop_id IS NULL OR loop_id = ?2 OR retried_by_hand OR facts ->> '$.waiting' IS NOT NULL)
         AND (facts IS NOT NULL OR ?3 = 'none' OR (?3 = 'loop' AND loop_id IS NULL))
         AND ${DEPENDENCIES_MET}
       ORDER BY priority DESC, seq LIMIT ?4`,
      ...[JSON.stringify(closedLanes), loopId, holdNew, most, Date.now()],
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

  /** The newest task of a plan's item, from whichever loop. */
  latestOfItem({ file, kind, text, occurrence }: PlanItem): { item: PlanItem; record: TaskRecord } | undefined {
    const sql = `SELECT ${RECORD_COLUMNS}, body -> '$.planItem' AS item FROM requests JOIN tasks ON task_id = id
      WHERE body ->> '$.planItem.text' = ? AND body ->> '$.planItem.file' = ?
        AND body ->> '$.planItem.occurrence' = ? AND body ->> '$.planItem.kind' IS ? ORDER BY +seq DESC LIMIT 1`;
    const row = this.#db.one<{ item: string }>(sql, text, file, occurrence, kind ?? null);
    return row && { item: JSON.parse(row.item), record: TaskRecord.parse(row) };
  }

  /** The notes of the tasks of a plan or, with no plan, of a loop. The newest are first. */
  latestNotes({
    planFile,
    loopId,
    except,
  }: {
    planFile: string | null;
    loopId: string | null;
    except: string;
  }): string[] {
    const sql = `SELECT facts -> '$.report.notes' AS notes FROM tasks INDEXED BY tasks_with_notes
      WHERE facts ->> '$.report.notes[0]' IS NOT NULL AND id != ?3
        AND iif(?1 IS NULL, loop_id = ?2, (SELECT body ->> '$.planItem.file' FROM requests WHERE task_id = id) = ?1)
      ORDER BY ended_at IS NULL DESC, ended_at DESC LIMIT 400`;
    const rows = this.#db.all<{ notes: string }>(sql, planFile, loopId, except);
    return rows.flatMap(({ notes }) => JSON.parse(notes).reverse());
  }

  /** The place of the first task that was added at this time or later. */
  firstSince(time: number): number | undefined {
    return (
      this.#db.one<{ seq: number | null }>("SELECT min(seq) AS seq FROM tasks WHERE created_at >= ?", time)?.seq ??
      undefined
    );
  }

  planItemOf(id: string): PlanItem | null {
    const sql = "SELECT body -> '$.planItem' AS item FROM requests WHERE task_id = ?";
    return JSON.parse(this.#db.one<{ item: string | null }>(sql, id)?.item ?? "null");
  }

  /** Of the tasks that have ended since then, newest first. */
  failedHooks(since: number): { taskId: string; notice: Notice }[] {
    const sql = `SELECT id, facts ->> '$.failedHook' AS notice FROM tasks INDEXED BY tasks_by_failed_hook
      WHERE facts ->> '$.failedHook' IS NOT NULL AND ended_at >= ? ORDER BY ended_at DESC LIMIT 20`;
    const rows = this.#db.all<{ id: string; notice: string }>(sql, since);
    return rows.map(({ id, notice }) => ({ taskId: id, notice: JSON.parse(notice) }));
  }

  ofLoop(loopId: string): LoopTasks {
    const sql = `SELECT id, status, ended_at AS endedAt, facts ->> '$.loop.usage' AS usage FROM tasks
      WHERE facts ->> '$.loop.id' = ?`;
    const rows = this.#db.all<{ id: string; status: TaskStatus; endedAt: number | null; usage: string }>(sql, loopId);
    return new Map(rows.map(({ id, status, endedAt, usage }) => [id, { status, endedAt, usage: JSON.parse(usage) }]));
  }

  /** The tasks that ended in that time, and those that have not ended and were added before its end. Oldest first. */
  idsBetween(since: number, until: number, loopId: string | null): string[] {
    // A loop's task stays its own if it is approved or retried during the next.
    const sql = `SELECT id FROM tasks WHERE (ended_at >= ?1 AND ended_at < ?2) OR loop_id = ?3
      OR (status IN ('queued', 'running') AND created_at < ?2) ORDER BY seq`;
    return this.#db.all<{ id: string }>(sql, since, until, loopId).map(({ id }) => id);
  }

  /** The tasks that had ended badly by then, are not dismissed, and left an item undone or work that has not landed. */
  idsLeftOpen(before: number): string[] {
    const sql = `SELECT id FROM tasks JOIN requests ON task_id = id
      WHERE status IN ('failed', 'cancelled') AND ended_at < ? AND facts ->> '$.ending.dismissed' IS NULL
        AND (body -> '$.planItem' IS NOT NULL
          OR (facts ->> '$.workspace.worktree' IS NOT NULL AND facts ->> '$.change.size.files' > 0)) ORDER BY seq`;
    return this.#db.all<{ id: string }>(sql, before).map(({ id }) => id);
  }

  /** For a pass of a loop that repeats one prompt, the first later pass that succeeded. */
  laterPass({ seq, loopId }: TaskRecord): string | undefined {
    const sql = `SELECT id FROM tasks JOIN requests ON task_id = id
      WHERE loop_id = ? AND status = 'succeeded' AND seq > ? AND body ->> '$.origin' = 'repeat' ORDER BY seq LIMIT 1`;
    return this.#db.one<{ id: string }>(sql, loopId, seq)?.id;
  }

  /** When the task that is `count` from the last to have ended did so. */
  endOfLatest(count: number): number | undefined {
    const sql = "SELECT ended_at AS at FROM tasks WHERE ended_at IS NOT NULL ORDER BY ended_at DESC LIMIT 1 OFFSET ?";
    return this.#db.one<{ at: number }>(sql, count - 1)?.at;
  }

  /** The queued tasks that have run, and wait for a person or until a set time. */
  waiting(): TaskRecord[] {
    return this.#select("INDEXED BY tasks_waiting WHERE status = 'queued' AND facts ->> '$.waiting' IS NOT NULL");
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
    return this.#db.all(`SELECT ${RECORD_COLUMNS} FROM tasks ${clause}`, ...values).map((row) => TaskRecord.parse(row));
  }

  #writeRequest({ id, request, defaults }: QueuedTask): void {
    this.#db.run("REPLACE INTO requests VALUES (?, ?)", id, JSON.stringify(request));
    this.#db.run("REPLACE INTO settings VALUES (?, ?, NULL)", id, defaults ? JSON.stringify(defaults) : null);
  }

  #saveSettings(id: string, column: "defaults" | "job", value: object): void {
    const sql = `INSERT INTO settings (task_id, ${column}) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET ${column} = ?2`;
    this.#db.later(() => this.#db.run(sql, id, JSON.stringify(value)));
  }
}
