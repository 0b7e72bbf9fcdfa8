import type { Journal, RowQuery } from "../contract/journal.ts";
import type { LoopSummary } from "../contract/loop.ts";
import { Refusal } from "../contract/refusal.ts";
import type { Entry, Row } from "../contract/row.ts";
import { isoTime } from "../text/units.ts";
import type { Database } from "./database.ts";

/** While the disk refuses writes, rows wait in memory. Past this many, the periodic ones are let go. */
const MOST_WAITING = 20_000;

export class StoredJournal implements Journal {
  readonly #db: Database;
  readonly #listeners = new Set<(row: Row, json: string) => void>();
  /** Rows are committed in the order in which they are numbered, and none is dropped once it has a number. */
  #numbered: number;
  #committed: number;

  constructor(db: Database) {
    this.#db = db;
    this.#committed = db.one<{ seq: number | null }>("SELECT max(seq) AS seq FROM journal")?.seq ?? 0;
    this.#numbered = this.#committed;
  }

  append(entry: Entry): void {
    const db = this.#db;
    if (db.backlog > MOST_WAITING && (entry.event === "watchdog-health" || entry.event === "step")) return;
    db.later(this.#number(entry));
  }

  /** Commits a change together with the row that tells of it, or throws and keeps neither. */
  commitWith(entry: Entry, change: () => void): void {
    const insert = this.#number(entry);
    try {
      this.#db.commit(() => {
        change();
        insert();
      });
    } catch (error) {
      // The disk has refused the transaction, so the next row takes the number.
      if (error instanceof Refusal) this.#numbered--;
      throw error;
    }
  }

  /** Gives the entry the next number, and returns the write that stores it. */
  #number(entry: Entry): () => void {
    const at = Date.now();
    const row: Row = { seq: ++this.#numbered, ts: isoTime(at), ...entry };
    const json = JSON.stringify(row);
    const { runId = null, taskId = null } = entry as { runId?: string; taskId?: string };
    return () => {
      this.#db.run("INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?)", row.seq, at, row.event, runId, taskId, json);
      this.#db.onCommit(() => {
        this.#committed = row.seq;
        for (const listener of this.#listeners) listener(row, json);
      });
    };
  }

  read({ after = 0, limit = 1000, last, runId, taskId, event }: RowQuery): Row[] {
    const filters = Object.entries({ run_id: runId, task_id: taskId, event }).filter(
      ([, value]) => value !== undefined,
    );
    const where = filters.map(([column, value]) => `AND ${column} IN (${[value].flat().map(() => "?")})`).join(" ");
    const sql = `SELECT body FROM journal WHERE seq > ? ${where} ORDER BY seq ${last ? "DESC" : ""} LIMIT ?`;
    const rows = this.#db.all<{ body: string }>(sql, after, ...filters.flatMap(([, value]) => value ?? []), limit);
    return (last ? rows.reverse() : rows).map(({ body }) => JSON.parse(body));
  }

  /** Each loop that is on record, as it last ended. The latest comes first. */
  loops(): LoopSummary[] {
    const sql =
      "SELECT body -> '$.loop' AS loop FROM journal INDEXED BY ends_of_loops WHERE event = 'loop-ended' ORDER BY seq";
    const ends = this.#db.all<{ loop: string }>(sql).map(({ loop }): LoopSummary => JSON.parse(loop));
    return [...new Map(ends.map((loop) => [loop.id, loop])).values()].reverse();
  }

  lastSeq(): number {
    return this.#committed;
  }

  subscribe(listener: (row: Row, json: string) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}
