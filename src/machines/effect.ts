import { type AnyEventObject, type EventObject, fromCallback, fromPromise } from "xstate";

// The machines name their effects with these, and whoever runs a machine provides the real ones.

export function promised<Input, Output = void>() {
  return fromPromise<Output, Input>(() => new Promise(() => {}));
}

export function ongoing<Input, Receives extends EventObject = AnyEventObject>() {
  return fromCallback<Receives, Input>(() => {});
}

/**
 * The time to the next multiple of `tickMs`. All actors tick on that one grid, so that a tick costs one wake-up and
 * one transaction however many there are.
 */
export function untilTick(now: number, tickMs: number, atLeastMs = 1): number {
  return Math.ceil((now + atLeastMs) / tickMs) * tickMs - now;
}
