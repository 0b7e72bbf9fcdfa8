// How much of a subscription's allowance is used, from the two CLIs that say so.

import { isoTime } from "../text/units.ts";
import { type Json, num, obj, str } from "./adapter.ts";
import type { AgentEvent } from "./events.ts";

const MOST_WINDOWS = 8;
/** A reset time above this is not in seconds, and is ignored. */
export const LAST_EPOCH_SECOND = 9_999_999_999;

/** claude's names, for codex's windows of the same length in minutes. */
const NAMES: Record<number, string> = { 300: "five_hour", 10080: "seven_day" };

/** From `rate_limit_info`. Its documented fields give one window, and its use only once that is high. */
export function claudeWindows(info: Json): AgentEvent[] {
  const named = typeof info.rateLimitType === "string" ? { [info.rateLimitType]: info } : {};
  return reported(
    Object.entries({ ...named, ...obj(info.unifiedWindows) }).map(([name, window]) => {
      const share = num(obj(window).utilization);
      return { name, percent: share === null ? null : share * 100, seconds: num(obj(window).resetsAt) };
    }),
  );
}

/** From the app-server's `rateLimits`. Which window is `primary` differs between accounts, so their lengths name them. */
export function codexWindows(limits: Json): AgentEvent[] {
  const limit = str(limits.limitId) ?? "codex";
  return reported(
    ["primary", "secondary"].map((key) => {
      const { usedPercent, windowDurationMins, resetsAt } = obj(limits[key]);
      const minutes = num(windowDurationMins);
      const length = minutes === null ? key : (NAMES[minutes] ?? `${minutes}_minute`);
      return {
        name: limit === "codex" ? length : `${length}_${limit}`,
        percent: num(usedPercent),
        seconds: num(resetsAt),
      };
    }),
  );
}

function reported(found: { name: string; percent: number | null; seconds: number | null }[]): AgentEvent[] {
  const windows = found.slice(0, MOST_WINDOWS).flatMap(({ name, percent, seconds }) => {
    if (percent === null || seconds === null || seconds > LAST_EPOCH_SECOND) return [];
    const usedPercent = Number(percent.toFixed(2));
    return { name: name.slice(0, 64).replace(/\W/g, "_"), usedPercent, resetsAt: isoTime(seconds * 1000) };
  });
  return windows.length > 0 ? [{ type: "windows", windows }] : [];
}
