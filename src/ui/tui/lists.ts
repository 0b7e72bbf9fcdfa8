// What the TUI lists, as text. The screen and the snapshot both show these.

import type { DashboardState } from "../../client/live.ts";
import type { Run } from "../../contract/run.ts";
import type { Host } from "../../contract/status.ts";
import type { Task } from "../../contract/task.ts";
import { tokensOf } from "../../contract/usage.ts";
import { formatCount, formatDollars, formatDuration } from "../../text/units.ts";
import { ATTENTION, durationOf } from "../format/run.ts";
import { type Cell, stateCell } from "./cell.ts";

const BAR = 5;

export interface Item {
  /** The same for a task in every list, so that the selection follows it from the queue to the history. */
  key: string;
  task?: { id: string; title: string };
  /** Its live worker, or else the one that it ended with. */
  run?: Run;
  /** Made on demand, since few rows of a long list are ever on the screen. */
  cells(): Cell[];
}

export interface List {
  name: "Hosts" | "Workers" | "Queue" | "History";
  /** How many there are in all, which may be more than were fetched. */
  total: number;
  heads: Cell[];
  items: Item[];
}

type Column<T> = [head: string, width: number | undefined, show: (subject: T) => string | Cell];

interface Worker {
  run: Run;
  /** Reported by a host that has since gone silent. */
  hostSilent: boolean;
}

/** `wide` adds the columns that do not fit in 80. */
export function listsOf({ status, tasks, hosts }: DashboardState, now: number, wide: boolean): List[] {
  const others = hosts.slice(1);
  const workers = [
    ...(status?.workers ?? []).map((run) => ({ run, hostSilent: false })),
    ...others.flatMap((host) => host.workers.map((run) => ({ run, hostSilent: host.state === "unknown" }))),
  ];
  const working = new Set(workers.flatMap(({ run, hostSilent }) => (hostSilent ? [] : run.taskId)));
  const rest = tasks.filter(({ id }) => !working.has(id));
  const reported = new Set(workers.map(({ run }) => run.taskId));
  const between = rest.filter((task) => task.status === "running" && !reported.has(task.id));
  const queued = rest.filter((task) => task.status === "queued").reverse();
  const ended = rest.filter(({ status }) => status !== "queued" && status !== "running");
  queued.sort((a, b) => b.priority - a.priority);
  ended.sort((a, b) => (b.endedAt ?? "").localeCompare(a.endedAt ?? ""));

  const ofWorker = ({ run }: Worker) => ({
    key: run.host === status?.host ? `task ${run.taskId}` : `run ${run.id}`,
    task: { id: run.taskId, title: run.title },
    run,
  });
  const ofTask = (task: Task) => ({ key: `task ${task.id}`, task, run: lastRunOf(task) });
  return [
    ...(others.length > 0 ? [list("Hosts", HOSTS, hosts, ({ name }) => ({ key: `host ${name}` }))] : []),
    list("Workers", workerColumns(now, wide, others.length > 0), workers, ofWorker),
    list("Queue", QUEUE, [...between, ...queued], ofTask, between.length + (status?.queue.pending ?? 0)),
    list("History", historyColumns(now, wide), ended, ofTask, status?.queue.done),
  ];
}

function list<T>(
  name: List["name"],
  columns: Column<T>[],
  subjects: T[],
  identify: (subject: T) => Omit<Item, "cells">,
  total = 0,
): List {
  const cellsOf = (subject: T) =>
    columns.map(([, width, show]) => {
      const shown = show(subject);
      return { width, ...(typeof shown === "string" ? { text: shown } : shown) };
    });
  return {
    name,
    total: Math.max(total, subjects.length),
    heads: columns.map(([text, width]) => ({ text, width, tone: "dim" })),
    items: subjects.map((subject) => ({ ...identify(subject), cells: () => cellsOf(subject) })),
  };
}

const HOSTS: Column<Host>[] = [
  ["HOST", 10, (host) => host.name],
  ["STATE", 11, (host) => stateCell(host.state)],
  ["REPORTED", 10, (host) => `${formatDuration(host.ageMs)} ago`],
  ["WORKERS", 9, (host) => `${host.state === "unknown" ? "?" : host.workers.length}/${host.concurrency}`],
  ["AGENTS", undefined, (host) => host.agents.join(", ")],
];

const QUEUE: Column<Task>[] = [
  ["TASK", 10, (task) => task.id],
  ["STATE", 11, (task) => (task.status === "queued" ? "queued" : "claimed")],
  ["AGENT", 10, (task) => task.agent],
  ["WORK", undefined, (task) => task.title],
];

function workerColumns(now: number, wide: boolean, fleet: boolean): Column<Worker>[] {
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
    ["NEAREST BUDGET", BAR + 18, observed((run) => budgetOf(run, now))],
    ["TOKENS", 6, ({ run }) => formatCount(tokensOf(run.usage))],
    ...only<Worker>(wide || !fleet, ["WORK", undefined, ({ run }) => run.title]),
  ];
}

function historyColumns(now: number, wide: boolean): Column<Task>[] {
  const took = (task: Task) => [...task.runs, ...task.steps].reduce((sum, run) => sum + durationOf(run, now), 0);
  return [
    ["TASK", 10, (task) => task.id],
    ["STATUS", 11, (task) => stateCell(task.status)],
    ...only<Task>(wide, ["AGENT", 10, (task) => task.runs.at(-1)?.agent ?? task.agent]),
    ["REASON", wide ? 20 : 11, (task) => task.reason ?? "-"],
    ["TIME", 7, (task) => (task.runs.length > 0 ? formatDuration(took(task)) : "-")],
    ["COST", 7, (task) => formatDollars(task.usage.costUsd)],
    ["WORK", undefined, (task) => task.title],
  ];
}

function only<T>(wanted: boolean, column: Column<T>): Column<T>[] {
  return wanted ? [column] : [];
}

function activityOf({ attention, activity, role }: Run): Cell {
  if (activity === "stopping") return { text: activity, tone: "yellow" };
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

/** The run that explains how a task ended: the check or hook that failed it, or else its last attempt. */
function lastRunOf({ runs, steps, reason }: Task): Run | undefined {
  return steps.findLast(({ role }) => role === reason) ?? runs.at(-1);
}
