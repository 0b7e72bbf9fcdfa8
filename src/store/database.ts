import { closeSync, openSync } from "node:fs";
import Sqlite from "libsql";
import { codeOf, messageOf, Refusal } from "../contract/refusal.ts";
import { sizeOf } from "../os/files.ts";
import { Checkpointer, LARGEST_LOG_BYTES } from "./checkpointer.ts";
import { LogSyncer } from "./log-syncer.ts";
import { MIGRATIONS } from "./migrations/index.ts";

/** Checking takes time in proportion to the file, so a larger one's damage is found when it is met. */
const LARGEST_CHECKED = 4 * 2 ** 20;
const RETRY_MS = 1000;
/** Enough for all that hundreds of live runs touch, so that reading it never waits for the disk. */
const CACHE_KIB = 16 * 1024;

type Value = string | number | null;

/**
 * SQLite, with writes that nobody waits for gathered into one transaction for each turn of the event loop. So all
 * that the machines decide on one event is saved whole, or not at all. If the disk refuses it, it is kept and tried again, and
 * the watchdog goes on meanwhile.
 */
export class Database {
  readonly #sqlite: Sqlite.Database;
  readonly #log: LogSyncer;
  readonly #checkpointer: Checkpointer;
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #pending = new Map<unknown, () => void>();
  #afterCommit: (() => void)[] = [];
  #scheduled = false;
  /** True while writes are made and their callbacks called. A read from one of those must not start the next commit. */
  #committing = false;
  /** Why the last write failed, until one succeeds. */
  failure: string | null = null;

