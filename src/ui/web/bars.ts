// The timeline's geometry, in epoch milliseconds.

import type { Timeline } from "../../contract/insight.ts";
import type { Run } from "../../contract/run.ts";

export interface Stretch {
  from: number;
  to: number;
}

interface Bar extends Stretch {
  run: Run;
  lane: number;
  /** Later parts are drawn over earlier ones. */
  parts: (Stretch & { kind: "waiting" | "working" | "lost" })[];
}

const SECOND = 1000;
const HOUR = 3600 * SECOND;
const STEPS = [
  ...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].map((seconds) => seconds * SECOND),
  ...[1, 2, 3, 6, 12, 24, 48, 168].map((hours) => hours * HOUR),
];

/** Each run takes the first lane that is free, so there are as many lanes as ever ran at once. */
export function barsOf(runs: Timeline["runs"], now: number): Bar[] {
  const laneEnds: number[] = [];
  return runs
    .toSorted((a, b) => a.run.startedAt.localeCompare(b.run.startedAt))
    .map(({ run, spans }) => {
      const [from, to] = [Date.parse(run.startedAt), run.endedAt ? Date.parse(run.endedAt) : now];
      const free = laneEnds.findIndex((end) => end <= from);
      const lane = free < 0 ? laneEnds.length : free;
      laneEnds[lane] = run.endedAt ? to : Infinity;
      const parts: Bar["parts"] = [{ kind: "waiting", from, to }];
      const working = spans.find(({ state }) => state === "progressing");
      if (working) parts.push({ kind: "working", from: Date.parse(working.from), to });
      for (const wedge of run.wedges ?? []) {
        const at = Date.parse(wedge.from);
        parts.push({ kind: "lost", from: at, to: wedge.outcome === "killed" ? to : at + wedge.lostMs });
      }
      return { run, lane, from, to, parts };
    });
}

/** The axis's ticks: round local times, at most `most` of them. */
export function ticksOf({ from, to }: Stretch, most: number): { at: number; label: string }[] {
  const step = STEPS.find((candidate) => (to - from) / candidate <= most) ?? (to - from) / most;
  const zone = new Date(to).getTimezoneOffset() * 60 * SECOND;
  const format = new Intl.DateTimeFormat(
    [],
    step >= 24 * HOUR
      ? { month: "short", day: "numeric" }
      : { timeStyle: step < 60 * SECOND ? "medium" : "short", hourCycle: "h23" },
  );
  const ticks = [];
  for (let at = Math.ceil((from - zone) / step) * step + zone; at < to - (0.7 * (to - from)) / most; at += step) {
    ticks.push({ at, label: format.format(at) });
  }
  return ticks;
}
