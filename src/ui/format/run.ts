// The words that every view uses.

import type { Attention, Run, Usage } from "../../contract/run.ts";
import { tokensOf } from "../../contract/usage.ts";
import { oneLine } from "../../text/text.ts";
import { formatCount, formatDollars, formatDuration } from "../../text/units.ts";

export const ATTENTION: Record<Attention, string> = {
  quiet: "quiet",
  "quiet-tool": "quiet in a tool",
  blocked: "waits for a person",
  repeating: "repeating itself",
  failing: "failing every call",
  workflow: "changing no files",
};

export function durationOf(run: Run, now: number): number {
  return (run.endedAt ? Date.parse(run.endedAt) : now) - Date.parse(run.startedAt);
}

export function idleOf(run: Run, now: number): number {
  return Math.max(0, now - Date.parse(run.lastProgressAt ?? run.startedAt));
}

/** @example "noProgress in 9m12s" */
export function deadlineOf({ deadline }: Run, now: number): string {
  return deadline ? `${deadline.budget} in ${formatDuration(Date.parse(deadline.at) - now)}` : "no deadline";
}

/**
 * What a quiet tool or command is doing. Empty if the run has no evidence.
 * @example "idle for 4m, listening on port 3000"
 */
export function evidenceOf({ evidence, endedAt }: Run, now: number): string {
  if (!evidence) return "";
  if (evidence.state === "unknown") return "cannot tell if it is working";
  const lasted = formatDuration(Math.min(now, endedAt ? Date.parse(endedAt) : now) - Date.parse(evidence.since));
  return `${evidence.state} for ${lasted}${evidence.cause ? `, ${oneLine(evidence.cause)}` : ""}`;
}

/** A table's note on a live run: its attention or, if it is only quiet, what its processes are doing. It may be empty. */
export function concernOf(run: Run, now: number): string {
  const isQuiet = run.attention === null || run.attention === "quiet" || run.attention === "quiet-tool";
  if (isQuiet && run.evidence && run.evidence.state !== "unknown") return evidenceOf(run, now);
  return run.attention ? ATTENTION[run.attention] : "";
}

/** @example "progressing (tool) · idle 48s · tool in 29m12s" */
export function liveLine(run: Run, now: number): string {
  const showsActivity =
    run.activity === "stopping" || run.activity === "rescuing" || (run.activity && run.state === "progressing");
  const silence = formatDuration(idleOf(run, now));
  return [
    showsActivity ? `${run.state} (${run.activity})` : run.state,
    ...(run.evidence ? [`silent ${silence}`, evidenceOf(run, now)] : [`idle ${silence}`]),
    deadlineOf(run, now),
    ...(run.attention ? [ATTENTION[run.attention]] : []),
  ].join(" · ");
}

/** @example "12k tokens, $0.41" */
export function spendOf(usage: Usage): string {
  const tokens = tokensOf(usage);
  return [tokens === null ? "" : `${formatCount(tokens)} tokens`, costOf(usage)].filter(Boolean).join(", ");
}

/** Empty if it is not known. */
export function costOf({ costUsd, estimated }: Usage): string {
  return costUsd === null ? "" : `${formatDollars(costUsd)}${estimated ? " (estimate)" : ""}`;
}

/** One sentence that says what happened. */
export function sentenceOf(run: Run, now: number): string {
  const took = formatDuration(durationOf(run, now));
  const spend = spendOf(run.usage) && ` It used ${spendOf(run.usage)}.`;
  const why = oneLine(run.detail ?? "", 500).replace(/\.$/, "");
  if (!run.outcome) return `Still running after ${took}: ${liveLine(run, now)}.${spend}`;
  if (run.outcome === "succeeded") return `Succeeded in ${took}.${spend}`;
  if (run.reason === "spawn") return `Could not start: ${why}.`;
  if (run.reason === "cancelled") return `Cancelled after ${took}: ${why}.${spend}`;
  return `${run.outcome === "killed" ? "Killed" : "Failed"} after ${took} (${run.reason}): ${why}.${spend}`;
}
