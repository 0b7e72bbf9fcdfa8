import type { DashboardState } from "../../client/live.ts";
import { tokensOf } from "../../contract/usage.ts";
import { formatCount, formatDollars, formatDuration } from "../../text/units.ts";
import { mergeQueueLines } from "../format/merge-queue.ts";
import { alertActions } from "../format/presenter/loop-actions.ts";
import { progressOf } from "../format/presenter/overview.ts";
import { activeOf, alertsOf } from "../format/status.ts";
import type { Cell } from "./cell.ts";

/** @example "iteration 3 · phase task · 2 active · 5 queued · $0.41" */
export function summaryOf({ status }: DashboardState): string {
  if (!status) return "";
  const { loop, runs, queue, usage } = status;
  const tokens = tokensOf(usage);
  const spend = usage.costUsd !== null ? formatDollars(usage.costUsd) : tokens && `${formatCount(tokens)} tokens`;
  const parts = [`iteration ${loop.iteration}`, `phase ${loop.phase}`, activeOf(runs), `${queue.pending} queued`];
  return [...parts, ...(spend ? [spend] : [])].join(" · ");
}

/** A line above the lists, and the keys that deal with it. */
type Note = Cell & { keys?: string };

/** The warnings, most serious first, and then the loop's progress and the merge queue. */
export function notesOf({ connected, updatedAt, status, hosts }: DashboardState, now: number): Note[] {
  if (!connected || !status) {
    const age = formatDuration(now - (updatedAt ?? now));
    return [{ text: `The daemon does not answer. All of this is ${age} old. Reconnecting…`, tone: "red" }];
  }
  const alerts = alertsOf(status, hosts, now).map((alert): Note => {
    const keys = alertActions(alert, status).map(({ key, id }) => `${key} ${id}`);
    const tone = alert.kind === "degraded" ? "red" : "yellow";
    return { text: alert.text, tone, keys: alert.kind === "paused" ? "p" : keys.join(", ") };
  });
  const { lastLoop, intake } = status;
  const showsProgress = lastLoop && (lastLoop.progress || !lastLoop.stopped);
  const progress = showsProgress ? [{ text: progressOf(lastLoop, intake) }] : [];
  return [...alerts, ...progress, ...mergeQueueLines(status.mergeQueue).map((text) => ({ text }))];
}
