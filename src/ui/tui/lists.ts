// What the TUI lists, as text. The screen and the snapshot both show these.

import type { DashboardState } from "../../client/live.ts";
import type { Run } from "../../contract/run.ts";
import type { Task } from "../../contract/task.ts";
import { keyOf, type Need } from "../format/needs.ts";
import type { Action } from "../format/presenter/action.ts";
import { itemsToCome, overviewOf } from "../format/presenter/overview.ts";
import { killAction, needActions, taskActions } from "../format/presenter/task-actions.ts";
import { movedOn } from "../format/status.ts";
import type { Cell } from "./cell.ts";
import { type Column, HOSTS, historyColumns, needColumns, PLAN, QUEUE, type Worker, workerColumns } from "./columns.ts";

export interface Item {
  /** The same for a task in every list, so that the selection follows it from the queue to the history. */
  key: string;
  task?: { id: string; title: string };
  /** Its live worker, or else the one that it ended with. */
  run?: Run;
  /** Whether Enter opens its task's story, and not its output. */
  opensStory?: boolean;
  actions(): Action[];
  /** Made on demand, since few rows of a long list are ever on the screen. */
  cells(): Cell[];
}

export interface List {
  name: "Needs you" | "Hosts" | "Workers" | "Queue" | "Plan" | "History" | "Found";
  about?: string;
  /** How many there are in all, which may be more than were fetched. */
  total: number;
  /** Whether there are more than `total`, which have not been counted. */
  hasMore?: boolean;
  heads: Cell[];
  items: Item[];
}

export interface Search {
  words: string;
  /** Where each page after the first starts, up to the one that is shown. */
  starts: number[];
}

/** `wide` adds the columns that do not fit in 80. */
export function listsOf(
  { status, night, tasks, queued, upcoming, hosts }: DashboardState,
  now: number,
  wide: boolean,
): List[] {
  if (!status) return [];
  const { needs = [], totals } = night ? overviewOf(status, night) : {};
  const ofTasks = needs.filter(({ task }) => task);
  const others = hosts.slice(1);
  const workers = [
    ...status.workers.map((run) => ({ run, hostSilent: false })),
    ...others.flatMap((host) =>
      host.workers.map((run) =>
        host.state === "unknown"
          ? { run, hostSilent: true, moved: movedOn(run, tasks, hosts) }
          : { run, hostSilent: false },
      ),
    ),
  ];
  const working = new Set(workers.flatMap(({ run, hostSilent }) => (hostSilent ? [] : run.taskId)));
  const rest = tasks.filter(({ id }) => !working.has(id));
  const reported = new Set(workers.map(({ run }) => run.taskId));
  const between = rest.filter((task) => task.status === "running" && !reported.has(task.id));
  const waiting = queued.filter(({ id }) => !working.has(id));
  const ended = rest.filter(({ status }) => status !== "queued" && status !== "running");
  ended.sort((a, b) => (b.endedAt ?? "").localeCompare(a.endedAt ?? ""));

  const ofWorker = ({ run, hostSilent }: Worker) => ({
    // To kill a silent host's task could end a healthy attempt on another.
    actions: () => (hostSilent ? [] : workerActions(run, tasks)),
    key: run.host === status.host ? `task ${run.taskId}` : `run ${run.id}`,
    task: { id: run.taskId, title: run.title },
    run,
  });
  const ofNeed = (need: Need) => ({
    ...(need.task && ofTask(need.task)),
    ...{ key: `need ${keyOf(need)}`, opensStory: true },
    actions: () => [...needActions(need), ...(need.task ? taskActions(need.task) : [])],
  });
  return [
    ...(ofTasks.length > 0 ? [list("Needs you", needColumns(wide), ofTasks, ofNeed)] : []),
    ...(others.length > 0
      ? [list("Hosts", HOSTS, hosts, ({ name }) => ({ key: `host ${name}`, actions: () => [] }))]
      : []),
    list("Workers", workerColumns(now, wide, others.length > 0), workers, ofWorker),
    list("Queue", QUEUE, [...between, ...waiting], ofTask, between.length + status.queue.pending),
    ...(upcoming.length > 0
      ? [
          list(
            "Plan",
            PLAN,
            upcoming,
            ({ line }) => ({ key: `line ${line}`, actions: () => [] }),
            itemsToCome(status, upcoming),
          ),
        ]
      : []),
    { ...list("History", historyColumns(now, wide), ended, ofTask, status.queue.done), about: totals },
  ];
}

/** One page of a search's results. `about` says which. */
export function foundList(tasks: Task[], about: string, hasMore: boolean, now: number, wide: boolean): List {
  const identify = (task: Task) => ({ ...ofTask(task), opensStory: true });
  return { ...list("Found", historyColumns(now, wide), tasks, identify), about, hasMore };
}

function ofTask(task: Task): Omit<Item, "cells"> {
  return { key: `task ${task.id}`, task, run: lastRunOf(task), actions: () => taskActions(task) };
}

/** A worker may be listed a moment before its task has been fetched. */
function workerActions(run: Run, tasks: Task[]): Action[] {
  const task = tasks.find(({ id, endedAt }) => id === run.taskId && !endedAt);
  return task ? taskActions(task, run) : [killAction({ id: run.taskId, title: run.title })];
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

/** The run that explains how a task ended: the check or hook that failed it, or else its last attempt. */
function lastRunOf({ runs, steps, reason }: Task): Run | undefined {
  return steps.findLast(({ role }) => role === reason) ?? runs.at(-1);
}
