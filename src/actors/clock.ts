import { monotonicMs } from "../os/run-files.ts";
import { BREATH, type Time } from "../protocol/effects.ts";

const PULSE_MS = 250;
/** A silence of the daemon's own that is this long is a gap: sleep, SIGSTOP, or a machine that has all but stalled. */
const GAP_MS = 750;
const LONGEST_TIMEOUT = 2 ** 31 - 1;

interface Timer {
  due: number;
  fire: () => void;
  handle?: NodeJS.Timeout;
}

/**
 * The watchdog's clock, for the machines' `after` transitions. It is monotonic, it stands still while the daemon does,
 * and it lets waiting output be read before any timer fires, so that no verdict rests on old news.
 */
export class WatchClock implements Time {
  readonly #beforeFiring: () => void;
  readonly #due = new Set<Timer>();
  #lastSeen = monotonicMs();
  #lost = 0;
  #epochOffset = Date.now() - this.#lastSeen;

  constructor(beforeFiring: () => void) {
    this.#beforeFiring = beforeFiring;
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

  setTimeout(fire: () => void, delay: number): Timer {
    const timer: Timer = { due: this.now() + delay, fire };
    // A turn of the event loop is no deadline, and needs no reading first.
    if (delay === BREATH) timer.handle = setTimeout(fire, 0);
    else if (delay !== Infinity) this.#arm(timer);
    return timer;
  }

  clearTimeout(timer: Timer): void {
    clearTimeout(timer.handle);
    this.#due.delete(timer);
  }

  #arm(timer: Timer): void {
    const left = timer.due - this.now();
    if (left > 0) timer.handle = setTimeout(() => this.#arm(timer), Math.min(Math.ceil(left), LONGEST_TIMEOUT));
    else if (this.#due.add(timer).size === 1) setImmediate(() => this.#fireDue());
  }

  #fireDue(): void {
    const batch = [...this.#due];
    if (batch.length > 0) this.#beforeFiring();
    for (const timer of batch) if (this.#due.delete(timer)) timer.fire();
    if (this.#due.size > 0) setImmediate(() => this.#fireDue());
  }
}
