import type { Proposal } from "../contract/insight.ts";
import { clocksOf } from "../machines/worker/activity.ts";
import type { RunFacts } from "../machines/worker/facts.ts";
import type { BudgetName } from "../settings/budgets.ts";

const TUNABLE: BudgetName[] = ["firstToken", "noProgress", "thinking", "tool", "provider"];
const HEADROOM = 3;
const LEAST_MS = 10_000;

/** Proposes, for each agent and budget, three times the 95th percentile of its successful runs' longest gaps. */
export function tune(newestFirst: RunFacts[]): Proposal[] {
  const attempts = newestFirst.filter((run) => run.role === "task" && run.end);
  return [...new Set(attempts.map((run) => run.agent))].sort().flatMap((agent) => {
    const runs = attempts.filter((run) => run.agent === agent);
    return TUNABLE.flatMap((budget) => propose(agent, budget, runs) ?? []);
  });
}

function propose(agent: string, budget: BudgetName, runs: RunFacts[]): Proposal | null {
  const gaps = runs
    .filter((run) => run.end?.outcome === "succeeded")
    .map((run) => ({ id: run.id, ms: longestGap(run, budget) }))
    .filter(({ ms }) => ms > 0)
    .sort((a, b) => a.ms - b.ms);
  const typical = gaps[Math.ceil(gaps.length * 0.95) - 1];
  if (!typical) return null;
  const proposedMs = roundUp(Math.max(LEAST_MS, typical.ms * HEADROOM));
  const wedged = runs.filter((run) => run.end?.outcome === "killed" && run.diagnosis?.budget === budget);
  return {
    agent,
    budget,
    samples: gaps.length,
    longestMs: Math.round(gaps.at(-1)?.ms ?? 0),
    currentMs: runs[0]?.budgets[budget] ?? null,
    proposedMs,
    savedMs: wedged.reduce((sum, run) => sum + Math.max(0, (run.budgets[budget] ?? 0) - proposedMs), 0),
    wouldKill: gaps.filter(({ ms }) => ms >= proposedMs).map(({ id }) => id),
  };
}

/** The longest that a budget's clock ran, counting the silence before the process exited. */
function longestGap({ progress, end, kill }: RunFacts, budget: BudgetName): number {
  const since = kill ? undefined : clocksOf(progress)[budget];
  return Math.max(progress.peaks[budget] ?? 0, since === undefined ? 0 : (end?.ms ?? 0) - since);
}

function roundUp(ms: number): number {
  const step = ms > 120_000 ? 60_000 : 5000;
  return Math.ceil(ms / step) * step;
}
