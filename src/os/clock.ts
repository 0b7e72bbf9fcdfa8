import { setImmediate, setTimeout } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import type { Time } from "../machines/time.ts";
import { monotonicMs } from "./run-files.ts";

const PULSE_MS = 250;
/** If the whole process does not run for this long, it may have been suspended. */
const GAP_MS = 750;
/** A longer gap is a suspension, as by sleep. A shorter one is an overloaded machine, unless SIGCONT ends it. */
const LONGEST_STALL_MS = 5000;
/** How long after a gap its SIGCONT may come. */
const SIGNAL_MS = 20;

/** A second thread, which adds up the time for which it has been running. A suspension stops it; a busy daemon does not. */
const AWAKE_COUNTER = `
const awakeMs = process.getBuiltinModule("node:worker_threads").workerData;
const now = () => process.hrtime.bigint() / 1000000n;
let last = now();
setInterval(() => {
  const elapsed = now() - last;
  last += elapsed;
  if (elapsed <= ${GAP_MS}) Atomics.add(awakeMs, 0, elapsed);
}, ${PULSE_MS});`;

/**
 * The watchdog's clock. It is monotonic, and stands still while the daemon is suspended, since its workers usually are
 * too. It keeps running while the daemon is only busy, blocked or short of CPU.
 */
export class WatchClock implements Time {
  readonly #awakeMs = new BigInt64Array(new SharedArrayBuffer(8));
  #last = { systemMs: monotonicMs(), awakeMs: 0 };
  #suspendedMs = 0;
  #continuedAt = -Infinity;
  #epochOffset = Date.now() - this.#last.systemMs;

  constructor() {
    setInterval(() => this.now(), PULSE_MS).unref();
    process.on("SIGCONT", () => {
      this.#continuedAt = monotonicMs();
    });
    // If the thread cannot start, every stall counts as a gap, which errs in favour of the workers.
    new Worker(AWAKE_COUNTER, { eval: true, workerData: this.#awakeMs, execArgv: [] }).on("error", () => {}).unref();
  }

  now(): number {
    const [systemMs, awakeMs] = [monotonicMs(), Number(Atomics.load(this.#awakeMs, 0))];
    const unaccountedMs = systemMs - this.#last.systemMs - (awakeMs - this.#last.awakeMs);
    if (unaccountedMs > GAP_MS) void this.#takeGap(unaccountedMs, this.#last.systemMs);
    this.#last = { systemMs, awakeMs };
    return systemMs - this.#suspendedMs;
  }

  epoch(): number {
    return Date.now();
  }

  /** Both clocks at once. Their difference holds steady, so a deadline is shown the same each time. */
  instant(): { now: number; epoch: number } {
    const now = this.now();
    if (Math.abs(Date.now() - now - this.#epochOffset) > 5) this.#epochOffset = Date.now() - now;
    return { now, epoch: now + this.#epochOffset };
  }

  /** Converts a reading of this clock to the system's monotonic clock, which the next daemon starts from. */
  toSystem(reading: number): number {
    return reading + this.#suspendedMs;
  }

  /** The clock stands still over a gap until its cause is known. After a mere stall, it then makes up the time. */
  async #takeGap(gapMs: number, since: number): Promise<void> {
    this.#suspendedMs += gapMs;
    if (gapMs > LONGEST_STALL_MS) return;
    await setTimeout(SIGNAL_MS);
    await setImmediate();
    if (this.#continuedAt < since) this.#suspendedMs -= gapMs;
  }
}
