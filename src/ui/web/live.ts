// How the views get their data.

import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Client } from "../../client/client.ts";
import { type DashboardState, type Fetched, refetcher } from "../../client/live.ts";
import type { ActorView } from "../../contract/chart.ts";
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
  /** Whether the page is a reader's. `ActionButtons` then draws nothing, so no other view need ask. */
  readOnly: boolean;
  /** Opens the action's dialog, or runs it if it has none, or if its `text` is given. */
  start(action: Action, text?: string): void;
}

export const LiveContext = createContext<Live | null>(null);

export function useLive(): Live {
  const live = useContext(LiveContext);
  if (!live) throw new Error("A view was drawn outside the app.");
  return live;
}

/** The latest answer of `load`, asked for again whenever `revision` changes. While the daemon is away, the last one stays. */
export function useFetched<T>(load: () => Promise<T>, revision: unknown): Fetched<T> {
  const [fetched, setFetched] = useState<Fetched<T>>({});
  const latest = useRef(load);
  latest.current = load;
  const [left] = useState(() => new AbortController());
  const [refresh] = useState(() => refetcher(left.signal, () => latest.current(), setFetched));
  // biome-ignore lint/correctness/useExhaustiveDependencies: `revision` is there to run it again
  useEffect(refresh, [revision]);
  useEffect(() => () => left.abort(), [left]);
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
