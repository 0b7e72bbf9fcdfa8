import type { Time } from "../machines/time.ts";
import { monotonicMs } from "../os/run-files.ts";

const PULSE_MS = 250;
/** A silence of the daemon's own that is this long is a gap: sleep, SIGSTOP, or a machine that has all but stalled. */
const GAP_MS = 750;

/** The watchdog's clock. It is monotonic, and stands still while the daemon does. */
export class WatchClock implements Time {
  #lastSeen = monotonicMs();
  #lost = 0;
  #epochOffset = Date.now() - this.#lastSeen;

  constructor() {
    setInterval(() => this.now(), PULSE_MS).unref();
  }

  now(): number {
    const system = monotonicMs();
    if (system - this.#lastSeen > GAP_MS) this.#lost += system - this.#lastSeen;
    this.#lastSeen = system;
    return system - this.#lost;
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

  /** A reading of this clock as one of the system's monotonic clock, which the next daemon starts from. */
  toSystem(reading: number): number {
    return reading + this.#lost;
  }
}
