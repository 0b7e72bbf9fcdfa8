// How the views get their data.

import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { type Client, Unreachable } from "../../client/client.ts";
import type { DashboardState } from "../../client/live.ts";
import { pause } from "../../client/retry.ts";
import type { ActorView } from "../../contract/chart.ts";
import { messageOf } from "../../contract/refusal.ts";
import type { Status } from "../../contract/status.ts";
import type { Action } from "../format/presenter/action.ts";
import type { Route } from "./route.ts";

export interface Live extends DashboardState {
  client: Client;
  status: Status;
  actors: ActorView[];
  /** When the daemon was last heard from, on its own clock. */
  now: number;
  /** Changes once a second while connected. Use it to refetch what changes with no journal row, such as output. */
  second: number;
  route: Route;
  /** Opens the action's dialog, or runs it if it has none. */
  start(action: Action): void;
}

export const LiveContext = createContext<Live | null>(null);

export function useLive(): Live {
  const live = useContext(LiveContext);
  if (!live) throw new Error("A view was drawn outside the app.");
  return live;
}

interface Fetched<T> {
  value?: T;
  /** Why the daemon refused. */
  problem?: string;
}

const REST_MS = 100;
const RETRY_MS = 1000;

/**
 * The latest answer of `load`, asked for again whenever `revision` changes. One call runs at a time and a slow one is
 * followed by as long a rest, so the page cannot crowd a busy daemon. While the daemon is away, the last answer stays.
 */
export function useFetched<T>(load: () => Promise<T>, revision: unknown): Fetched<T> {
  const [fetched, setFetched] = useState<Fetched<T>>({});
  const job = useRef({ load, wanted: false, busy: false, gone: false }).current;
  job.load = load;
  // biome-ignore lint/correctness/useExhaustiveDependencies: `revision` is there to run this again, and `job` is constant
  useEffect(() => {
    job.wanted = true;
    if (!job.busy) void work();
    async function work() {
      job.busy = true;
      while (job.wanted && !job.gone) {
        job.wanted = false;
        const began = performance.now();
        try {
          setFetched({ value: await job.load() });
          await pause(Math.min(RETRY_MS, Math.max(REST_MS, performance.now() - began)));
        } catch (error) {
          if (error instanceof Unreachable) job.wanted = true;
          else setFetched({ problem: messageOf(error) });
          await pause(RETRY_MS);
        }
      }
      job.busy = false;
    }
  }, [revision]);
  useEffect(
    () => () => {
      job.gone = true;
    },
    [job],
  );
  return fetched;
}

/** This machine's time, fresh every `ms`. */
export function useClock(ms: number): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick((count) => count + 1), ms);
    return () => clearInterval(timer);
  }, [ms]);
  return Date.now();
}
