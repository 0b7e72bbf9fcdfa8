import { access, mkdir, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import type { Heartbeat } from "../contract/status.ts";
import { isWithin } from "../git/paths.ts";
import { replaceFile, sizeOf } from "../os/files.ts";

/**
 * Replaces the file off the main thread, since a rename can wait long for a busy disk. Of the phases that pass
 * meanwhile, nobody could read any but the last, so only it is written.
 */
export class HeartbeatFile {
  readonly #root: string;
  readonly #path: () => string;
  readonly #onResult: (error: unknown) => void;
  #unwritten: Heartbeat | null = null;
  /** The last of the writes that are under way or waiting. */
  #writing: Promise<void> | null = null;

  /** `root` is the project's folder. `onResult` gets null after a write that worked. */
  constructor(root: string, path: () => string, onResult: (error: unknown) => void) {
    this.#root = root;
    this.#path = path;
    this.#onResult = onResult;
  }

  write(beat: Heartbeat): void {
    const waiting = this.#unwritten !== null;
    this.#unwritten = beat;
    if (waiting) return;
    const writing = (this.#writing ?? setImmediate())
      .then(() => this.#replace())
      .then(() => this.#onResult(null), this.#onResult)
      .finally(() => {
        if (this.#writing === writing) this.#writing = null;
      });
    this.#writing = writing;
  }

  /** For before anything that could lead someone to look: a spawn, a status, the daemon's exit. */
  async caughtUp(patienceMs: number): Promise<void> {
    if (this.#writing) await Promise.race([this.#writing, setTimeout(patienceMs)]);
  }

  async #replace(): Promise<void> {
    const [path, content] = [this.#path(), `${JSON.stringify(this.#unwritten)}\n`];
    this.#unwritten = null;
    await prepareFolder(dirname(path), this.#root);
    await replaceFile(path, content, 0o644);
  }
}

/** An agent's `git clean` may remove the folder at any time. A folder of the user's own is never made to ignore itself. */
async function prepareFolder(dir: string, root: string): Promise<void> {
  const ignore = join(dir, ".gitignore");
  if (sizeOf(ignore) > 0) return;
  // A project that has been moved or deleted must not come back as an empty folder.
  if (isWithin(dir, root)) await access(root);
  const made = await mkdir(dir, { recursive: true });
  if (made !== undefined || basename(dir) === ".selfbuild") await writeFile(ignore, "*\n");
}
