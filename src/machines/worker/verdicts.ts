import type { Fault } from "../../protocol/agent-event.ts";
import type { BudgetName } from "../../protocol/budgets.ts";
import type { Remains } from "../../protocol/effects.ts";
import type { Reason } from "../../protocol/run.ts";
import type { Breach, Ending, Progress, RunFacts } from "../../protocol/run-facts.ts";
import { plural } from "../../protocol/text.ts";
import { formatCount, formatDollars, formatDuration, formatSize } from "../../protocol/units.ts";
import { tokensOf } from "../../protocol/usage.ts";
import { repeatsIn } from "./deadlines.ts";
import { usageOf } from "./meter.ts";

export type KillingBudget = Exclude<BudgetName, "workflow" | "linger" | "grace">;

const BREACHES: Record<KillingBudget, [Reason, (limit: number, progress: Progress) => string]> = {
  firstToken: ["first-token", (ms, { bytes }) => `no ${bytes ? "real " : ""}output within ${formatDuration(ms)}`],
  noProgress: ["no-progress", (ms) => `no progress for ${formatDuration(ms)}`],
  thinking: ["thinking", (ms) => `nothing but reasoning for ${formatDuration(ms)}`],
  tool: ["tool", (ms, { tools }) => `a tool call stayed open for ${formatDuration(ms)} (${tools[0]?.call})`],
  provider: ["provider", (ms, { fault }) => `still retrying after ${formatDuration(ms)} (${fault?.message})`],
  blocked: ["blocked", (ms, { blocked }) => `waited ${formatDuration(ms)} for a person (${blocked?.prompt})`],
  repeats: ["looping", (count, { last }) => `the same thing ${count} times running (${last?.what})`],
  wall: ["wall", (ms) => `still running after ${formatDuration(ms)}`],
  cost: ["cost", (dollars) => `spent its ${formatDollars(dollars)}`],
  tokens: ["cost", (count) => `spent its ${formatCount(count)} tokens`],
  output: ["output", (bytes) => `printed more than ${formatSize(bytes)}`],
};

export function breachOf(run: RunFacts, budget: KillingBudget): Breach {
  const [reason, describe] = BREACHES[budget];
  return { budget, reason, detail: describe(run.budgets[budget] ?? 0, run.progress) };
}

/** The budget that output alone has spent, if any. Once the result is in, stopping the agent saves nothing. */
export function overspent(run: RunFacts): KillingBudget | null {
  const { progress, budgets } = run;
  if (budgets.output !== null && progress.bytes > budgets.output) return "output";
  if (progress.result && progress.background === 0) return null;
  if (budgets.repeats !== null && repeatsIn(progress) >= budgets.repeats) return "repeats";
  if (budgets.cost !== null && (usageOf(run).costUsd ?? 0) >= budgets.cost) return "cost";
  if (budgets.tokens !== null && (tokensOf(usageOf(run)) ?? 0) >= budgets.tokens) return "tokens";
  return null;
}

/** A fault that the agent retries though no retry can mend it. */
export function hopelessFault({ fault, retryingMs }: Progress): Fault | null {
  return retryingMs !== null && (fault?.reason === "auth" || fault?.reason === "quota") ? fault : null;
}

export function failure({ reason, message }: Fault): Ending {
  return { outcome: "failed", reason, detail: message };
}

/** How a run ended. For an agent, exit 0 proves nothing: several exit 0 after a provider error. */
export function judge(run: RunFacts, { exitCode, guarded }: Remains): Ending {
  const { abort, result, fault, noise } = run.progress;
  if (run.kill?.ending) return run.kill.ending;
  if (guarded === "wall") return { outcome: "killed", reason: "wall", detail: breachOf(run, "wall").detail };
  if (guarded) return { outcome: "killed", reason: guarded, detail: "its lease was not renewed in time" };
  const reported = abort ?? (result ? result.fault : fault);
  if (reported) return failure(reported);
  if (run.kill) return SUCCESS;
  if (exitCode === null) return failure({ reason: "lost", message: "its process is gone and left no exit status" });
  const lastWords = run.dialect.like && noise.last ? ` (${noise.last})` : "";
  if (exitCode !== 0) return failure({ reason: "exit", message: `exit code ${exitCode}${lastWords}` });
  if (run.dialect.like && !result) return failure({ reason: "incomplete", message: `no final result${lastWords}` });
  return SUCCESS;
}

export function outputWarnings({ denied, skippedLines }: Progress): string[] {
  return [
    ...denied.map((call) => `Denied for lack of permission: ${call}`),
    ...(skippedLines ? [`${plural(skippedLines, "line")} over 8 MiB stored but not parsed`] : []),
  ];
}

const SUCCESS: Ending = { outcome: "succeeded", reason: null, detail: null };
