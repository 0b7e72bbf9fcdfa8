import type { Reason } from "../../contract/run.ts";
import { tokensOf } from "../../contract/usage.ts";
import type { BudgetName } from "../../settings/budgets.ts";
import { formatCount, formatDollars, formatDuration, formatSize } from "../../text/units.ts";
import { repeatsIn } from "./activity.ts";
import type { Breach, RunFacts } from "./facts.ts";
import { usageOf } from "./meter.ts";
import type { Progress } from "./progress-facts.ts";

export type KillingBudget = Exclude<BudgetName, "idleTool" | "workflow" | "linger" | "grace">;

const BREACHES: Record<KillingBudget, [Reason, (limit: number, progress: Progress, run: RunFacts) => string]> = {
  firstToken: ["first-token", (ms, { bytes }) => `no ${bytes ? "real " : ""}output within ${formatDuration(ms)}`],
  noProgress: ["no-progress", (ms) => `no progress for ${formatDuration(ms)}`],
  thinking: ["thinking", (ms) => `nothing but reasoning for ${formatDuration(ms)}`],
  tool: [
    "tool",
    (ms, { tools }) =>
      tools[0]
        ? `a tool call stayed open for ${formatDuration(ms)} (${tools[0].call})`
        : `no output for ${formatDuration(ms)}, though it was not idle`,
  ],
  provider: ["provider", (ms, { fault }) => `still retrying after ${formatDuration(ms)} (${fault?.message})`],
  blocked: ["blocked", (ms, { blocked }) => `waited ${formatDuration(ms)} for a person (${blocked?.prompt})`],
  repeats: ["looping", (count, { last }) => `the same thing ${count} times running (${last?.what})`],
  wall: ["wall", (ms) => `still running after ${formatDuration(ms)}`],
  cost: ["cost", (dollars) => `spent its ${formatDollars(dollars)}`],
  tokens: ["cost", (count) => `spent its ${formatCount(count)} tokens`],
  output: ["output", (bytes) => `printed more than ${formatSize(bytes)}`],
  memory: [
    "memory",
    (bytes, _, run) => `used ${formatSize(run.excessMemory ?? 0)} of memory, over its ${formatSize(bytes)}`,
  ],
};

export function breachOf(run: RunFacts, budget: KillingBudget): Breach {
  const [reason, describe] = BREACHES[budget];
  return { budget, reason, detail: describe(run.budgets[budget] ?? 0, run.progress, run) };
}

/** The budget of an amount, and not of time, that the run has spent. Once the result is in, most no longer apply. */
export function overspent(run: RunFacts): KillingBudget | null {
  const { progress, budgets } = run;
  if (budgets.output !== null && progress.bytes > budgets.output) return "output";
  if (progress.result && progress.background === 0) return null;
  if (run.excessMemory) return "memory";
  if (budgets.repeats !== null && repeatsIn(progress) >= budgets.repeats) return "repeats";
  if (budgets.cost !== null && (usageOf(run).costUsd ?? 0) >= budgets.cost) return "cost";
  if (budgets.tokens !== null && (tokensOf(usageOf(run)) ?? 0) >= budgets.tokens) return "tokens";
  return null;
}
