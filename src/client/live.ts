// Keeps the data of the TUI and the dashboard current. The status is pushed; tasks and hosts are fetched when needed.

import type { Report } from "../contract/loop.ts";
import { messageOf } from "../contract/refusal.ts";
import type { RowEvent } from "../contract/row.ts";
import type { Host, Status } from "../contract/status.ts";
import { isoTime } from "../text/units.ts";
import { type Client, createClient } from "./client.ts";
import { type LatestTasks, latestTasks } from "./latest-tasks.ts";
import { pause } from "./retry.ts";
import { subscribe, type Update } from "./subscribe.ts";
import { type Transport, Unreachable } from "./transport.ts";

const TASK_EVENTS = new Set<RowEvent>([
  "task",
  "transition",
  "run-ended",
  "approval",
  "question",
  "message",
  "task-set",
  "dismissed",
  "rescue",
  "pull-request",
]);

/** Other hosts write no rows here, so they are polled. A lone host polls rarely, to notice one that joins. */
const HOSTS_POLL_MS = { shared: 1000, alone: 5000 };
/** A burst of messages causes one redraw in this time, and one fetch of each kind. */
const MIN_GAP_MS = 100;
/** After a slow fetch the gap is longer, up to this, so that a view cannot crowd a busy daemon. */
const MAX_GAP_MS = 10_000;
const RETRY_MS = 1000;

/** What the TUI and the dashboard show. While `connected` is false, it is what was last true, at `updatedAt`. */
export interface DashboardState extends LatestTasks {
  connected: boolean;
  /** When the daemon was last heard from, on this machine's clock. */
  updatedAt: number | null;
  status: Status | null;
  /** The report on the latest loop, without its tasks that have yet to run. It may come after the rest. */
  night: Report | null;
  /** This host first. It is alone unless it has joined a shared queue. */
  hosts: Host[];
  /** The `seq` of the latest row of each kind, for a view to know when to fetch more. */
  lastSeq: Partial<Record<RowEvent, number>>;
}

export const NO_STATE: DashboardState = {
  connected: false,
  updatedAt: null,
  night: null,
  status: null,
  tasks: [],
  queued: [],
  upcoming: [],
  hosts: [],
  lastSeq: {},
};

export async function fetchState(client: Client): Promise<DashboardState> {
  const [status, { hosts }, night] = await Promise.all([
    client.status(),
    client.hosts(),
    client.report({ begun: true }),
  ]);
  return {
    connected: true,
    updatedAt: Date.now(),
    status,
    night,
    hosts,
    lastSeq: {},
    ...(await latestTasks(client, status)),
  };
}

/** Calls `show` after each change, and about once a second besides, until `signal` aborts. */
export async function watch(
  transport: Transport,
  show: (state: DashboardState) => void,
  signal: AbortSignal,
  first = NO_STATE,
): Promise<void> {
  const client = createClient(transport);
  let state = first;
  let statusAt = first.updatedAt ?? 0;
  // The first state is held back until tasks and hosts have been asked for, or a view would take them for empty.
  let loaded = first !== NO_STATE;

  const redraw = throttled(signal, async () => {
    if (loaded || !state.connected) show(loaded ? presented(state, statusAt) : { ...NO_STATE });
  });
  const update = (changes: Partial<DashboardState>) => {
    state = { ...state, ...changes };
    if (loaded || !state.connected) redraw();
  };
  const refreshNight = throttled(signal, async () => update({ night: await client.report({ begun: true, signal }) }));
  const refreshLatest = throttled(signal, async () => {
    try {
      const hosts = state.hosts.length === 0 ? client.hosts({ signal }) : {};
      update(Object.assign({}, ...(await Promise.all([hosts, latestTasks(client, state.status, signal)]))));
    } finally {
      loaded = true;
      redraw();
    }
  });
  const refreshTasks = () => {
    refreshLatest();
    refreshNight();
  };
  const refreshHosts = throttled(signal, async () => {
    const { hosts } = await client.hosts({ signal });
    if (remoteWork(hosts) !== remoteWork(state.hosts)) refreshTasks();
    update({ hosts });
  });
  const pollHosts = async () => {
    while (!signal.aborted) {
      await pause(state.hosts.length > 1 ? HOSTS_POLL_MS.shared : HOSTS_POLL_MS.alone, signal);
      if (state.connected) refreshHosts();
      if (state.connected && hasFailedItem(state)) refreshNight();
    }
  };

  const take = (message: Update) => {
    if (message.type === "disconnected") return update({ connected: false });
    update({ connected: true, updatedAt: Date.now() });
    if (awaitsReceipt(state)) refreshLatest();
    if (message.type === "event") {
      const { event, seq } = message.event;
      update({ lastSeq: { ...state.lastSeq, [event]: seq } });
      if (TASK_EVENTS.has(event)) refreshTasks();
    } else if (message.type === "snapshot" || message.type === "status") {
      // On a shared queue, the counts are the only sign of a task that was added on another host.
      const countsChanged = countsOf(message.status) !== countsOf(state.status);
      if (message.type === "snapshot" || countsChanged) refreshTasks();
      statusAt = Date.now();
      update({ status: message.status });
    }
  };

  void pollHosts();
  while (!signal.aborted) {
    try {
      for await (const message of subscribe(transport, { status: true, signal })) take(message);
    } catch {
      // The daemon refused the socket. A view has nothing better to do than say so, and try again.
      take({ type: "disconnected" });
      await pause(RETRY_MS, signal);
    }
  }
}