  constructor(path: string) {
    closeSync(openSync(path, "a", 0o600));
    this.#sqlite = new Sqlite(path);
    try {
      this.#open(path);
    } catch (error) {
      if (error instanceof Refusal) throw error;
      if (!/NOTADB|CORRUPT/.test(codeOf(error) ?? ""))
        throw new Refusal(507, `Cannot open ${path}: ${messageOf(error)}.`);
      throw corrupt(path, messageOf(error));
    }
    this.#log = new LogSyncer(path);
    this.#checkpointer = new Checkpointer(path, {
      touch: () => this.commit(() => this.run("REPLACE INTO notes VALUES ('checkpoint', random())")),
      checkpoint: () => this.#sqlite.exec("PRAGMA wal_checkpoint(PASSIVE)"),
    });
  }

  /** Reads see all earlier writes, unless the disk is refusing those. */
  all<Row>(sql: string, ...values: Value[]): Row[] {
    if (!this.failure && !this.#committing) this.flush();
    return this.#prepared(sql).all(values) as Row[];
  }

  one<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.all<Row>(sql, ...values)[0];
  }

  /** Only within `later` or `commit`. Returns the number of rows changed. */
  run(sql: string, ...values: Value[]): number {
    return this.#prepared(sql).run(values).changes;
  }

  /** Queues a write. Of several with one `key`, only the last is made. */
  later(write: () => void, key: unknown = write): void {
    this.#pending.set(key, write);
    this.#schedule();
  }

  /** From within a write: calls back if its transaction commits. */
  onCommit(callback: () => void): void {
    this.#afterCommit.push(callback);
  }

  get backlog(): number {
    return this.#pending.size;
  }

  /** Makes the queued writes and then `write`, or throws and makes none. They outlast a crash of the daemon. */
  commit<T>(write?: () => T): T {
    if (!write && this.#pending.size === 0) return undefined as T;
    this.#committing = true;
    try {
      const result = this.#transact(write);
      this.#checkpointer.noteCommit();
      for (const callback of this.#afterCommit.splice(0)) callback();
      return result;
    } finally {
      this.#committing = false;
    }
  }

  /** Resolves once all that has been committed would outlast a power cut too. */
  sync(): Promise<void> {
    return this.#log.sync();
  }

  #transact<T>(write: (() => T) | undefined): T {
    let result: T;
    try {
      this.run("BEGIN IMMEDIATE");
      for (const queued of this.#pending.values()) queued();
      result = write?.() as T;
      this.run("COMMIT");
    } catch (error) {
      throw this.#rollBack(error);
    }
    if (this.#pending.size > 0) this.failure = null;
    this.#pending.clear();
    return result;
  }

  /** Gives free pages back to the file system. */
  shrink(): void {
    this.#sqlite.exec("PRAGMA incremental_vacuum(2000)");
  }

  async close(): Promise<void> {
    this.flush();
    const copying = this.#checkpointer.stop();
    if (copying) await copying;
    this.#checkpointer.close();
    // So that the one file is the whole database, for whoever copies it. A full disk can refuse, and loses nothing.
    if (!this.failure) this.#sqlite.exec("PRAGMA wal_checkpoint(TRUNCATE)");
    this.#log.close();
    this.#sqlite.close();
  }

  #open(path: string): void {
    // `unwedge status` may be reading the log that a crash left.
    this.#sqlite.exec("PRAGMA busy_timeout = 1000");
    const format = this.one<{ user_version: number }>("PRAGMA user_version")?.user_version ?? 0;
    if (format > MIGRATIONS.length) {
      const formats = `format ${format}, and this version reads up to ${MIGRATIONS.length}`;
      throw new Refusal(409, `${path} was written by a newer unwedge (${formats}). It is untouched. Upgrade unwedge.`);
    }
    const check =
      sizeOf(path) > LARGEST_CHECKED ? "ok" : this.one<{ quick_check: string }>("PRAGMA quick_check(1)")?.quick_check;
    if (check !== "ok") throw corrupt(path, check?.replaceAll("\n", " ") ?? "");
    if (format === 0) this.#sqlite.exec("PRAGMA auto_vacuum = INCREMENTAL");
    this.#sqlite.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -${CACHE_KIB}`);
    // Checkpoints are the Checkpointer's. Its connection can hold the write lock for an instant.
    this.#sqlite.exec(
      `PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = ${LARGEST_LOG_BYTES}; PRAGMA busy_timeout = 100`,
    );
    for (const [from, migration] of MIGRATIONS.entries()) {
      if (from < format) continue;
      this.#sqlite.exec("BEGIN");
      migration(this.#sqlite);
      this.#sqlite.exec(`PRAGMA user_version = ${from + 1}; COMMIT`);
    }
  }

  #rollBack(error: unknown): unknown {
    this.#afterCommit = [];
    // A statement that has failed stays unusable.
    this.#statements.clear();
    if (this.#sqlite.inTransaction) this.#sqlite.exec("ROLLBACK");
    if (!codeOf(error)?.startsWith("SQLITE")) return error;
    this.failure = `The database cannot be written: ${messageOf(error)}. Check the disk that holds the state folder.`;
    // A write of its own, so that the recovery is noticed even if nothing else is written.
    this.later(() => this.#sqlite.exec("REPLACE INTO notes VALUES ('probe', hex(randomblob(8192)))"), "probe");
    return new Refusal(507, this.failure);
  }

  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    const flush = () => {
      this.#scheduled = false;
      this.flush();
    };
    if (this.failure) setTimeout(flush, RETRY_MS);
    else setImmediate(flush);
  }

  /** Makes the queued writes now, if the disk will take them. */
  flush(): void {
    try {
      this.commit();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }

  #prepared(sql: string): Sqlite.Statement {
    const statement = this.#statements.get(sql) ?? this.#sqlite.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}

function corrupt(path: string, why: string): Refusal {
  return new Refusal(
    409,
    `${path} is corrupt (${why}). It is left as it is. Restore it, or move it away to start with no history.`,
  );
}

/** Takes a lock that the kernel drops when this process ends, however it ends. Null if another process holds it. */
export function takeLock(path: string): { release(): void } | null {
  closeSync(openSync(path, "a", 0o600));
  const lock = new Sqlite(path);
  try {
    lock.exec("PRAGMA busy_timeout = 50; PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
    return { release: () => void (lock.inTransaction && lock.exec("ROLLBACK")) };
  } catch (error) {
    lock.close();
    if (codeOf(error) === "SQLITE_BUSY") return null;
    throw error;
  }
}
