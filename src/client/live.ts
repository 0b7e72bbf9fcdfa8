import type { Host, Status } from "../contract/status.ts";
import type { Task } from "../contract/task.ts";
import type { Client } from "./client.ts";
import { pause } from "./follow.ts";
import { type SocketOpener, subscribe } from "./subscribe.ts";

const POLL_MS = 1000;
const SOONEST_MS = 150;
const PATIENCE_MS = 2500;
const LATEST = 100;
const LEAST_HISTORY = 20;

/** What the TUI and the dashboard show. While `connected` is false, it is what was last true, at `updatedAt`. */
export interface DashboardState {
  connected: boolean;
  updatedAt: number | null;
  status: Status | null;
  /** The latest tasks, newest first. */
  tasks: Task[];
  /** This host first. It is alone unless it has joined a shared queue. */
  hosts: Host[];
}

export const NO_STATE: DashboardState = { connected: false, updatedAt: null, status: null, tasks: [], hosts: [] };

export async function fetchState(client: Client): Promise<DashboardState> {
  const [status, tasks, hosts] = await Promise.all([client.status(), latestTasks(client), client.hosts()]);
  return { connected: true, updatedAt: Date.now(), status, tasks, hosts };
}

/** Keeps a picture current until `signal` aborts: at once after each journal row, and every second besides. */
export async function watch(
  client: Client,
  open: SocketOpener,
  show: (picture: DashboardState) => void,
  signal: AbortSignal,
  first = NO_STATE,
): Promise<void> {
  let picture = first;
  let news = Promise.resolve();
  let announce = () => {};
  void subscribe(open, () => announce(), signal);
  while (!signal.aborted) {
    news = new Promise((resolve) => {
      announce = resolve;
    });
    // A frozen daemon refuses nothing, so silence must count as a failure too.
    const late = setTimeout(() => show({ ...picture, connected: false }), PATIENCE_MS);
    picture = await fetchState(client).catch(() => ({ ...picture, connected: false }));
    clearTimeout(late);
    if (signal.aborted) return;
    show(picture);
    await Promise.all([pause(SOONEST_MS), Promise.race([news, pause(POLL_MS)])]);
  }
}

/** A long queue must not crowd out the history. */
async function latestTasks(client: Client): Promise<Task[]> {
  const { tasks, next } = await client.tasks({ limit: LATEST });
  if (next === null || tasks.filter((task) => task.endedAt).length >= LEAST_HISTORY) return tasks;
  const endings = ["succeeded", "failed", "cancelled"] as const;
  const pages = await Promise.all(
    endings.map((status) => client.tasks({ status, before: next, limit: LEAST_HISTORY })),
  );
  const older = pages.flatMap((page) => page.tasks).filter(({ id }) => !tasks.some((task) => task.id === id));
  return [...tasks, ...older.sort((a, b) => b.createdAt.localeCompare(a.createdAt))];
}
