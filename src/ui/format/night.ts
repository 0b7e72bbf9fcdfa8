// A night's totals. The report, the page and the TUI all take them from here, and so agree.

import type { Report } from "../../contract/loop.ts";
import type { Run, Wedge } from "../../contract/run.ts";
import type { Task } from "../../contract/task.ts";
import { plural } from "../../text/text.ts";
import { formatDuration } from "../../text/units.ts";
import { nameOf, withFullStop } from "./task.ts";

export interface TaskWedge extends Wedge {
  task: Task;
  run: Run;
}

/** Whether all that a task has run was before this night's loop, so that it cost the night nothing. */
export function isFromEarlier({ loop }: Report, { runs }: Task): boolean {
  return runs.length > 0 && runs.every(({ startedAt }) => loop && startedAt < loop.startedAt);
}

export function tasksOfNight(night: Report): Task[] {
  return night.tasks.filter((task) => !isFromEarlier(night, task));
}

/** The costliest first. */
export function wedgesOf(tasks: Task[]): TaskWedge[] {
  return tasks
    .flatMap((task) =>
      [...task.runs, ...task.steps].flatMap((run) => (run.wedges ?? []).map((wedge) => ({ ...wedge, task, run }))),
    )
    .sort((a, b) => b.lostMs - a.lostMs);
}

/** Empty if there are none. @example "2m lost to 1 wedge" */
export function lossOf(wedges: Wedge[]): string {
  const lostMs = wedges.reduce((sum, wedge) => sum + wedge.lostMs, 0);
  return wedges.length > 0 ? `${formatDuration(lostMs)} lost to ${plural(wedges.length, "wedge")}` : "";
}

/** @example "Attempt 1 wedged, losing 10m, and was rescued: no progress for 10m." */
export function wedgeSentence(run: Run, { lostMs, outcome, detail }: Wedge): string {
  const reason = outcome === "killed" ? ` (${run.reason})` : "";
  return withFullStop(
    `${nameOf(run)} wedged${reason}, losing ${formatDuration(lostMs)}, and was ${outcome}: ${detail}`,
  );
}
