import type { Picture } from "../client/live.ts";
import type { Status } from "../protocol/status.ts";
import { formatCount, formatDollars, formatDuration } from "../protocol/units.ts";
import { tokensOf } from "../protocol/usage.ts";
import type { Cell } from "./cell.ts";

/** @example "iteration 3 · phase task · 2 active · 5 queued · $0.41" */
export function summaryOf({ status }: Picture): string {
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

/** What the user should know before believing the lists, the gravest first. */
export function notesOf({ connected, updatedAt, status }: Picture, now: number): Cell[] {
  if (!connected || !status) {
    const age = formatDuration(now - (updatedAt ?? now));
    return [{ text: `The daemon does not answer. All of this is ${age} old. Reconnecting…`, tone: "red" }];
  }
  const waits = status.parked.map(
    ({ agent, until }) => `${agent} is parked for ${formatDuration(Date.parse(until) - now)} more.`,
  );
  const held = holdUpOf(status);
  if (held) waits.unshift(held);
  if (status.intake === "draining") waits.unshift("Stopping once the running tasks have ended.");
  return [
    ...status.degraded.map((trouble): Cell => ({ text: `Degraded: ${trouble}`, tone: "red" })),
    ...waits.map((text): Cell => ({ text, tone: "yellow" })),
  ];
}

/** Why work waits for a `resume`, if it does. */
export function holdUpOf({ intake, loop, lastLoop, queue }: Status): string | null {
  if (intake === "paused") return "Paused: no more tasks are claimed.";
  if (loop.phase === "halted") return `The loop halted (${lastLoop?.stopped}): ${lastLoop?.detail}`;
  return intake === "dormant" && queue.pending > 0 ? "The queue is not being worked." : null;
}
