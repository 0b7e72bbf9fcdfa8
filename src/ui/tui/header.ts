import type { DashboardState } from "../../client/live.ts";
import { tokensOf } from "../../contract/usage.ts";
import { formatCount, formatDollars, formatDuration } from "../../text/units.ts";
import { waitsOf } from "../format/status.ts";
import type { Cell } from "./cell.ts";

/** @example "iteration 3 · phase task · 2 active · 5 queued · $0.41" */
export function summaryOf({ status }: DashboardState): string {
  if (!status) return "";
  const { loop, runs, queue, usage } = status;
  const tokens = tokensOf(usage);
  const spend = usage.costUsd !== null ? formatDollars(usage.costUsd) : tokens && `${formatCount(tokens)} tokens`;
  const parts = [
    `iteration ${loop.iteration}`,
    `phase ${loop.phase}`,
    `${runs.active} active`,
    `${queue.pending} queued`,
  ];
  return [...parts, ...(spend ? [spend] : [])].join(" · ");
}

/** The warnings above the lists, most serious first. */
export function notesOf({ connected, updatedAt, status }: DashboardState, now: number): Cell[] {
  if (!connected || !status) {
    const age = formatDuration(now - (updatedAt ?? now));
    return [{ text: `The daemon does not answer. All of this is ${age} old. Reconnecting…`, tone: "red" }];
  }
  return [
    ...status.degraded.map((trouble): Cell => ({ text: `Degraded: ${trouble}`, tone: "red" })),
    ...waitsOf(status, now).map((text): Cell => ({ text, tone: "yellow" })),
  ];
}
