import type { Time } from "../machines/time.ts";

/** Simulated time for the machines. Timers fire one by one, each at its own instant, so that one can set the next. */
export class VirtualClock implements Time {
  readonly #timers = new Set<{ due: number; fire: () => void }>();
  readonly #startedAt: number;
  #now = 0;

  constructor(startedAt = 0) {
    this.#startedAt = startedAt;
  }

  now(): number {
    return this.#now;
  }

  epoch(): number {
    return this.#startedAt + this.#now;
  }

  setTimeout(fire: () => void, delay: number) {
    const timer = { due: this.#now + Math.max(0, delay), fire };
    if (delay !== Infinity) this.#timers.add(timer);
    return timer;
  }

  clearTimeout(timer: { due: number; fire: () => void }): void {
    this.#timers.delete(timer);
  }

  /** Fires the next timer that is due before `limit`. If there is none, it moves to `limit` and returns false. */
  step(limit: number): boolean {
    const [next] = [...this.#timers].sort((a, b) => a.due - b.due);
    if (!next || next.due >= limit) {
      if (limit !== Infinity) this.#now = Math.max(this.#now, limit);
      return false;
    }
    this.#now = next.due;
    this.#timers.delete(next);
    next.fire();
    return true;
  }
}
