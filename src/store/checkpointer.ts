import { setImmediate } from "node:timers/promises";
import AsyncSqlite from "libsql/promise";
import { sizeOf } from "../os/files.ts";

/** About 4 MB of log. */
const COMMITS_PER_CHECKPOINT = 200;
/** SQLite starts its log again only after a pause in the writes. At this size, they are made to pause. */
export const LARGEST_LOG_BYTES = 128 * 2 ** 20;

/** The main thread's connection. */
interface Writer {
  /** Commits a change that means nothing. */
  touch(): void;
  checkpoint(): void;
}

/**
 * Copies SQLite's write-ahead log into the database from another thread, while the main thread goes on writing. A
 * checkpoint waits for the disk twice, and while workers flood the disk that can take seconds.
 */
export class Checkpointer {
  readonly #connection: AsyncSqlite;
  readonly #log: string;
  readonly #writer: Writer;
  /** The commits since the last copy began. */
  #commits = 0;
  #closing = false;
  #running: Promise<void> | null = null;

  constructor(databasePath: string, writer: Writer) {
    this.#connection = new AsyncSqlite(databasePath, {});
    this.#log = `${databasePath}-wal`;
    this.#writer = writer;
  }

  noteCommit(): void {
    this.#commits++;
    if (this.#running || this.#closing || (this.#commits < COMMITS_PER_CHECKPOINT && !this.#isLogTooLarge())) return;
    // On a full disk it fails, which loses nothing: the log stays whole.
    this.#running = this.#run()
      .catch(() => {})
      .finally(() => {
        this.#running = null;
      });
  }

  /** Starts no further copy, and returns the one that is under way. */
  stop(): Promise<void> | null {
    this.#closing = true;
    return this.#running;
  }

  close(): void {
    this.#connection.close();
  }

  async #run(): Promise<void> {
    await setImmediate();
    while (this.#commits > 0 && !this.#closing) {
      // SQLite before 3.51.3 can lose pages if the log starts again just as a checkpoint begins. A log that holds
      // something new cannot start again.
      this.#writer.touch();
      this.#commits = 0;
      await this.#connection.exec("PRAGMA wal_checkpoint(PASSIVE)");
      if (this.#isLogTooLarge()) break;
    }
    if (this.#closing) return;
    if (this.#isLogTooLarge()) this.#writer.checkpoint();
    // The write that starts the log again syncs its header. That is done now, so that a kill's write need not.
    this.#writer.touch();
  }

  #isLogTooLarge(): boolean {
    return sizeOf(this.#log) > LARGEST_LOG_BYTES;
  }
}
