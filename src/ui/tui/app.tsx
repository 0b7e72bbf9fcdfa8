/** @jsxImportSource react */
import { render, useApp, useInput } from "ink";
import { useEffect, useMemo, useReducer, useState } from "react";
import type { Client } from "../../client/client.ts";
import type { Connection } from "../../client/connection.ts";
import { type DashboardState, watch } from "../../client/live.ts";
import { readableStreams } from "../../client/output.ts";
import type { Run } from "../../contract/run.ts";
import { useFetched } from "./fetched.ts";
import { keysOf } from "./keys.ts";
import { foundList, listsOf, type Search } from "./lists.ts";
import { Screen } from "./screen.ts";
import { Steering } from "./steering.ts";
import { followTail } from "./tail.ts";
import { loadTask, taskTextOf } from "./task-text.ts";
import { View } from "./view.tsx";

const WIDE = 110;
const PAGE = 50;
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export async function showApp(connection: Connection, first: DashboardState): Promise<void> {
  const screen = new Screen(process.stdout);
  const app = render(<App connection={connection} first={first} screen={screen} />, {
    // In this mode ink writes each frame whole, and leaves the cursor alone.
    debug: true,
    stdout: screen as unknown as NodeJS.WriteStream,
    patchConsole: false,
    exitOnCtrlC: false,
  });
  const quit = () => app.unmount();
  for (const signal of SIGNALS) process.on(signal, quit);
  try {
    await app.waitUntilExit();
  } finally {
    for (const signal of SIGNALS) process.off(signal, quit);
    screen.leave();
  }
}

function App({ connection, first, screen }: { connection: Connection; first: DashboardState; screen: Screen }) {
  const { client, transport } = connection;
  const { exit } = useApp();
  const [, redraw] = useReducer((frames: number) => frames + 1, 0);
  const [steering] = useState(() => new Steering(client, { change: redraw, quit: exit }));
  const [state, setState] = useState(first);
  useEffect(() => {
    const left = new AbortController();
    void watch(transport, setState, left.signal, first);
    screen.on("resize", redraw);
    return () => left.abort();
  }, [transport, screen, first]);
  useEffect(() => {
    // While disconnected nothing else causes a redraw, and the age of the data must go on rising.
    const timer = state.connected ? undefined : setInterval(redraw, 1000);
    return () => clearInterval(timer);
  }, [state.connected]);

  const { columns, rows } = screen;
  const now = state.connected ? Date.now() : (state.updatedAt ?? 0);
  const { mode, prompt, search, notice } = steering;
  const query = search && { q: search.words || undefined, before: search.starts.at(-1), limit: PAGE };
  const found = useFetched(query && JSON.stringify(query), () => client.tasks(query ?? {}), state.tasks);
  const nextPage = found?.value?.next ?? null;
  const lists = search
    ? [
        foundList(
          found?.value?.tasks ?? [],
          found ? (found.problem ?? pageOf(search, nextPage)) : "searching…",
          nextPage !== null,
          now,
          columns >= WIDE,
        ),
      ]
    : listsOf(state, now, columns >= WIDE);
  const openId = mode.name === "task" ? mode.id : null;
  const opened = useFetched(openId, () => loadTask(client, openId ?? ""), state.tasks);
  const { status } = state;
  // biome-ignore lint/correctness/useExhaustiveDependencies: `status` is new at each draw, and its workers only at a change
  const taskText = useMemo(
    () => (opened?.value && status ? taskTextOf(opened.value, status, columns) : undefined),
    [opened, status?.workers, columns],
  );
  const selected = steering.selected(lists);
  const run = selected?.run;
  const output = useOutput(client, run && (run.outcome || run.host === state.status?.host) ? run : undefined);
  const scene = { state, search, lists, taskText, nextPage, outputLines: output.length };
  useInput((input, key) => {
    for (const pressed of keysOf(input, key)) steering.press(pressed, scene);
  });
  const footer = { mode, prompt, notice, searching: search !== null, actions: steering.actions(scene), columns, rows };
  return <View {...{ ...scene, ...footer, selected, output, now }} problem={opened?.problem} />;
}

function pageOf({ words, starts }: Search, nextPage: number | null): string {
  return `${words ? `"${words}"` : "every task"}, page ${starts.length + 1}${nextPage ? ", ] for older" : ""}`;
}

function useOutput(client: Client, run: Run | undefined): string[] {
  const [tail, setTail] = useState({ id: "", lines: [] as string[] });
  // biome-ignore lint/correctness/useExhaustiveDependencies: each update brings a new object for the same run
  useEffect(() => {
    const left = new AbortController();
    if (run) followTail(client, run, (lines) => setTail({ id: run.id, lines }), left.signal);
    return () => left.abort();
  }, [client, run?.id, run && readableStreams(run).length]);
  return tail.id === run?.id ? tail.lines : [];
}
