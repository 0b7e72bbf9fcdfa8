// The first screen: what needs a person, how far the work has come, and what has landed.

import type { LoopSummary } from "../../../contract/loop.ts";
import type { Status } from "../../../contract/status.ts";
import type { Task } from "../../../contract/task.ts";
import { plural } from "../../../text/text.ts";
import { formatDuration } from "../../../text/units.ts";
import { type Need, needsOf } from "../needs.ts";
import { spendOf } from "../run.ts";
import { restOf } from "../status.ts";
import { lossOf, tallyOf, totalUsage } from "../task.ts";

const DAY_MS = 24 * 3_600_000;

interface Overview {
  needs: Need[];
  /** The tasks that run, then those that wait, in the order of their turns. */
  order: Task[];
  /** The recent tasks that succeeded, the latest first. */
  succeeded: Task[];
  /** Of the recent tasks. @example "3 succeeded, 1 failed · 12k tokens, $0.41 · 2m lost to 1 wedge" */
  totals: string;
}

/** `tasks` are newest first, and `queued` in the order of their turns. */
export function overviewOf(status: Status, tasks: Task[], queued: Task[]): Overview {
  const recent = recentTasks(tasks, status.lastLoop);
  const unended = tasks.filter(({ endedAt }) => !endedAt);
  return {
    needs: needsOf([...unended, ...recent], status),
    order: [...unended.filter((task) => task.status === "running").reverse(), ...queued],
    succeeded: recent.filter((task) => task.status === "succeeded"),
    totals: [tallyOf(recent), spendOf(totalUsage(recent)), lossOf(recent)].filter(Boolean).join(" · "),
  };
}

/** The tasks that ended in the last day of work, the latest first. A loop that reaches into that day counts whole. */
function recentTasks(tasks: Task[], loop: LoopSummary | null): Task[] {
  const endOf = (task: Task) => Date.parse(task.endedAt ?? "");
  const ended = tasks.filter(({ endedAt }) => endedAt).sort((a, b) => endOf(b) - endOf(a));
  const dayStart = (ended[0] ? endOf(ended[0]) : 0) - DAY_MS;
  const loopStart = loop ? Date.parse(loop.startedAt) : Infinity;
  const since = loop && loopStart + loop.elapsedMs > dayStart ? Math.min(dayStart, loopStart) : dayStart;
  return ended.filter((task) => endOf(task) >= since);
}

/** @example "At work: 3 of 8 done, 1 failed, 4 left · 4 iterations in 12m · $0.41" */
export function progressOf(loop: LoopSummary, intake: Status["intake"]): string {
  const { progress, iterations, elapsedMs, usage } = loop;
  const counts = progress && [
    `${progress.done} of ${progress.total} done`,
    ...(progress.failed > 0 ? [`${progress.failed} failed`] : []),
    ...(progress.left > 0 ? [`${progress.left} left`] : []),
  ];
  const figures = [counts?.join(", "), `${plural(iterations, "iteration")} in ${formatDuration(elapsedMs)}`];
  return `${restOf(loop, intake) ?? "At work"}: ${[...figures, spendOf(usage)].filter(Boolean).join(" · ")}`;
}
