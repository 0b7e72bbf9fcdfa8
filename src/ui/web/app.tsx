import { useEffect, useState } from "preact/hooks";
import { type DashboardState, NO_STATE, watch } from "../../client/live.ts";
import { onShortcut } from "./keys.ts";
import type { Link } from "./link.ts";
import { type Live, LiveContext, useFetched } from "./live.ts";
import { type Route, useRoute } from "./route.ts";
import { useScrollMemory } from "./scroll.ts";
import { useActing } from "./views/acting.tsx";
import { Header } from "./views/header.tsx";
import { LoopPage } from "./views/loop-page.tsx";
import { Notices, Stale } from "./views/notices.tsx";
import { OverviewPage } from "./views/overview-page.tsx";
import { ReviewPage } from "./views/review-page.tsx";
import { RunPage } from "./views/run-page.tsx";
import { Sidebar } from "./views/sidebar.tsx";
import { TaskPage } from "./views/task-page.tsx";
import { TasksPage } from "./views/tasks-page.tsx";
import { Timeline } from "./views/timeline.tsx";

export function App({ link }: { link: Link }) {
  const { client } = link;
  const [state, setState] = useState(NO_STATE);
  const actors = useFetched(client.actors, actorsRevision(state)).value?.actors ?? [];
  const route = useRoute();
  const { start, overlay } = useActing(client);

  useEffect(() => {
    const leaving = new AbortController();
    void watch(link, setState, leaving.signal);
    addEventListener("keydown", onShortcut, { signal: leaving.signal });
    return () => leaving.abort();
  }, [link]);
  useScrollMemory([route.kind, route.id, route.before].join());

  const stale = !state.connected && state !== NO_STATE && <Stale since={state.updatedAt} stranger={link.stranger} />;
  const { status } = state;
  if (!status) return stale;
  const live: Live = {
    ...state,
    ...{ client, status, actors, route, start, readOnly: link.readOnly },
    now: Date.parse(status.now),
    second: Math.floor((state.updatedAt ?? 0) / 1000),
  };
  return (
    <LiveContext.Provider value={live}>
      <Header />
      {stale}
      <Notices />
      <div class={stale ? "board stale" : "board"}>
        <Sidebar />
        <main tabIndex={-1}>
          <Page route={route} />
          {!["task", "tasks", "review"].includes(route.kind) && <Timeline />}
        </main>
      </div>
      {overlay}
    </LiveContext.Provider>
  );
}

function Page({ route: { kind, id = "" } }: { route: Route }) {
  if (kind === "run") return <RunPage key={id} id={id} />;
  if (kind === "task") return <TaskPage key={id} id={id} />;
  if (kind === "review") return <ReviewPage />;
  if (kind === "tasks") return <TasksPage />;
  return kind === "loop" ? <LoopPage /> : <OverviewPage />;
}

/** Changes when an actor may have moved, or its timers restarted. Progress counts once a second at the most. */
function actorsRevision({ status, lastSeq }: DashboardState): string {
  const progress = status?.workers.map(({ lastProgressAt }) => lastProgressAt?.slice(0, 19) ?? "").sort();
  const { loop, intake, parked } = status ?? {};
  return JSON.stringify([lastSeq.step, lastSeq["task-set"], loop, intake, parked, progress?.at(-1)]);
}
