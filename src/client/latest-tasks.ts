// Chooses the tasks that the TUI and the dashboard keep at hand. They search and page through the daemon for the rest.

import { Refusal } from "../contract/refusal.ts";
import type { InputOf } from "../contract/routes-types.ts";
import type { Status } from "../contract/status.ts";
import type { Task } from "../contract/task.ts";
import type { Client } from "./client.ts";

const LATEST = 100;
const FAILED = 50;
const SUCCEEDED = 20;

export interface LatestTasks {
  /** Newest first. It is a new array whenever any task may have changed. */
  tasks: Task[];
  /** The first of the queued tasks, in the order in which they will run. */
  queued: Task[];
  /** The first items of the loop's plan that have no task yet, in their order. */
  upcoming: { title: string; line: number }[];
}

/** With `quick`, a long loop's older tasks are left out, since they take as long to fetch as all the rest. */
export async function latestTasks(
  client: Client,
  status: Status | null,
  { signal, quick }: { signal?: AbortSignal; quick?: boolean } = {},
): Promise<LatestTasks> {
  const { pending = 0, claimed = 0, done = 0 } = status?.queue ?? {};
  const list = (query: InputOf<"tasks">) =>
    client.tasks({ limit: LATEST, ...query, signal }).then(({ tasks }) => tasks);
  const newestOnce = list({});
  const [newest, queued, upcoming, ...others] = await Promise.all([
    newestOnce,
    pending > 0 ? list({ order: "turn" }) : [],
    upcomingItems(client, status, signal),
    // The newest must not hide what runs, what needs a person, or all of the history.
    ...(pending + claimed + done > LATEST
      ? [
          claimed > 0 ? list({ status: "running" }) : [],
          list({ status: "failed", limit: FAILED }),
          pending > LATEST / 2 ? list({ status: "succeeded", limit: SUCCEEDED }) : [],
          Promise.all(
            [...(status?.approvals ?? []), ...(status?.questions ?? [])]
              .slice(0, LATEST)
              .map((id) => client.task(id, { signal })),
          ),
          quick ? [] : newestOnce.then((tasks) => restOfLoop(client, status, tasks, signal)),
        ]
      : []),
  ]);
  const byId = new Map([...others.flat(), ...newest, ...queued].map((task) => [task.id, task]));
  return { tasks: [...byId.values()].sort((a, b) => b.createdAt.localeCompare(a.createdAt)), queued, upcoming };
}

/** The latest loop's tasks, if some may be older than the `newest`. */
async function restOfLoop(client: Client, status: Status | null, newest: Task[], signal?: AbortSignal) {
  const isCut = status?.lastLoop && status.lastLoop.startedAt < (newest.at(-1)?.createdAt ?? "");
  return isCut ? (await client.report({ signal })).tasks : [];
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
