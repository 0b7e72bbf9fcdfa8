/** @jsxImportSource preact */
import { useEffect, useState } from "preact/hooks";
import { type DashboardState, NO_STATE, watch } from "../../client/live.ts";
import { messageOf } from "../../contract/refusal.ts";
import { onShortcut } from "./keys.ts";
import type { Link } from "./link.ts";
import { type Live, LiveContext, useFetched } from "./live.ts";
import { hrefOf, LOOP, type Route, useRoute } from "./route.ts";
import { Header } from "./views/header.tsx";
import { LoopPage } from "./views/loop-page.tsx";
import { Notices, Stale } from "./views/notices.tsx";
import { RunPage } from "./views/run-page.tsx";
import { Sidebar } from "./views/sidebar.tsx";
import { TaskPage } from "./views/task-page.tsx";
import { Timeline } from "./views/timeline.tsx";

const TOAST_MS = 5000;

export function App({ link }: { link: Link }) {
  const { client } = link;
  const [state, setState] = useState(NO_STATE);
  const [toast, setToast] = useState<{ text: string } | null>(null);
  const actors = useFetched(client.actors, actorsRevision(state)).value?.actors ?? [];
  const route = useRoute();

  useEffect(() => {
    const leaving = new AbortController();
    void watch(link, setState, leaving.signal);
    addEventListener("keydown", onShortcut, { signal: leaving.signal });
    return () => leaving.abort();
  }, [link]);
  useEffect(() => {
    if (!toast) return;
    const timer = setTimeout(() => setToast(null), TOAST_MS);
    return () => clearTimeout(timer);
  }, [toast]);
  useEffect(() => {
    if (!route && state.status) location.replace(hrefOf(firstRoute(state)));
  }, [route, state]);

  const stale = !state.connected && state !== NO_STATE && <Stale since={state.updatedAt} stranger={link.stranger} />;
  const { status } = state;
  if (!status) return stale;
  const live: Live = {
    ...state,
    client,
    status,
    actors,
    now: Date.parse(status.now),
    second: Math.floor((state.updatedAt ?? 0) / 1000),
    act: (command, done) => void command.then(() => done, messageOf).then((text) => setToast({ text })),
  };
  return (
    <LiveContext.Provider value={live}>
      <Header />
      {stale}
      <Notices />
      <div class={stale ? "board stale" : "board"}>
        <Sidebar route={route} />
        <main>
          <Timeline route={route} />
          {route?.kind === "run" && <RunPage key={route.id} id={route.id} />}
          {route?.kind === "task" && <TaskPage key={route.id} id={route.id} />}
          {route?.kind === "loop" && <LoopPage />}
        </main>
      </div>
      <output class="toast">{toast?.text}</output>
    </LiveContext.Provider>
  );
}

/** Changes when an actor may have moved, or its timers restarted. Progress counts once a second at the most. */
function actorsRevision({ status, lastSeq }: DashboardState): string {
  const progress = status?.workers.map(({ lastProgressAt }) => lastProgressAt?.slice(0, 19) ?? "").sort();
  return JSON.stringify([lastSeq.step, status?.loop, status?.intake, status?.parked, progress?.at(-1)]);
}

/** A worker in trouble, or else any worker, or else the latest run. */
function firstRoute({ status, tasks }: DashboardState): Route {
  const workers = status?.workers ?? [];
  const run =
    workers.find(({ state, attention }) => state === "wedged" || attention) ??
    workers[0] ??
    tasks.find(({ runs }) => runs.length > 0)?.runs.at(-1);
  return run ? { kind: "run", id: run.id } : LOOP;
}
