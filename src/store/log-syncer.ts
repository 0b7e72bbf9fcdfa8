import { closeSync, fdatasync, openSync } from "node:fs";
import { promisify } from "node:util";

/**
 * Puts SQLite's write-ahead log on the disk from another thread. While workers flood the disk, one sync can take a
 * second, and SQLite would make the watchdog wait for it.
 */
export class LogSyncer {
  readonly #fd: number;
  #current: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | null = null;

  /** SQLite locks the database's other files, and never this one, so a second descriptor disturbs nothing. */
  constructor(databasePath: string) {
    this.#fd = openSync(`${databasePath}-wal`, "r");
  }

  /** Resolves once all earlier commits would outlast a power cut. Those who ask during one sync share the next. */
  sync(): Promise<void> {
    this.#next ??= this.#current.then(() => {
      this.#next = null;
      const synced = promisify(fdatasync)(this.#fd);
      this.#current = synced.catch(() => {});
      return synced;
    });
    return this.#next;
  }

  close(): void {
    (this.#next ?? this.#current).catch(() => {}).then(() => closeSync(this.#fd));
  }
}
