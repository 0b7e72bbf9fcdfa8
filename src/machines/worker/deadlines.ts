import type { BudgetName } from "../../settings/budgets.ts";
import { clocksOf } from "./activity.ts";
import { currentSampling, isWorkingSilently, quietSinceMs, silenceBudget, workExtendsBudget } from "./evidence.ts";
import type { RunFacts } from "./facts.ts";

export interface Deadline {
  budget: BudgetName;
  limitMs: number;
  /** The run time at which it falls. */
  ms: number;
}

/** The time left of a budget at run time `ms`. Infinity if it is off, or does not apply now. */
export function timeLeft(run: RunFacts, budget: BudgetName, ms: number): number {
  const since = runningClocks(run)[budget];
  const limit = run.budgets[budget];
  return since === undefined || limit === null ? Number.POSITIVE_INFINITY : Math.max(0, since + limit - ms);
}

/** The timed budget that will run out first, if nothing changes. */
export function nearestDeadline(run: RunFacts): Deadline | null {
  if (run.kill) return run.budgets.grace === null ? null : deadline("grace", run.kill.ms, run.budgets.grace);
  const clocks = runningClocks(run);
  let nearest: Deadline | null = null;
  for (const budget of Object.keys(clocks) as BudgetName[]) {
    const limit = run.budgets[budget];
    const next = limit === null ? null : deadline(budget, clocks[budget] ?? 0, limit);
    if (next && (!nearest || next.ms < nearest.ms)) nearest = next;
  }
  return nearest;
}

/** Whether a check or hook, whose silence budget has run out, has yet to be found idle since then. */
export function needsLastSample(run: RunFacts): boolean {
  if (!workExtendsBudget(run)) return false;
  const sampling = currentSampling(run);
  // A timer's arithmetic can leave a fraction of a millisecond.
  return !sampling?.verdict || timeLeft(run, silenceBudget(run), sampling.sampledMs) > 1;
}

/**
 * The timed budgets that apply now, each with the run time from which it counts. They follow from the output, except
 * that a silent check or hook has `tool` while it works, and its silence counts from when it last did.
 */
function runningClocks(run: RunFacts): Partial<Record<BudgetName, number>> {
  const clocks = clocksOf(run.progress);
  if (isWorkingSilently(run)) return { wall: clocks.wall, tool: quietSinceMs(run) };
  const workedMs = workExtendsBudget(run) ? currentSampling(run)?.workedMs : null;
  return workedMs ? { ...clocks, [silenceBudget(run)]: workedMs } : clocks;
}

function deadline(budget: BudgetName, since: number, limitMs: number): Deadline {
  return { budget, limitMs, ms: since + limitMs };
}
