import { type FSWatcher, watch } from "node:fs";
import { codeOf } from "../../contract/refusal.ts";

const HOT_POLL_MS = 20;
const POLLS_TO_COOL = 5;
const SWEEP_MS = 2000;
/** A watch seldom drops an event, and each tick reads the run too, so it is read only in every so many sweeps. */
const SWEEPS_PER_DOUBT = 30;
const SWEEPS_PER_CLOSE_LOOK = 5;
/** The most that reading may take of one turn of the event loop. */
const TURN_MS = 5;

export interface Tailed {
  /** Reads one slice. `more` means that further output is already waiting. */
  poll(): "quiet" | "read" | "more";
  /** Looks, now and then, for what no file would show. */
  inspect(closely: boolean): void;
}

interface Subscription {
  dir: string;
  watcher: FSWatcher | null;
  quietPolls: number;
}

/**
 * Decides when each run's files are read. A quiet run has a watch on its folder. A busy one is polled instead, since a
 * watch floods the event loop. One shared sweep catches whatever a watch drops.
 */
export class Tails {
  readonly #all = new Map<Tailed, Subscription>();
  /** In the order of their next turn. */
  readonly #hot = new Set<Tailed>();
  readonly #warn: (message: string) => void;
  #cancelTurn: (() => void) | null = null;
  #warned = false;

  constructor(warn: (message: string) => void) {
    this.#warn = warn;
    let sweeps = 0;
    setInterval(() => {
      const doubting = ++sweeps % SWEEPS_PER_DOUBT === 0;
      for (const [tailed, { watcher }] of this.#all) {
        if (!this.#hot.has(tailed) && (doubting || !watcher)) this.check(tailed);
        tailed.inspect(sweeps % SWEEPS_PER_CLOSE_LOOK === 0);
      }
    }, SWEEP_MS).unref();
  }

  add(tailed: Tailed, dir: string): void {
    this.#all.set(tailed, { dir, watcher: null, quietPolls: 0 });
    this.wake(tailed);
  }

  remove(tailed: Tailed): void {
    this.#all.get(tailed)?.watcher?.close();
    this.#all.delete(tailed);
    this.#hot.delete(tailed);
  }

  /** Has a run read in the next turn. */
  wake(tailed: Tailed): void {
    const subscription = this.#all.get(tailed);
    if (!subscription) return;
    subscription.watcher?.close();
    Object.assign(subscription, { watcher: null, quietPolls: 0 });
    this.#hot.add(tailed);
    this.#scheduleTurn(true);
  }

  /** Has a run read now. */
  check(tailed: Tailed): void {
    if (this.#all.has(tailed) && tailed.poll() !== "quiet") this.wake(tailed);
  }

  #turn(): void {
    this.#cancelTurn = null;
    const deadline = performance.now() + TURN_MS;
    let behind = false;
    for (const tailed of [...this.#hot]) {
      if (performance.now() > deadline) {
        behind = true;
        break;
      }
      const result = tailed.poll();
      const subscription = this.#all.get(tailed);
      if (!subscription) continue;
      behind ||= result === "more";
      subscription.quietPolls = result === "quiet" ? subscription.quietPolls + 1 : 0;
      this.#hot.delete(tailed);
      // It is polled once more after its watch is set, for what was written in between.
      if (subscription.quietPolls >= POLLS_TO_COOL && subscription.watcher) continue;
      if (subscription.quietPolls >= POLLS_TO_COOL && !this.#watch(tailed, subscription)) continue;
      this.#hot.add(tailed);
    }
    if (this.#hot.size > 0) this.#scheduleTurn(behind);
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
      subscription.watcher = watch(subscription.dir, () => this.wake(tailed)).on("error", () => this.wake(tailed));
      return true;
    } catch (error) {
      if (this.#warned || codeOf(error) === "ENOENT") return false;
      this.#warned = true;
      this.#warn(
        `Out of file watches (${codeOf(error)}). Workers are still supervised, but their output may show ${SWEEP_MS / 1000}s late. Raise fs.inotify.max_user_watches and max_user_instances.`,
      );
      return false;
    }
  }
}
