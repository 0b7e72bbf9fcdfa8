import { readdirSync, readFileSync } from "node:fs";

/** CPU time of all of a process's threads, in milliseconds. */
export function cpuMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

/** The same to the nanosecond, for a time too short for clock ticks. It misses threads that have ended. */
export function fineCpuMs(pid) {
  const nanoseconds = (thread) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10);
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + nanoseconds(thread), 0) / 1e6;
}

export function pssMiB(pids) {
  const kib = (pid) => Number(/^Pss: +(\d+)/m.exec(readOrEmpty(`/proc/${pid}/smaps_rollup`))?.[1] ?? 0);
  return pids.reduce((sum, pid) => sum + kib(pid), 0) / 1024;
}

export function commandOf(pid) {
  return readOrEmpty(`/proc/${pid}/cmdline`).replaceAll("\0", " ").trim();
}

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
export function spread(values) {
  if (values.length === 0) return "-";
  const range = values.length > 1 ? ` (${figure(Math.min(...values))}–${figure(Math.max(...values))})` : "";
  return figure(median(values)) + range;
}

export function printTable(title, head, rows) {
  const lines = [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  console.log(`\n### ${title}\n\n${lines.join("\n")}`);
}

function readOrEmpty(path) {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}
