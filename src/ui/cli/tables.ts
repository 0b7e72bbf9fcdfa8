import type { Run } from "../../contract/run.ts";
import type { Task } from "../../contract/task.ts";
import { tokensOf } from "../../contract/usage.ts";
import { formatCount, formatDollars, formatDuration } from "../../text/units.ts";
import { concernOf, deadlineOf, durationOf, idleOf } from "../format/run.ts";
import { branchOf, saidOf, statusWord, timeOf } from "../format/task.ts";
import { table } from "./terminal.ts";

export function workerTable(workers: Run[], now: number): string[] {
  return table(
    ["RUN", "AGENT", "STATE", "ACTIVITY", "AGE", "IDLE", "DEADLINE", "TOKENS", "WORK"],
    workers.map((run) => [
      run.id,
      run.role === "task" ? run.agent : run.role,
      run.state,
      activityCell(run, now),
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
      statusWord(task),
      task.reason ?? task.waitingFor ?? (saidOf(task) === "did not say" ? "(did not say)" : "-"),
      task.runs.at(-1)?.agent ?? task.agent,
      String(task.runs.length),
      task.runs.length > 0 ? formatDuration(timeOf(task, Date.now())) : "-",
      formatDollars(task.usage.costUsd),
      ...(branches ? [branchOf(task)] : []),
      task.title,
    ]),
  );
}

function activityCell(run: Run, now: number): string {
  const concern = run.activity === "stopping" || run.activity === "rescuing" ? "" : concernOf(run, now);
  return concern ? `${run.attention ? "! " : ""}${concern}` : (run.activity ?? "-");
}
