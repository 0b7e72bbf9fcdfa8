import type { BudgetName } from "../../settings/budgets.ts";
import { clocksOf } from "./activity.ts";
import { currentSampling, isWorkingSilently, quietSinceMs, silenceBudget, workExtendsBudget } from "./evidence.ts";
import type { RunFacts } from "./facts.ts";

interface Deadline {
  budget: BudgetName | "ask";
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
  let nearest = askDeadline(run);
  for (const budget of Object.keys(clocks) as BudgetName[]) {
    const limit = run.budgets[budget];
    const next = limit === null ? null : deadline(budget, clocks[budget] ?? 0, limit);
    if (next && (!nearest || next.ms < nearest.ms)) nearest = next;
  }
  return nearest;
}

/** When the oldest request that is held for a person will be denied. */
export function askDeadline({ channel }: RunFacts): Deadline | null {
  const oldest = channel?.asked[0];
  return oldest ? deadline("ask", oldest.ms, channel.askLimit ?? 0) : null;
}

/** Whether a check or hook, whose silence budget has run out, has yet to be found idle since then. */
export function needsLastSample(run: RunFacts): boolean {
  if (!workExtendsBudget(run)) return false;
  const sampling = currentSampling(run);
  // A timer's arithmetic can leave a fraction of a millisecond.
  return !sampling?.verdict || timeLeft(run, silenceBudget(run), sampling.sampledMs) > 1;
}

/**
 * The timed budgets that apply now, each with the run time from which it counts. They follow from the output, except:
 * - a request that is held for a person has `ask` in place of `blocked`;
 * - a live agent cannot linger until its stdin is closed, and until then it owes another turn;
 * - a silent check or hook has `tool` while it works, and its silence counts from when it last did.
 */
function runningClocks(run: RunFacts): Partial<Record<BudgetName, number>> {
  const clocks = clocksOf(run.progress);
  const { channel } = run;
  if (channel?.asked.length && clocks.blocked !== undefined) return { wall: clocks.wall };
  if (channel && clocks.linger !== undefined) {
    if (channel.closedMs === null) return { wall: clocks.wall, noProgress: clocks.linger };
    return { ...clocks, linger: Math.max(clocks.linger, channel.closedMs) };
  }
  if (isWorkingSilently(run)) return { wall: clocks.wall, tool: quietSinceMs(run) };
  const workedMs = workExtendsBudget(run) ? currentSampling(run)?.workedMs : null;
  return workedMs ? { ...clocks, [silenceBudget(run)]: workedMs } : clocks;
}

function deadline(budget: Deadline["budget"], since: number, limitMs: number): Deadline {
  return { budget, limitMs, ms: since + limitMs };
}
