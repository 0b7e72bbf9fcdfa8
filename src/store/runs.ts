import type { RunFacts } from "../machines/worker/facts.ts";
import type { Database } from "./database.ts";

/** A folder and a few small files, beside the output itself. */
const FOLDER_BYTES = 24_576;

export class RunStore {
  readonly #db: Database;
  /** Saved but not yet on disk. On a full disk they are still the truth. */
  readonly #unsaved = new Map<string, RunFacts>();

  constructor(db: Database) {
    this.#db = db;
  }

  save(run: RunFacts): void {
    const db = this.#db;
    this.#unsaved.set(run.id, run);
    db.later(() => {
      const bytes = run.end ? FOLDER_BYTES + run.progress.bytes + run.cursor.transcript + run.cursor.timing : 0;
      db.run(
        `INSERT INTO runs (id, task_id, ended_at, bytes, facts) VALUES (?, ?, ?, ?, ?)
         ON CONFLICT (id) DO UPDATE SET ended_at = excluded.ended_at, bytes = excluded.bytes, facts = excluded.facts`,
        ...[run.id, run.taskId, run.end && Math.round(run.end.at), bytes, JSON.stringify(run)],
      );
      db.onCommit(() => this.#unsaved.get(run.id) === run && this.#unsaved.delete(run.id));
    }, `run ${run.id}`);
  }

  get(id: string): RunFacts | undefined {
    return this.#unsaved.get(id) ?? this.#select("WHERE id = ?", id)[0];
  }

  ofTask(taskId: string): RunFacts[] {
    return this.#select("WHERE task_id = ? ORDER BY seq", taskId);
  }

  lastOfSession(id: string): RunFacts | undefined {
    return this.#select("WHERE facts ->> '$.progress.session.id' = ? ORDER BY seq DESC LIMIT 1", id)[0];
  }

  unfinished(): RunFacts[] {
    return this.#select("WHERE ended_at IS NULL");
  }

  /** Those that were live at some time after `since`, newest first. */
  recent(since: number, limit: number): RunFacts[] {
    return [
      ...this.unfinished().reverse(),
      ...this.#select("WHERE ended_at >= ? ORDER BY ended_at DESC LIMIT ?", since, limit),
    ];
  }

  /** Those that wedged, and ended after `since`. Those that were stuck longest come first. */
  wedged(since: number, limit: number): RunFacts[] {
    return this.#select(
      `WHERE json_array_length(facts, '$.wedges') > 0 AND ended_at >= ?
        ORDER BY (SELECT sum((value ->> 'untilMs') - (value ->> 'fromMs')) FROM json_each(facts, '$.wedges')) DESC LIMIT ?`,
      ...[since, limit],
    );
  }

  /** The runs of other tasks that were live at some time while this one was. */
  alongside({ taskId, startedAt, end }: RunFacts): RunFacts[] {
    const runs = this.#select("WHERE (ended_at IS NULL OR ended_at > ?) AND task_id != ?", startedAt, taskId);
    return runs.filter((other) => other.startedAt < (end?.at ?? Infinity));
  }

  /** Whether two recent runs of this command were live at once, and both passed. */
  havePassedSideBySide({ title, role }: RunFacts): boolean {
    const passed = this.#select(
      "WHERE ended_at IS NOT NULL AND facts ->> '$.role' = ? ORDER BY ended_at DESC LIMIT 50",
      role,
    ).filter((run) => run.title === title && run.end?.outcome === "succeeded");
    // Half of each, since a check may need its port for only a part of its time.
    const middle = ({ startedAt, end }: RunFacts) => (startedAt + (end?.at ?? 0)) / 2;
    const covers = (run: RunFacts, at: number) => run.startedAt < at && at < (run.end?.at ?? 0);
    return passed.some((a) => passed.some((b) => a !== b && covers(a, middle(b)) && covers(b, middle(a))));
  }

  /** Whether the agent's model has answered in a run that was live at some time after `since`. */
  hasAnswered(agent: string, since: number): boolean {
    const sql = `SELECT 1 FROM runs WHERE (ended_at IS NULL OR ended_at > ?) AND facts ->> '$.agent' = ?
      AND facts ->> '$.progress.last' IS NOT NULL LIMIT 1`;
    return this.#db.one(sql, since, agent) !== undefined;
  }

  idsStartingWith(prefix: string): string[] {
    const sql = "SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || char(1114111) ORDER BY id LIMIT 5";
    return this.#db.all<{ id: string }>(sql, prefix).map(({ id }) => id);
  }

  #select(clause: string, ...values: (string | number)[]): RunFacts[] {
    const rows = this.#db.all<{ id: string; facts: string }>(`SELECT id, facts FROM runs ${clause}`, ...values);
    return rows.map(({ id, facts }) => this.#unsaved.get(id) ?? JSON.parse(facts));
  }
}
