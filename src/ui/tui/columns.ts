// The columns of the TUI's lists. `wide` adds those that do not fit in 80.

import type { Run } from "../../contract/run.ts";
import type { Host } from "../../contract/status.ts";
import type { Task } from "../../contract/task.ts";
import { tokensOf } from "../../contract/usage.ts";
import { formatCount, formatDollars, formatDuration } from "../../text/units.ts";
import type { Need } from "../format/needs.ts";
import { ATTENTION } from "../format/run.ts";
import { statusWord, timeOf, waitOf } from "../format/task.ts";
import { type Cell, stateCell } from "./cell.ts";

const BAR = 5;

export type Column<T> = [head: string, width: number | undefined, show: (subject: T) => string | Cell];

export interface Worker {
  run: Run;
  /** Reported by a host that has since gone silent. */
  hostSilent: boolean;
  /** For such a run, what has become of its task. */
  moved?: string;
}

export function needColumns(wide: boolean): Column<Need>[] {
  return [
    ["TASK", 10, ({ task }) => task?.id ?? ""],
    ["NEED", 8, ({ kind }) => ({ text: kind, tone: kind === "failure" ? "red" : "yellow" })],
    ["WORK", wide ? 32 : 18, ({ task }) => task?.title ?? ""],
    ["WHY", undefined, ({ problem }) => problem],
  ];
}

export const HOSTS: Column<Host>[] = [
  ["HOST", 10, (host) => host.name],
  ["STATE", 11, (host) => stateCell(host.state)],
  ["REPORTED", 10, (host) => `${formatDuration(host.ageMs)} ago`],
  ["WORKERS", 9, (host) => `${host.state === "unknown" ? "?" : host.workers.length}/${host.concurrency}`],
  ["AGENTS", undefined, (host) => host.agents.join(", ")],
];

export const PLAN: Column<{ title: string; line: number }>[] = [
  ["LINE", 10, ({ line }) => String(line)],
  ["STILL TO COME", undefined, ({ title }) => title],
];

export const QUEUE: Column<Task>[] = [
  ["TASK", 10, (task) => task.id],
  ["STATE", 11, (task) => (task.status === "queued" ? statusWord(task) : "claimed")],
  ["AGENT", 10, (task) => task.agent],
  ["WORK", undefined, (task) => (task.waitingFor ? `(${waitOf(task)}) ${task.title}` : task.title)],
];

export function workerColumns(now: number, wide: boolean, fleet: boolean): Column<Worker>[] {
  const observed =
    (show: (run: Run) => string | Cell) =>
    ({ run, hostSilent }: Worker) =>
      hostSilent ? "-" : show(run);
  return [
    ["TASK", 10, ({ run }) => run.taskId],
    ["STATE", 11, ({ run, hostSilent }) => stateCell(hostSilent ? "unknown" : run.state)],
    ...only<Worker>(fleet, ["HOST", 10, ({ run }) => run.host]),
    ...only<Worker>(wide, ["AGENT", 10, ({ run }) => (run.role === "task" ? run.agent : run.role)]),
    ["ACTIVITY", wide ? 20 : 10, observed(activityOf)],
    ["NEAREST BUDGET", BAR + 18, (worker) => worker.moved || observed((run) => budgetOf(run, now))(worker)],
    ["TOKENS", 6, ({ run }) => formatCount(tokensOf(run.usage))],
    ...only<Worker>(wide || !fleet, ["WORK", undefined, ({ run }) => run.title]),
  ];
}

export function historyColumns(now: number, wide: boolean): Column<Task>[] {
  return [
    ["TASK", 10, (task) => task.id],
    ["STATUS", 11, (task) => stateCell(statusWord(task))],
    ...only<Task>(wide, ["AGENT", 10, (task) => task.runs.at(-1)?.agent ?? task.agent]),
    ["REASON", wide ? 20 : 11, (task) => task.reason ?? "-"],
    ["TIME", 7, (task) => (task.runs.length > 0 ? formatDuration(timeOf(task, now)) : "-")],
    ["COST", 7, (task) => formatDollars(task.usage.costUsd)],
    ["WORK", undefined, (task) => task.title],
  ];
}

function only<T>(wanted: boolean, column: Column<T>): Column<T>[] {
  return wanted ? [column] : [];
}

function activityOf({ attention, activity, role }: Run): Cell {
  if (activity === "stopping" || activity === "rescuing") return { text: activity, tone: "yellow" };
  if (attention) return { text: `! ${ATTENTION[attention]}`, tone: "yellow" };
  return { text: role === "task" ? (activity ?? "-") : role };
}

/** The bar fills as the budget is spent. */
function budgetOf({ deadline }: Run, now: number): Cell {
  if (!deadline) return { text: "-" };
  const leftMs = Math.max(0, Date.parse(deadline.at) - now);
  const spent = leftMs > 0 ? Math.max(0, 1 - leftMs / deadline.limitMs) : 1;
  const bar = "█".repeat(Math.round(spent * BAR)).padEnd(BAR, "░");
  const tone = spent > 0.8 ? "red" : spent > 0.5 ? "yellow" : undefined;
  return { text: `${bar} ${deadline.budget} ${formatDuration(leftMs)}`, tone };
}
