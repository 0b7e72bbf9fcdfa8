// What `unwedge plan` expects of a night.

import { hiddenOrderWarning } from "../../plan/forecast.ts";
import type { PlanTask } from "../../plan/model.ts";
import { type PastTask, usualMsOf } from "../../store/peek.ts";
import { plural, someOf } from "../../text/text.ts";
import { formatDollars, formatDuration } from "../../text/units.ts";

interface Night {
  concurrency: number;
  /** The check that every task gets. */
  verify: string | undefined;
  past: PastTask[];
}

export function forecastOf(stages: PlanTask[][], { concurrency, verify, past }: Night) {
  const tasks = stages.flat();
  const usualMs = usualMsOf(past);
  const costs = past.flatMap(({ costUsd }) => costUsd ?? []);
  const turns = stages.reduce((sum, { length }) => sum + Math.ceil(length / concurrency), 0);
  const unchecked = verify ? [] : tasks.filter(({ settings }) => settings.verify.length === 0);
  return {
    longestChain: stages.length,
    mostAtOnce: stages.reduce((most, { length }) => Math.max(most, length), 0),
    concurrency,
    pastTasks: past.length,
    timeMs: usualMs === undefined ? null : Math.round(turns * usualMs),
    costUsd: costs.length > 0 ? (tasks.length * costs.reduce((a, b) => a + b)) / costs.length : null,
    warnings: [uncheckedWarning(unchecked, tasks), hiddenOrderWarning(stages)].filter((text) => text !== null),
  };
}

export function forecastLines(forecast: ReturnType<typeof forecastOf>): string[] {
  const { longestChain, mostAtOnce, concurrency, pastTasks, timeMs, costUsd } = forecast;
  const cost = costUsd === null ? "" : ` and ${formatDollars(costUsd)}`;
  return [
    `The longest chain is ${plural(longestChain, "task")}, and up to ${mostAtOnce} can run at once.`,
    timeMs === null
      ? "Time and cost are forecast once this project has finished an item of a plan."
      : `At --concurrency ${concurrency}, expect about ${formatDuration(timeMs)}${cost}, going by the last ${plural(pastTasks, "item")} here.`,
  ];
}

function uncheckedWarning(unchecked: PlanTask[], all: PlanTask[]): string | null {
  if (unchecked.length === 0) return null;
  const lines = someOf(unchecked.map(({ entry }) => String(entry.line)));
  const which = unchecked.length === all.length ? "these items" : `the items on line ${lines}`;
  return `Nothing checks ${which}, so they land on the agent's word. Give --verify, or set \`verify\` in unwedge.yaml or under an item.`;
}
