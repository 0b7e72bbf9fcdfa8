// Chooses the tasks that the TUI and the dashboard keep at hand. They search and page through the daemon for the rest.

import { Refusal } from "../contract/refusal.ts";
import type { InputOf } from "../contract/routes-types.ts";
import type { Status } from "../contract/status.ts";
import type { Task } from "../contract/task.ts";
import type { Client } from "./client.ts";

export const LATEST = 100;
const ENDED = 20;

export interface LatestTasks {
  /** Newest first. It is a new array whenever any task may have changed. */
  tasks: Task[];
  /** The first of the queued tasks, in the order in which they will run. */
  queued: Task[];
  /** The first items of the loop's plan that have no task yet, in their order. */
  upcoming: { title: string; line: number }[];
}

export async function latestTasks(client: Client, status: Status | null, signal?: AbortSignal): Promise<LatestTasks> {
  const { pending = 0, claimed = 0, done = 0 } = status?.queue ?? {};
  const list = (query: InputOf<"tasks">) =>
    client.tasks({ limit: LATEST, ...query, signal }).then(({ tasks }) => tasks);

  const [newest, queued, upcoming, ...others] = await Promise.all([
    list({}),
    pending > 0 ? list({ order: "turn" }) : [],
    upcomingItems(client, status, signal),
    // The newest must not hide what runs, or all of the history.
    ...(pending + claimed + done > LATEST && claimed > 0 ? [list({ status: "running" })] : []),
    ...(pending > LATEST / 2 ? (["succeeded", "failed"] as const).map((status) => list({ status, limit: ENDED })) : []),
  ]);
  const byId = new Map([...others.flat(), ...newest, ...queued].map((task) => [task.id, task]));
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
