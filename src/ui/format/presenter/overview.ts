// The first screen: what needs a person, how far the work has come, and what has landed.

import { LATEST } from "../../../client/latest-tasks.ts";
import type { LoopSummary, Report } from "../../../contract/loop.ts";
import type { Status } from "../../../contract/status.ts";
import type { Task } from "../../../contract/task.ts";
import { plural } from "../../../text/text.ts";
import { formatDuration } from "../../../text/units.ts";
import { type Need, needsOf } from "../needs.ts";
import { lossOf, type TaskWedge, tasksOfNight, wedgesOf } from "../night.ts";
import { spendOf } from "../run.ts";
import { restOf } from "../status.ts";
import { tallyOf, totalUsage } from "../task.ts";

interface Overview {
  needs: Need[];
  /** The night's tasks that succeeded, the latest first. */
  succeeded: Task[];
  wedges: TaskWedge[];
  /** @example "3 succeeded, 1 failed · 12k tokens, $0.41 · 2m lost to 1 wedge" */
  totals: string;
}

export function overviewOf(status: Status, night: Report): Overview {
  const tasks = tasksOfNight(night);
  const wedges = wedgesOf(tasks);
  const ended = night.tasks.filter(({ endedAt }) => endedAt);
  return {
    needs: needsOf([...night.tasks, ...night.earlier], status),
    succeeded: ended
      .filter((task) => task.status === "succeeded")
      .sort((a, b) => `${b.endedAt}`.localeCompare(`${a.endedAt}`)),
    wedges,
    totals: [tallyOf(ended), spendOf(totalUsage(tasks)), lossOf(wedges)].filter(Boolean).join(" · "),
  };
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

/** How many of the plan's items have no task yet. `upcoming` is only the first of them. */
export function itemsToCome({ lastLoop, queue }: Status, upcoming: unknown[]): number {
  return upcoming.length < LATEST
    ? upcoming.length
    : Math.max(upcoming.length, (lastLoop?.progress?.left ?? 0) - queue.pending - queue.claimed);
}
