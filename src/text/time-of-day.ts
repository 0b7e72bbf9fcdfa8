// Times as people give and read them: on the clocks of one time zone. A missing zone is this process's own.

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;

const TIME_OF_DAY =
  /^(?<hour>\d{1,2})(?=[:.]\d\d| ?[ap])(?:[:.](?<minute>\d\d))?(?::(?<second>\d\d))? ?(?:(?<half>[ap])\.?m\.?)?$/i;
const DATE =
  /^(?<date>\d{4}-\d\d-\d\d)(?:[T ](?<time>\d\d:\d\d)(?<seconds>:\d\d(?:\.\d+)?)? ?(?<offset>Z|[+-]\d\d(?::?\d\d)?)?)?$/i;

/** A reading of a clock is written as the instant at which a clock in UTC shows the same. */
export type Moment = { sinceMidnight: number } | { reading: number } | { instant: number };

/** Reads `23:00`, `7am`, or an ISO 8601 date with or without its offset. Throws an error that shows those forms. */
export function parseMoment(text: string): Moment {
  const moment = timeOfDay(text.trim()) ?? fullDate(text.trim());
  if (moment) return moment;
  throw new Error(`expected a time such as 23:00, 7am or 2027-03-01T07:00, got ${JSON.stringify(text).slice(0, 40)}`);
}

/** For a time of day, it is the first such time that is later than `after`. */
export function instantOf(moment: Moment, after: number, zone?: string): number {
  if ("instant" in moment) return moment.instant;
  const midnight = Math.floor((after + offsetOf(after, zone)) / DAY) * DAY;
  const readings =
    "reading" in moment ? [moment.reading] : [0, DAY].map((day) => midnight + day + moment.sinceMidnight);
  const instants = readings.flatMap((reading) => instantsAt(reading, zone));
  return instants.find((instant) => instant > after) ?? instants[0] ?? after;
}

/** When the zone's clocks show this reading: twice as summer time ends. If they skip it, when they would have shown it. */
export function instantsAt(reading: number, zone?: string): [number, ...number[]] {
  const [before = 0, after = 0] = [-DAY, DAY].map((shift) => reading - offsetOf(reading + shift, zone));
  const [first = before, ...rest] = [before, after].filter((instant) => instant + offsetOf(instant, zone) === reading);
  return [first, ...rest];
}

/** How far the zone's clocks are ahead of UTC at that instant. Throws for a zone that this runtime does not know. */
export function offsetOf(instant: number, timeZone: string | undefined): number {
  const name = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" }).format(instant);
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(name) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE;
}

/** @example formatMoment("2027-03-01T06:00:00Z") // "Mon 1 Mar 07:00 CET", in Berlin */
export function formatMoment(isoTime: string): string {
  const day = { weekday: "short", day: "numeric", month: "short" } as const;
  const time = { hour: "2-digit", minute: "2-digit", timeZoneName: "short" } as const;
  return new Date(isoTime).toLocaleString("en-GB", { ...day, ...time }).replaceAll(",", "");
}

function timeOfDay(text: string): Moment | null {
  const { hour, minute = 0, second = 0, half } = TIME_OF_DAY.exec(text)?.groups ?? {};
  const isHour = half ? Number(hour) >= 1 && Number(hour) <= 12 : Number(hour) <= 23;
  if (!isHour || Number(minute) > 59 || Number(second) > 59) return null;
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "p" ? 12 : 0) : Number(hour);
  return { sinceMidnight: (hours * 60 + Number(minute)) * MINUTE + Number(second) * 1000 };
}

function fullDate(text: string): Moment | null {
  const { date, time = "00:00", seconds = "", offset } = DATE.exec(text)?.groups ?? {};
  const reading = Date.parse(`${date}T${time}${seconds}Z`);
  // Date.parse takes 30 February for a day in March.
  if (Number.isNaN(reading) || new Date(`${date}T00:00Z`).toISOString().slice(0, 10) !== date) return null;
  if (!offset) return { reading };
  const instant = Date.parse(`${date}T${time}${seconds}${offset.length === 3 ? `${offset}:00` : offset.toUpperCase()}`);
  return Number.isNaN(instant) ? null : { instant };
}
