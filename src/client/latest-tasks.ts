// Chooses the tasks that the TUI and the dashboard keep at hand. They search and page through the daemon for the rest.

import { Refusal } from "../contract/refusal.ts";
import type { Status } from "../contract/status.ts";
import type { Task } from "../contract/task.ts";
import type { Client } from "./client.ts";

const LATEST = 100;
/** Of the tasks that are older than those, how many of each status. */
const OLDER = { running: 100, failed: 50, succeeded: 20, cancelled: 20 } as const;

export interface LatestTasks {
  /** Newest first. It is a new array whenever any task may have changed. */
  tasks: Task[];
  /** The first of the queued tasks, in the order in which they will run. */
  queued: Task[];
  /** The first items of the loop's plan that have no task yet, in their order. */
  upcoming: { title: string; line: number }[];
}

export async function latestTasks(client: Client, status: Status | null, signal?: AbortSignal): Promise<LatestTasks> {
  const { tasks: newest, next } = await client.tasks({ limit: LATEST, signal });
  const anyQueued = next !== null || newest.some((task) => task.status === "queued");
  const [queued, older, upcoming] = await Promise.all([
    anyQueued ? client.tasks({ order: "turn", limit: LATEST, signal }).then(({ tasks }) => tasks) : [],
    next === null ? [] : olderTasks(client, status, newest, next, signal),
    upcomingItems(client, status, signal),
  ]);
  const byId = new Map([...older, ...newest, ...queued].map((task) => [task.id, task]));
  return { tasks: [...byId.values()].sort((a, b) => b.createdAt.localeCompare(a.createdAt)), queued, upcoming };
}

/** None while the plan cannot be read, as in the middle of an edit. The loop reports that itself. */
async function upcomingItems(client: Client, status: Status | null, signal?: AbortSignal) {
  const goesOn = status?.lastLoop?.progress && (status.halted || !status.lastLoop.stopped);
  if (!goesOn) return [];
  return client.upcoming({ limit: LATEST, signal }).then(
    ({ items }) => items,
    (error) => (error instanceof Refusal ? [] : Promise.reject(error)),
  );
}

/** Those that the newest must not hide: what still runs, what waits for approval, some history, and the latest loop's. */
async function olderTasks(client: Client, status: Status | null, newest: Task[], before: number, signal?: AbortSignal) {
  const { lastLoop, approvals = [] } = status ?? {};
  const loopIsCut = lastLoop && lastLoop.startedAt < (newest.at(-1)?.createdAt ?? "");
  const pages = await Promise.all([
    ...(loopIsCut ? [client.report({ signal })] : []),
    ...Object.entries(OLDER).map(([name, limit]) =>
      client.tasks({ status: name as keyof typeof OLDER, before, limit, signal }),
    ),
  ]);
  const awaited = await Promise.all(approvals.slice(0, LATEST).map((id) => client.task(id, { signal })));
  return [...pages.flatMap(({ tasks }) => tasks), ...awaited];
}
