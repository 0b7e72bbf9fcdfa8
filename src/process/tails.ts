import { type FSWatcher, watch } from "node:fs";
import { codeOf } from "../contract/refusal.ts";
import type { RunFiles } from "../os/run-files.ts";

/** A run that is printing is "hot", and polled this often until that many polls in a row find nothing. */
const HOT_POLL_MS = 20;
const POLLS_TO_COOL = 5;
/** Every run is read at least this often, whatever its watches report. */
const SWEEP_MS = 2000;
const SWEEPS_PER_CLOSE_LOOK = 5;

export interface Tailed {
  /** Reads one slice. `more` means that further output is already waiting. */
  poll(): Promise<"quiet" | "read" | "more">;
  /** Checks on the processes, which can vanish without changing a file. `closely` allows costlier checks. */
  inspect(closely: boolean): void;
}

interface Subscription {
  files: RunFiles;
  /** Empty while the run is polled. */
  watchers: FSWatcher[];
  quietPolls: number;
  polling: boolean;
}

/**
 * Decides when each run's files are read. A quiet run's files are watched. A busy one is polled instead, since a
 * watch floods the event loop. One shared sweep catches whatever a watch drops.
 */
export class Tails {
  readonly #all = new Map<Tailed, Subscription>();
  /** The runs that are polled. */
  readonly #hot = new Set<Tailed>();
  readonly #warn: (message: string) => void;
  #cancelTurn: (() => void) | null = null;
  #warned = false;

  constructor(warn: (message: string) => void) {
    this.#warn = warn;
    let sweeps = 0;
    setInterval(() => {
      sweeps++;
      for (const tailed of this.#all.keys()) {
        if (!this.#hot.has(tailed)) void this.check(tailed);
        tailed.inspect(sweeps % SWEEPS_PER_CLOSE_LOOK === 0);
      }
    }, SWEEP_MS).unref();
  }

  add(tailed: Tailed, files: RunFiles): void {
    this.#all.set(tailed, { files, watchers: [], quietPolls: 0, polling: false });
    this.wake(tailed);
  }

  remove(tailed: Tailed): void {
    unwatch(this.#all.get(tailed));
    this.#all.delete(tailed);
    this.#hot.delete(tailed);
  }

  /** Reads a run in the next turn of the event loop. */
  wake(tailed: Tailed): void {
    const subscription = this.#all.get(tailed);
    if (!subscription) return;
    unwatch(subscription);
    subscription.quietPolls = 0;
    this.#hot.add(tailed);
    this.#scheduleTurn(true);
  }

  /** Reads a run now. */
  async check(tailed: Tailed): Promise<void> {
    if (this.#all.has(tailed) && (await tailed.poll()) !== "quiet") this.wake(tailed);
  }

  #turn(): void {
    this.#cancelTurn = null;
    for (const tailed of this.#hot) void this.#pollIfIdle(tailed);
  }

  /** Each run is read by itself, so that none waits while another's output comes from the disk. */
  async #pollIfIdle(tailed: Tailed): Promise<void> {
    const subscription = this.#all.get(tailed);
    if (!subscription || subscription.polling) return;
    subscription.polling = true;
    const result = await tailed.poll();
    subscription.polling = false;
    if (!this.#all.has(tailed)) return;
    subscription.quietPolls = result === "quiet" ? subscription.quietPolls + 1 : 0;
    if (result === "more") return void setImmediate(() => this.#pollIfIdle(tailed));
    const cool = subscription.quietPolls >= POLLS_TO_COOL;
    // It is polled once more after its watch is set, for what was written in between.
    if (cool && (subscription.watchers.length > 0 || !this.#watch(tailed, subscription))) this.#hot.delete(tailed);
    else this.#scheduleTurn(false);
  }

  #scheduleTurn(atOnce: boolean): void {
    if (this.#cancelTurn && !atOnce) return;
    this.#cancelTurn?.();
    if (atOnce) {
      const immediate = setImmediate(() => this.#turn());
      this.#cancelTurn = () => clearImmediate(immediate);
    } else {
      const timeout = setTimeout(() => this.#turn(), HOT_POLL_MS);
      this.#cancelTurn = () => clearTimeout(timeout);
    }
  }

  #watch(tailed: Tailed, subscription: Subscription): boolean {
    try {
      const { files, watchers } = subscription;
      const wake = () => this.wake(tailed);
      // On macOS, a folder's watch misses writes to a file that is still open. It serves for the new `exit` file.
      for (const path of [files.path("stdout"), files.path("stderr"), files.dir])
        watchers.push(watch(path, wake).on("error", wake));
      return true;
    } catch (error) {
      unwatch(subscription);
      if (this.#warned || codeOf(error) === "ENOENT") return false;
      this.#warned = true;
      this.#warn(
        `Out of file watches (${codeOf(error)}). Workers are still supervised, but their output may show ${SWEEP_MS / 1000}s late. Raise fs.inotify.max_user_watches and max_user_instances.`,
      );
      return false;
    }
  }
}

function unwatch(subscription: Subscription | undefined): void {
  for (const watcher of subscription?.watchers.splice(0) ?? []) watcher.close();
}
