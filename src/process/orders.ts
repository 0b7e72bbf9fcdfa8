import { codeOf } from "../contract/refusal.ts";
import type { Channel, RunFacts, RunProcess } from "../machines/worker/facts.ts";
import { closeStdin, ring } from "../os/bell.ts";
import type { WatchClock } from "../os/clock.ts";
import { replaceFileSync } from "../os/files.ts";
import { processes } from "../os/processes.ts";
import type { NewOrders, RunFiles } from "../os/run-files.ts";
import { noteShortage } from "../os/shortage.ts";
import { send, type Tree } from "../os/tree.ts";
import { noteOf, writeLines } from "./stdin.ts";
import { WAKES_EARLY } from "./wrapper.ts";

const RETRY_MS = 500;

export interface OrderDependencies {
  clock: WatchClock;
  /** Writes the machines' unsaved facts to disk, or throws. */
  commit(): void;
}

/**
 * Brings a running process up to date with its run's facts: what is to be written to its stdin, whether that is closed,
 * and its guard's deadline. Each step may be repeated, so a new daemon simply does them all.
 */
export class RunOrders {
  readonly #files: RunFiles;
  readonly #tree: Tree;
  readonly #dependencies: OrderDependencies;
  readonly #wrote: (bytes: number) => void;
  /** On the watchdog's clock. A budget that is shortened runs out no earlier than this. */
  budgetsChangedAt = -Infinity;
  #run: RunFacts;
  /** Null before the process has been found, and once it has ended. */
  #process: RunProcess | null = null;
  /** The `wall` budget that the guard was last told of. Undefined if this daemon has told it none. */
  #toldWall: number | null | undefined;
  #retry: NodeJS.Timeout | undefined;

  constructor(
    run: RunFacts,
    files: RunFiles,
    tree: Tree,
    dependencies: OrderDependencies,
    wrote: (bytes: number) => void,
  ) {
    this.#run = run;
    this.#files = files;
    this.#tree = tree;
    this.#dependencies = dependencies;
    this.#wrote = wrote;
  }

  begin(process: RunProcess): void {
    this.#process = process;
    this.#carryOut();
  }

  update(run: RunFacts): void {
    if (run.budgets !== this.#run.budgets) this.budgetsChangedAt = this.#dependencies.clock.now();
    this.#run = run;
    // Let the machines finish their step, so that all of it is saved in one transaction.
    queueMicrotask(() => this.#carryOut());
  }

  stop(): void {
    this.#process = null;
    clearTimeout(this.#retry);
  }

  #carryOut(): void {
    clearTimeout(this.#retry);
    const [run, process] = [this.#run, this.#process];
    if (!process) return;
    try {
      if (run.channel) this.#speak(run, run.channel);
      this.#tellGuard(run, process.guard.pid);
    } catch (error) {
      // The disk is full, or descriptors are short. A missing file means that the run has ended.
      noteShortage(error);
      if (codeOf(error) !== "ENOENT") this.#retry = setTimeout(() => this.#carryOut(), RETRY_MS).unref();
    }
  }

  #speak(run: RunFacts, channel: Channel): void {
    const { unwritten, bytes, closedMs } = channel;
    if (closedMs === null || unwritten.length > 0) {
      // Nothing reaches the agent that the next daemon would not know of.
      this.#dependencies.commit();
      writeLines(this.#files, unwritten, noteOf(run, channel));
      ring(this.#files);
      if (unwritten.length > 0) this.#wrote(bytes);
    }
    if (closedMs !== null) closeStdin(this.#files);
  }

  #tellGuard({ budgets: { wall, grace }, guardWall, origin }: RunFacts, guard: number): void {
    if (wall === this.#toldWall || (wall === guardWall && !this.#files.has("wall"))) return;
    const wallAt = wall === null ? null : this.#dependencies.clock.toSystem(origin) + wall;
    replaceFileSync(this.#files.path("wall"), JSON.stringify({ wallAt, graceMs: grace } satisfies NewOrders));
    this.#toldWall = wall;
    if ((wall ?? Infinity) < (guardWall ?? Infinity)) this.#wakeGuard(guard).catch(noteShortage);
  }

  /** The guard sleeps until the first `wall`. One that an older release started would take this for its dismissal. */
  async #wakeGuard(guard: number): Promise<void> {
    if (!(await processes.commandOf(guard)).includes(WAKES_EARLY)) return;
    for (const { pid, ppid } of await this.#tree.members()) if (ppid === guard) send(pid, "SIGKILL");
  }
}
