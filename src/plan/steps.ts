// Long work that can pause. A plan is read on the watchdog's thread, which must never be kept waiting.

import { setImmediate } from "node:timers/promises";

/** It yields wherever it may be paused. */
export type Steps<Result> = Generator<void, Result>;

const SLICE_MS = 10;

export function atOnce<Result>(steps: Steps<Result>): Result {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

export async function gradually<Result>(steps: Steps<Result>): Promise<Result> {
  for (let since = performance.now(); ; ) {
    const step = steps.next();
    if (step.done) return step.value;
    if (performance.now() - since < SLICE_MS) continue;
    await setImmediate();
    since = performance.now();
  }
}
