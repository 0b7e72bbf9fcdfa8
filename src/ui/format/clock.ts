// A loop's schedule, and the agents' usage windows.

import type { LoopSummary } from "../../contract/loop.ts";
import type { Status } from "../../contract/status.ts";
import { describeUse } from "../../contract/usage.ts";
import { formatMoment } from "../../text/time-of-day.ts";
import { formatDuration } from "../../text/units.ts";

/** @example when(time, now) // "Mon 1 Mar 07:00 CET (in 8h)" */
export function when(time: string, now: number): string {
  return `${formatMoment(time)} (in ${formatDuration(Date.parse(time) - now)})`;
}

/** How the times and the reserve of a loop that has not ended were read. */
export function scheduleLines(loop: LoopSummary | null, now: number): string[] {
  if (!loop || loop.stopped) return [];
  const { startAt, stopAt, reserve } = loop;
  return [
    ...(startAt ? [`The loop starts at ${when(startAt, now)}.`] : []),
    ...(stopAt ? [`The loop stops at ${when(stopAt, now)}.`] : []),
    ...(reserve ? [`The loop leaves ${reserve}% of each usage window.`] : []),
  ];
}

export function windowLines({ windows = [] }: Pick<Status, "windows">, now: number): string[] {
  return windows.map((window) => `${describeUse(window)}, which resets at ${when(window.resetsAt, now)}.`);
}
