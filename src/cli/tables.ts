import { ATTENTION, deadlineOf, durationOf, idleOf, spendOf } from "../protocol/describe.ts";
import type { Report } from "../protocol/loop.ts";
import type { Run } from "../protocol/run.ts";
import type { Task } from "../protocol/task.ts";
import { plainText, plural } from "../protocol/text.ts";
import { formatCount, formatDollars, formatDuration } from "../protocol/units.ts";
import { addUsage, NO_USAGE, tokensOf } from "../protocol/usage.ts";
import { paint, table } from "./terminal.ts";

export function workerTable(workers: Run[], now: number): string[] {
  return table(
    ["RUN", "AGENT", "STATE", "ACTIVITY", "AGE", "IDLE", "DEADLINE", "TOKENS", "WORK"],
    workers.map((run) => [
      run.id,
      run.role === "task" ? run.agent : run.role,
      run.state,
      run.attention ? `! ${ATTENTION[run.attention]}` : (run.activity ?? "-"),
      formatDuration(durationOf(run, now)),
      formatDuration(idleOf(run, now)),
      deadlineOf(run, now),
      formatCount(tokensOf(run.usage)),
      run.title,
    ]),
  );
}

export function taskTable(tasks: Task[]): string[] {
  const branches = tasks.some((task) => task.branch);
  return table(
    ["TASK", "STATUS", "REASON", "AGENT", "TRIES", "TIME", "COST", ...(branches ? ["BRANCH"] : []), "WORK"],
    tasks.map((task) => [
      task.id,
      task.status,
      task.reason ?? "-",
      task.runs.at(-1)?.agent ?? task.agent,
      String(task.runs.length),
      task.runs.length > 0 ? formatDuration(timeOf(task)) : "-",
      formatDollars(task.usage.costUsd),
      ...(branches ? [task.landed ? "(landed)" : (task.branch ?? "-")] : []),
      task.title,
    ]),
  );
}

/** The closing summary of a loop. */
export function reportLines({ loop, tasks }: Report): string[] {
  const runs = tasks.flatMap((task) => [...task.runs, ...task.steps]);
  const wedges = runs.filter((run) => run.lostMs > 0);
  const spend = spendOf(loop?.usage ?? tasks.map((task) => task.usage).reduce(addUsage, NO_USAGE));
  const notes = tasks.flatMap(({ id, status, detail, savedRefs }) => [
    ...(status !== "succeeded" && detail ? [`${id}: ${detail}`] : []),
    ...(status !== "succeeded" ? savedRefs.map((ref) => `${id}: uncommitted work is saved as ${ref}`) : []),
  ]);
  const lost = `${formatDuration(wedges.reduce((sum, run) => sum + run.lostMs, 0))} lost to ${plural(wedges.length, "wedge")}`;
  const totals = [
    loop
      ? `${plural(loop.iterations, "iteration")} in ${formatDuration(loop.elapsedMs)}`
      : plural(tasks.length, "task"),
    spend,
  ];
  const verdict = loop?.stopped === "done" ? "Done" : loop?.stopped ? `Halted (${loop.stopped})` : "Still at work";
  return [
    ...(tasks.length > 0 ? [...taskTable(tasks), ""] : []),
    ...(notes.length > 0 ? [...notes.map(plainText), ""] : []),
    `${[...totals, wedges.length > 0 ? lost : "no time lost to wedges"].filter(Boolean).join(" · ")}`,
    ...(loop
      ? [paint("bold", plainText(`${verdict}${loop.detail ? `: ${loop.detail.replace(/\.$/, "")}` : ""}.`))]
      : []),
    ...(loop?.stopped && loop.stopped !== "done"
      ? ["To go on, with each stop rule counting afresh: unwedge resume"]
      : []),
  ];
}

function timeOf(task: Task): number {
  return [...task.runs, ...task.steps].reduce(
    (sum, run) => sum + (run.endedAt || !run.outcome ? durationOf(run, Date.now()) : 0),
    0,
  );
}
