import type { RunFacts } from "./facts.ts";

/** A run as state format 1 stored it: with no samples, and no memory budget. */
export type RunFactsV1 = Omit<RunFacts, "sampling" | "excessMemory" | "budgets"> & {
  budgets: Omit<RunFacts["budgets"], "memory">;
};

/** Adds the fields that a run of format 1 lacks. Its `progress` is upgraded separately. */
export function upgradeRun(old: RunFactsV1): RunFacts {
  return { sampling: null, excessMemory: null, ...old, budgets: { memory: null, ...old.budgets } };
}
