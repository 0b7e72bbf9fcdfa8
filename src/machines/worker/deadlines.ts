import type { BudgetName } from "../../settings/budgets.ts";
import { clocksOf } from "./activity.ts";
import type { RunFacts } from "./facts.ts";

export interface Deadline {
  budget: BudgetName;
  limitMs: number;
  /** The run time at which it falls. */
  ms: number;
}

/** Infinity for a budget that is off or does not apply. */
export function timeLeft(run: RunFacts, budget: BudgetName, ms: number): number {
  const since = clocksOf(run.progress)[budget];
  const limit = run.budgets[budget];
  return since === undefined || limit === null ? Number.POSITIVE_INFINITY : Math.max(0, since + limit - ms);
}

export function nearestDeadline(run: RunFacts): Deadline | null {
  if (run.kill) return run.budgets.grace === null ? null : deadline("grace", run.kill.ms, run.budgets.grace);
  const clocks = clocksOf(run.progress);
  let nearest: Deadline | null = null;
  for (const budget of Object.keys(clocks) as BudgetName[]) {
    const limit = run.budgets[budget];
    const next = limit === null ? null : deadline(budget, clocks[budget] ?? 0, limit);
    if (next && (!nearest || next.ms < nearest.ms)) nearest = next;
  }
  return nearest;
}

function deadline(budget: BudgetName, since: number, limitMs: number): Deadline {
  return { budget, limitMs, ms: since + limitMs };
}
