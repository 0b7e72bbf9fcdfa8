import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { replaceFile, sizeOf } from "../os/files.ts";
import type { Heartbeat } from "../protocol/status.ts";

/** Of the phases that pass within one turn of the event loop, nobody could read any but the last, so only it is written. */
export class HeartbeatFile {
  readonly #path: () => string;
  readonly #onResult: (error: unknown) => void;
  #unwritten: Heartbeat | null = null;

  /** `onResult` gets null after a write that worked. */
  constructor(path: () => string, onResult: (error: unknown) => void) {
    this.#path = path;
    this.#onResult = onResult;
  }

  write(beat: Heartbeat): void {
    if (!this.#unwritten) setImmediate(() => this.flush());
    this.#unwritten = beat;
  }

  /** For before anything that could lead someone to look: a spawn, a status, the daemon's exit. */
  flush(): void {
    if (!this.#unwritten) return;
    const content = `${JSON.stringify(this.#unwritten)}\n`;
    this.#unwritten = null;
    try {
      prepareFolder(dirname(this.#path()));
      replaceFile(this.#path(), content, 0o644);
      this.#onResult(null);
    } catch (error) {
      this.#onResult(error);
    }
  }
}

/** An agent's `git clean` may remove the folder at any time. A folder of the user's own is never made to ignore itself. */
function prepareFolder(dir: string): void {
  const ignore = join(dir, ".gitignore");
  if (sizeOf(ignore) > 0) return;
  if (mkdirSync(dir, { recursive: true }) !== undefined || basename(dir) === ".selfbuild") writeFileSync(ignore, "*\n");
}
