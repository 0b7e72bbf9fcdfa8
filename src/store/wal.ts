import { closeSync, fdatasync, fstatSync, openSync } from "node:fs";
import { promisify } from "node:util";

const FULL_BYTES = 4 * 2 ** 20;
/** A sync that takes longer than this met a busy disk, and so would the checkpoint's own. */
const QUICK_MS = 50;

/** The log shrinks to its usual size at each checkpoint. If the disk stays busy, SQLite makes one anyway at 64 MiB. */
export const WAL_PRAGMAS = `
  PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
  PRAGMA journal_size_limit = ${FULL_BYTES}; PRAGMA wal_autocheckpoint = 16384`;

/**
 * Keeps the watchdog from waiting for the disk. While workers flood it, one sync can take a second, and SQLite would
 * make its syncs on the main thread. So the write-ahead log is synced from another, and is checkpointed only at a
 * moment when the disk has just been quick.
 */
export class WriteAheadLog {
  readonly #fd: number;
  readonly #checkpoint: () => void;
  #current: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | null = null;
  #closed = false;

  /** SQLite locks the database's other files, and never this one, so a second descriptor disturbs nothing. */
  constructor(databasePath: string, checkpoint: () => void) {
    this.#fd = openSync(`${databasePath}-wal`, "r");
    this.#checkpoint = checkpoint;
  }

  /** Resolves once all earlier commits would outlast a power cut. Those who ask during one sync share the next. */
  sync(): Promise<void> {
    this.#next ??= this.#current.then(() => {
      this.#next = null;
      const synced = this.#syncAndTrim();
      this.#current = synced.catch(() => {});
      return synced;
    });
    return this.#next;
  }

  /** For after each commit. */
  tend(): void {
    // Nobody waits for this one, and a disk that fails it fails the next commit too.
    if (!this.#next && this.#isFull()) this.sync().catch(() => {});
  }

  close(): void {
    this.#closed = true;
    (this.#next ?? this.#current).catch(() => {}).then(() => closeSync(this.#fd));
  }

  async #syncAndTrim(): Promise<void> {
    const began = performance.now();
    await promisify(fdatasync)(this.#fd);
    if (performance.now() - began < QUICK_MS && this.#isFull()) this.#checkpoint();
  }

  #isFull(): boolean {
    return !this.#closed && fstatSync(this.#fd).size > FULL_BYTES;
  }
}
