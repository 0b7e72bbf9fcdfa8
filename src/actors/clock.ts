import { monotonicMs } from "../os/run-files.ts";
import type { Time } from "../protocol/effects.ts";

const PULSE_MS = 250;
/** A silence of the daemon's own that is this long is a gap: sleep, SIGSTOP, or a machine that has all but stalled. */
const GAP_MS = 750;
const LONGEST_TIMEOUT = 2 ** 31 - 1;

interface Timer {
  due: number;
  prepare: (() => void) | undefined;
  /** Null once cancelled. */
  fire: (() => void) | null;
  handle?: NodeJS.Timeout;
}

/** The watchdog's clock, for the machines' `after` transitions. It is monotonic, and stands still while the daemon does. */
export class WatchClock implements Time {
  #lastSeen = monotonicMs();
  #lost = 0;
  #epochOffset = Date.now() - this.#lastSeen;
  #prepare: Timer["prepare"];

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

  /** The timers that `schedule` sets call `prepare` when they fall due, and fire only if that has not cancelled them. */
  preparing(prepare: () => void, schedule: () => void): void {
    this.#prepare = prepare;
    schedule();
    this.#prepare = undefined;
  }

  setTimeout(fire: () => void, delay: number): Timer {
    const timer: Timer = { due: this.now() + delay, prepare: this.#prepare, fire };
    if (delay !== Infinity) this.#arm(timer, delay);
    return timer;
  }

  clearTimeout(timer: Timer): void {
    clearTimeout(timer.handle);
    timer.fire = null;
  }

  #arm(timer: Timer, ms: number): void {
    timer.handle = setTimeout(() => this.#check(timer), Math.min(Math.ceil(ms), LONGEST_TIMEOUT));
  }

  #check(timer: Timer): void {
    const left = timer.due - this.now();
    if (left > 0) {
      this.#arm(timer, left);
      return;
    }
    timer.prepare?.();
    timer.fire?.();
  }
}
