import type { Time } from "../machines/time.ts";

/** Node fires a longer timeout at once. */
const LONGEST_TIMEOUT = 2 ** 31 - 1;

interface Timeouts {
  setTimeout(fire: () => void, delay: number): unknown;
  clearTimeout(handle: never): void;
}

interface Timer {
  handle?: unknown;
  cancelled: boolean;
}

/**
 * XState's `clock` for the machines' `after` transitions. Unlike its default, it takes a delay of any length, never
 * fires an infinite one, and counts on `time`, so that a timer stands still while the daemon does.
 */
export class Timers {
  readonly #time: Time;
  readonly #timeouts: Timeouts;
  readonly #beforeFiring: () => void;
  #preparedAt = -Infinity;

  /** `beforeFiring` is called once timers have fallen due, and those that it cancels do not fire. */
  constructor(time: Time, beforeFiring: () => void, timeouts: Timeouts = globalThis) {
    this.#time = time;
    this.#beforeFiring = beforeFiring;
    this.#timeouts = timeouts;
  }

  setTimeout(fire: () => void, delay: number): Timer {
    const timer: Timer = { cancelled: false };
    const due = this.#time.now() + delay;
    const wait = (ms: number) => {
      timer.handle = this.#timeouts.setTimeout(fireIfDue, Math.min(ms, LONGEST_TIMEOUT));
    };
    let pause = 1;
    const fireIfDue = () => {
      const now = this.#time.now();
      // `time` has stood still. It may yet make that up, so look again soon, and then less and less often.
      if (now < due) {
        pause *= 2;
        return wait(Math.min(due - now, pause));
      }
      // Timers that fall due together, as all ticks do, share one call.
      if (this.#preparedAt < due) {
        this.#preparedAt = now;
        this.#beforeFiring();
      }
      if (!timer.cancelled) fire();
    };
    if (delay !== Infinity) wait(delay);
    return timer;
  }

  clearTimeout(timer: Timer): void {
    timer.cancelled = true;
    this.#timeouts.clearTimeout(timer.handle as never);
  }
}
