// What a loop's stop time and reserve mean at a given moment. All times are epoch milliseconds: unlike the budgets'
// clock, that one goes on while the machine sleeps or no daemon runs.

import type { UsageWindow } from "../../contract/run.ts";
import { formatDuration } from "../../text/units.ts";
import type { DriverFacts, LoopFacts } from "./facts.ts";

/** Agents are asked to wrap up this long before the stop, or a fifth of the night before it if that is less. */
const WRAP_UP_MS = 600_000;

export function stopAtOf(loop: LoopFacts | null): number {
  return loop?.rules.stopAt ?? Infinity;
}

export function wrapUpAt(loop: LoopFacts | null): number {
  if (!loop?.rules.stopAt) return Infinity;
  return loop.rules.stopAt - Math.min(WRAP_UP_MS, (loop.rules.stopAt - loop.resumed.at) / 5);
}

/** Says why a task that started now would be unlikely to finish before the stop, if it would. */
export function tooLateToStart(loop: LoopFacts, now: number): string | null {
  const leftMs = stopAtOf(loop) - now;
  const { usualMs = 0 } = loop.outlook;
  if (now >= wrapUpAt(loop)) return "its time was up";
  return leftMs < usualMs
    ? `${formatDuration(leftMs)} was left, and a task here takes ${formatDuration(usualMs)}`
    : null;
}

/** What is left of `maxTime`. */
export function timeLeftMs({ rules, elapsedMs, resumed }: LoopFacts): number {
  return Math.max(0, (rules.timeMs ?? Infinity) - (elapsedMs - resumed.elapsedMs));
}

export interface Reserved extends UsageWindow {
  agent: string;
}

/** For each agent that is down to the reserve of a loop at work: its window that resets last, if that is after `since`. */
export function atReserve(loop: LoopFacts | null, windows: DriverFacts["windows"], since: number): Reserved[] {
  const reserve = loop && !loop.ended && loop.rules.reserve;
  if (!reserve) return [];
  return Object.entries(windows).flatMap(([agent, all]) =>
    all
      .filter(({ usedPercent, resetsAt }) => 100 - usedPercent <= reserve && Date.parse(resetsAt) > since)
      .toSorted((a, b) => b.resetsAt.localeCompare(a.resetsAt))
      .slice(0, 1)
      .map((window) => ({ ...window, agent })),
  );
}
