export interface Time {
  /** Monotonic milliseconds. It stands still while the daemon does. */
  now(): number;
  /** Milliseconds since the epoch. */
  epoch(): number;
}

/**
 * The time to the next multiple of `tickMs`. All actors tick on that one grid, so that a tick costs one wake-up and
 * one transaction however many there are.
 */
export function untilTick(now: number, tickMs: number, atLeastMs = 1): number {
  return Math.ceil((now + atLeastMs) / tickMs) * tickMs - now;
}
