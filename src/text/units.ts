// Reads and writes quantities as people type them. Every command loads this file, so it must not import zod.

const MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 } as const;
const BYTES: Record<string, number> = {
  b: 1,
  kb: 1e3,
  mb: 1e6,
  gb: 1e9,
  tb: 1e12,
  kib: 2 ** 10,
  mib: 2 ** 20,
  gib: 2 ** 30,
  tib: 2 ** 40,
};

/** Reads a quantity, or throws an error that shows the accepted form. */
export type Parser<T = number> = (input: string | number) => T;

/** @example parseDuration("1h30m") // 5_400_000 */
export const parseDuration: Parser = (input) => {
  const text = normalise(input);
  if (text.length > 64 || !/^(\d+(\.\d+)?(ms|s|m|h|d))+$/.test(text)) {
    throw expected("a duration with a unit, such as 500ms, 90s or 1h30m", input);
  }
  const parts = [...text.matchAll(/([\d.]+)([a-z]+)/g)];
  return Math.round(parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * MS[unit as keyof typeof MS], 0));
};

/** A duration above zero, for intervals and time limits. */
export const parsePeriod: Parser = (input) => {
  const ms = parseDuration(input);
  if (ms === 0) throw expected("a duration above zero", input);
  return ms;
};

export const parseSize: Parser = (input) => {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)([a-z]*)$/.exec(normalise(input)) ?? [];
  const bytes = Math.round(Number(amount) * (BYTES[unit || "b"] ?? BYTES[`${unit}b`] ?? Number.NaN));
  if (!(bytes > 0)) throw expected("a size, such as 500KB or 1GB", input);
  return bytes;
};

export const parseCount: Parser = (input) => {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)([km]?)$/.exec(normalise(input)) ?? [];
  const count = Number(amount) * (unit === "m" ? 1e6 : unit === "k" ? 1e3 : 1);
  if (!Number.isSafeInteger(count) || count < 1) throw expected("a whole number above zero", input);
  return count;
};

export const parseDollars: Parser = (input) => {
  const dollars = Number(normalise(input).replace(/^\$/, ""));
  if (!(dollars > 0 && Number.isFinite(dollars))) throw expected("an amount of US dollars, such as 2.50", input);
  return dollars;
};

export const parsePercent: Parser = (input) => {
  const percent = Number(/^(\d+(?:\.\d+)?)%$/.exec(normalise(input))?.[1]);
  if (!(percent < 100)) throw expected("a share below 100%, such as 20%", input);
  return percent;
};

/** Also accepts `off`, which reads as null. */
export function orOff(parse: Parser): Parser<number | null> {
  return (input) => (normalise(input) === "off" ? null : parse(input));
}

/** Rounds to two units at most, such as 1h30m, in a form that `parseDuration` reads. */
export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.max(0, Math.round(ms))}ms`;
  if (ms < 9950) return `${Number((ms / 1000).toFixed(1))}s`;
  const seconds = Math.round(ms / 1000);
  const pair = (big: number, a: string, small: number, b: string) => `${Math.floor(big)}${a}${small ? small + b : ""}`;
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return pair(seconds / 60, "m", seconds % 60, "s");
  if (seconds < 172_800) return pair(seconds / 3600, "h", Math.floor(seconds / 60) % 60, "m");
  return pair(seconds / 86_400, "d", Math.floor(seconds / 3600) % 24, "h");
}

export function formatSize(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${Number((bytes / 1000 ** power).toFixed(1))}${["B", "KB", "MB", "GB", "TB"][power]}`;
}

export function formatCount(count: number | null): string {
  if (count === null) return "-";
  if (count < 10_000) return String(count);
  return count < 999_500 ? `${Math.round(count / 1e3)}k` : `${Number((count / 1e6).toFixed(1))}M`;
}

export function formatDollars(dollars: number | null): string {
  return dollars === null ? "-" : `$${dollars.toFixed(dollars > 0 && dollars < 0.1 ? 4 : 2)}`;
}

export function isoTime(epochMs: number): string;
export function isoTime(epochMs: number | null): string | null;
export function isoTime(epochMs: number | null): string | null {
  return epochMs === null ? null : new Date(Math.min(epochMs, 8.64e15)).toISOString();
}

function normalise(input: string | number): string {
  return String(input).toLowerCase().replaceAll(" ", "");
}

function expected(what: string, input: string | number): Error {
  return new Error(`expected ${what}, got ${JSON.stringify(input).slice(0, 40)}`);
}
