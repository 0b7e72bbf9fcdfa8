import type { RunFacts } from "./facts.ts";

const ADDED = {
  sampling: null,
  excessMemory: null,
  channel: null,
  deliveries: {},
  rescues: [],
  mostRescues: 0,
  idleSparedMs: 0,
} satisfies Partial<RunFacts>;

/** A run as state format 1 stored it: a one-shot run with no samples or rescues, and fewer budgets. */
type RunFactsV1 = Omit<RunFacts, keyof typeof ADDED | "guardWall" | "budgets"> & {
  budgets: Omit<RunFacts["budgets"], "memory" | "idleTool">;
};

/** Adds the fields that a run of format 1 lacks. Its `progress` is upgraded separately. */
export function upgradeRun(old: RunFactsV1): RunFacts {
  return { ...ADDED, guardWall: old.budgets.wall, ...old, budgets: { memory: null, idleTool: null, ...old.budgets } };
}
