// The stretches in which a run was stuck, whether it was then killed, rescued or left running.

import type { Wedge } from "../../contract/run.ts";
import type { BudgetName } from "../../settings/budgets.ts";
import { isoTime } from "../../text/units.ts";
import type { Moment } from "./channel.ts";
import type { RunFacts, WedgeFacts } from "./facts.ts";

/** A run that is over one of these may still be at work, so nothing is lost after the verdict. */
const AMOUNTS: BudgetName[] = ["wall", "cost", "tokens", "output", "memory"];

/** The run's wedges, and one that began at its last progress. A stretch that is found stuck twice counts once. */
export function withWedge(run: RunFacts, budget: BudgetName, detail: string, { ms, at }: Moment): WedgeFacts[] {
  const { last, repeatingMs = Infinity } = run.progress;
  // Each repeat restarts the watchdog's clocks, but gets nothing done. So a loop's time is lost from where it began.
  const fromMs = Math.min(last?.ms ?? 0, budget === "repeats" ? repeatingMs : Infinity);
  const earlier = wedgesEndedAt(run, fromMs).filter((wedge) => wedge.fromMs < fromMs);
  const untilMs = AMOUNTS.includes(budget) ? ms : null;
  return [...earlier, { budget, detail, fromAt: Math.round(at - ms + fromMs), fromMs, untilMs }];
}

/** The run's wedges, with the one that still lasts ended at `ms`. */
export function wedgesEndedAt({ wedges }: RunFacts, ms: number): WedgeFacts[] {
  return wedges.map((wedge) => ({ ...wedge, untilMs: wedge.untilMs ?? ms }));
}

export function wasKilledAsWedged({ diagnosis, kill }: RunFacts): boolean {
  return diagnosis !== null && kill?.ending?.reason === diagnosis.reason;
}

/** `ms` is the run time now. */
export function presentWedges(run: RunFacts, ms: number): Wedge[] {
  return run.wedges.map(({ budget, detail, fromAt, fromMs, untilMs }, index) => {
    const lostMs = Math.max(0, Math.round((untilMs ?? run.kill?.ms ?? ms) - fromMs));
    const next = run.wedges[index + 1];
    const wasFreed = run.rescues.some(({ at, freed }) => freed && at > fromAt && at < (next?.fromAt ?? Infinity));
    const outcome = !next && wasKilledAsWedged(run) ? "killed" : wasFreed ? "rescued" : "left running";
    return { from: isoTime(fromAt), lostMs, budget, detail, outcome };
  });
}

/** How long the run had been stuck, if it was killed for that. */
export function stuckMsOf(run: RunFacts): number {
  return presentWedges(run, 0).find(({ outcome }) => outcome === "killed")?.lostMs ?? 0;
}