/** The passing of time is not pushed, so the status's clocks are moved on here. This host's entry follows the status. */
function presented(state: DashboardState, statusAt: number): DashboardState {
  const { status, updatedAt, hosts } = state;
  if (!status) return state;
  const ms = Math.max(0, (updatedAt ?? 0) - statusAt);
  const { lastLoop, workers, concurrency, degraded, intake } = status;
  const health = degraded.length > 0 ? "degraded" : intake === "draining" || intake === "paused" ? intake : "up";
  return {
    ...state,
    status: {
      ...status,
      now: isoTime(Date.parse(status.now) + ms),
      uptimeMs: status.uptimeMs + ms,
      lastLoop: lastLoop && !lastLoop.stopped ? { ...lastLoop, elapsedMs: lastLoop.elapsedMs + ms } : lastLoop,
    },
    hosts: hosts.map((host, index) => (index === 0 ? { ...host, state: health, workers, concurrency } : host)),
  };
}

/** An agent's receipt of a message writes no row, so it is asked for until it has come. */
function awaitsReceipt({ tasks }: DashboardState): boolean {
  return tasks.some(({ status, messages }) => status === "running" && messages.some(({ state }) => state === "queued"));
}

/** Nor does an edit of the plan, which may take a failed item away. */
function hasFailedItem({ night }: DashboardState): boolean {
  return [night?.tasks ?? [], night?.earlier ?? []]
    .flat()
    .some(({ item, status, settled }) => item && status === "failed" && !settled);
}

function countsOf(status: Status | null): string {
  return JSON.stringify([
    status?.queue,
    status?.approvals,
    status?.questions,
    status?.halted,
    status?.lastLoop?.progress,
  ]);
}

/** A text that changes when a run on another host starts, changes state or ends. */
function remoteWork(hosts: Host[]): string {
  return JSON.stringify(hosts.slice(1).flatMap(({ workers }) => workers.map(({ id, state }) => [id, state])));
}

export interface Fetched<T> {
  value?: T;
  /** Why the daemon refused. */
  problem?: string;
}

/** Returns a function that asks for `load` to run, and its outcome to be shown. While the daemon is away, it is repeated. */
export function refetcher<T>(signal: AbortSignal, load: () => Promise<T>, show: (fetched: Fetched<T>) => void) {
  return throttled(signal, async () => {
    const fetched = await load().then(
      (value) => ({ value }),
      (error) => (error instanceof Unreachable ? Promise.reject(error) : { problem: messageOf(error) }),
    );
    if (!signal.aborted) show(fetched);
  });
}

/** Returns a function that asks for `work` to run. Runs never overlap, requests merge, and a failed run is repeated. */
function throttled(signal: AbortSignal, work: () => Promise<void>): () => void {
  let wanted = false;
  let running = false;
  const run = async () => {
    running = true;
    // Lets the messages that came together be taken first.
    await pause(0);
    while (wanted && !signal.aborted) {
      wanted = false;
      try {
        const began = performance.now();
        await work();
        await pause(Math.min(MAX_GAP_MS, Math.max(MIN_GAP_MS, 3 * (performance.now() - began))), signal);
      } catch {
        wanted = true;
        await pause(RETRY_MS, signal);
      }
    }
    running = false;
  };
  return () => {
    wanted = true;
    if (!running) void run();
  };
}
