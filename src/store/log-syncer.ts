import { closeSync, fdatasync, openSync } from "node:fs";
import { promisify } from "node:util";
import { shareCalls } from "../os/share-calls.ts";

/**
 * Puts SQLite's write-ahead log on the disk from another thread. While workers flood the disk, one sync can take a
 * second, and SQLite would make the watchdog wait for it.
 */
export class LogSyncer {
  readonly #fd: number;
  readonly #sync = shareCalls(() => promisify(fdatasync)(this.#fd));
  #latest: Promise<void> = Promise.resolve();

  /** SQLite locks the database's other files, and never this one, so a second descriptor disturbs nothing. */
  constructor(databasePath: string) {
    this.#fd = openSync(`${databasePath}-wal`, "r");
  }

  /** Resolves once all earlier commits would outlast a power cut. */
  sync(): Promise<void> {
    this.#latest = this.#sync();
    return this.#latest;
  }

  close(): void {
    this.#latest.catch(() => {}).then(() => closeSync(this.#fd));
  }
}
