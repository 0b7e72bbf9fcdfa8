import { instantsAt, offsetOf } from "../text/time-of-day.ts";

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;
/** Limits are lifted late, and clocks differ: a time of day this recent has just passed, and is not tomorrow's. */
const JUST_PAST = 60 * MINUTE;
/** No limit lasts longer, so a later time was misread. */
const FURTHEST = 366 * DAY;
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const UNITS: Record<string, number> = { ms: 1, s: 1000, m: MINUTE, h: 60 * MINUTE, d: DAY };

const LEAD = "(?:resets?|try again|retry(?:ing)?)";
const SPAN = String.raw`(\d+(?:\.\d+)?) ?(ms|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)(?![a-z])`;
const WAIT = new RegExp(`${LEAD} (?:in|after) ~?((?:${SPAN}(?:,? and |,? )?)+)`, "i");
const STAMP = new RegExp(String.raw`${LEAD} (?:at |on |after )?(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))`, "i");
const CLOCK = new RegExp(
  String.raw`${LEAD} (?:at |on )?(?:(?<month>${MONTHS.join("|")})[a-z]* (?<day>\d{1,2})(?:st|nd|rd|th)?,? (?:(?<year>\d{4}),? )?(?:at )?)?` +
    String.raw`(?<hour>\d{1,2})(?=:\d\d| ?[ap]m)(?::(?<minute>\d\d))? ?(?<half>[ap]m)?(?: \(?(?<zone>UTC|GMT|[a-z]+(?:/[\w+-]+)+)\)?)?`,
  "i",
);

/**
 * Finds when a limit resets in an agent's error message, as epoch milliseconds. The result may be in the past.
 *
 * - claude: `limit reached|1762952400`, `resets 1:30am (Asia/Dhaka)`, `will reset at 9am (America/Chicago)`
 * - codex: `try again at 3:45 PM`, `try again at Dec 27th, 2026 9:05 AM`, in the zone that it runs in
 * - gemini: `Suggested retry after 120s`, `quota will reset after 3h2m10s`
 * - pi: `Try again in ~42 min`
 * - opencode: `It will reset in 2 hours 5 minutes`
 */
export function resetTime(message: string, now: number, localZone?: string): number | null {
  // Some runtimes put a narrow no-break space before "PM".
  const time = statedTime(message.replace(/\s+/g, " "), now, localZone);
  return time !== null && time - now <= FURTHEST ? Math.round(time) : null;
}

function statedTime(message: string, now: number, localZone: string | undefined): number | null {
  const epoch = /\|(\d{10})\b/.exec(message)?.[1];
  if (epoch) return Number(epoch) * 1000;
  const stamp = Date.parse(STAMP.exec(message)?.[1] ?? "");
  if (stamp) return stamp;
  const wait = WAIT.exec(message)?.[1];
  if (wait) return [...wait.matchAll(new RegExp(SPAN, "gi"))].reduce((at, [, n, unit]) => at + span(n, unit), now);
  const clock = CLOCK.exec(message)?.groups;
  try {
    return clock ? onTheClock(clock, now, clock.zone ?? localZone) : null;
  } catch {
    return null; // A zone that this runtime does not know.
  }
}

function span(amount = "", unit = ""): number {
  return Number(amount) * (UNITS[/^(ms|milli)/i.test(unit) ? "ms" : unit.charAt(0).toLowerCase()] ?? 0);
}

function onTheClock({ year, month, day, hour, minute, half }: Record<string, string>, now: number, zone?: string) {
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "pm" ? 12 : 0) : Number(hour);
  if (Number(hour) > (half ? 12 : 23) || Number(minute) > 59) return null;
  const today = new Date(now + offsetOf(now, zone));
  const at = (y: number, m: number, d: number) => instantsAt(Date.UTC(y, m, d, hours, Number(minute ?? 0)), zone)[0];
  const thisYear = today.getUTCFullYear();
  const candidates = month
    ? (year ? [Number(year)] : [thisYear - 1, thisYear, thisYear + 1]).map((y) =>
        at(y, MONTHS.indexOf(month.toLowerCase()), Number(day)),
      )
    : [-1, 0, 1].map((days) => at(thisYear, today.getUTCMonth(), today.getUTCDate() + days));
  return candidates.find((time) => time > now - (month ? 30 * DAY : JUST_PAST)) ?? candidates[0] ?? null;
}
