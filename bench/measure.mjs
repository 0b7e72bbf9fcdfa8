import { readFileSync } from "node:fs";

const TICKS_A_SECOND = 100;

/** Milliseconds for each of `count` calls, after `warmUp` that are not counted. */
export async function timings(count, call, warmUp = 0) {
  const times = [];
  for (let n = -warmUp; n < count; n++) {
    const began = performance.now();
    await call();
    if (n >= 0) times.push(performance.now() - began);
  }
  return times;
}

export function percentile(values, p) {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil((values.length * p) / 100) - 1)];
}

export const median = (values) => percentile(values, 50);

export function figure(value) {
  return String(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(Math.abs(value) >= 10 ? 3 : 2)));
}

/** A median, and the range around it. */
export function spread(values, format = figure) {
  if (values.length === 0) return "-";
  const range = values.length > 1 ? ` (${format(Math.min(...values))}–${format(Math.max(...values))})` : "";
  return format(median(values)) + range;
}

export function printTable(title, head, rows) {
  const lines = [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  console.log(`\n### ${title}\n\n${lines.join("\n")}`);
}

/** User and system time of a process and of all its descendants, living or ended. */
export function cpuMs(pid) {
  const read = (file) => readFileSync(`/proc/${pid}/${file}`, "utf8");
  try {
    const ticks = read("stat").split(") ").at(-1).split(" ").slice(11, 15);
    const children = read(`task/${pid}/children`).split(" ").filter(Boolean);
    return [...ticks.map((count) => (count * 1000) / TICKS_A_SECOND), ...children.map(cpuMs)].reduce((a, b) => a + b);
  } catch {
    return 0; // It has just ended.
  }
}
