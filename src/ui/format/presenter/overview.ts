// The first screen: what needs a person, how far the work has come, and what has landed.

import type { LoopSummary } from "../../../contract/loop.ts";
import type { Status } from "../../../contract/status.ts";
import type { Task } from "../../../contract/task.ts";
import { addUsage, NO_USAGE } from "../../../contract/usage.ts";
import { plural } from "../../../text/text.ts";
import { formatDuration } from "../../../text/units.ts";
import { wasGivenAgain } from "../needs.ts";
import { spendOf } from "../run.ts";
import { haltOf, restOf } from "../status.ts";
import { wedgedRuns } from "../task.ts";
import { loopActions } from "./loop-actions.ts";
import { NEED_KINDS, needsOfTask, type ShownNeed } from "./needs.ts";

const DAY_MS = 24 * 3_600_000;

interface Overview {
  needs: ShownNeed[];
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
  // Whoever cancelled a task knows of it already.
  const open = recent.filter((task) => task.status !== "cancelled" || task.workFinished);
  const ofTasks = [...unended, ...open].flatMap((task) => {
    const worker = status.workers.find(({ taskId }) => taskId === task.id);
    const needs = needsOfTask(task, worker);
    const superseded = status.lastLoop && needs.length > 0 && wasGivenAgain(task, tasks);
    return superseded ? needs.filter(({ kind }) => kind === "warning") : needs;
  });
  const rank = ({ kind }: ShownNeed) => NEED_KINDS.indexOf(kind);
  return {
    needs: [...ofTasks, ...needsOfLoop(status)].sort((a, b) => rank(a) - rank(b)),
    order: [...unended.filter((task) => task.status === "running").reverse(), ...queued],
    succeeded: recent.filter((task) => task.status === "succeeded"),
    totals: totalsOf(recent),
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

function needsOfLoop(status: Status): ShownNeed[] {
  const halt = haltOf(status);
  const warnings = (status.lastLoop?.warnings ?? []).map(
    (warning): ShownNeed => ({ key: warning, kind: "warning", problem: `Warning: ${warning}`, actions: [] }),
  );
  return halt ? [...warnings, { key: "halt", kind: "halt", problem: halt, actions: loopActions(status) }] : warnings;
}

function totalsOf(tasks: Task[]): string {
  const counts = (["succeeded", "failed", "cancelled"] as const).flatMap((status) => {
    const count = tasks.filter((task) => task.status === status).length;
    return count > 0 ? `${count} ${status}` : [];
  });
  const wedges = tasks.flatMap(wedgedRuns);
  const lostMs = wedges.reduce((sum, run) => sum + run.lostMs, 0);
  return [
    counts.join(", "),
    spendOf(tasks.map((task) => task.usage).reduce(addUsage, NO_USAGE)),
    wedges.length > 0 && `${formatDuration(lostMs)} lost to ${plural(wedges.length, "wedge")}`,
  ]
    .filter(Boolean)
    .join(" · ");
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

/** Why a task that has not ended is not running, in a few words. Empty if it only waits for its turn. */
export function waitOf({ waitingFor, detail }: Task): string {
  if (waitingFor === "dependency") return detail ?? "waits for another task";
  return waitingFor ? `waits for ${waitingFor}` : "";
}
