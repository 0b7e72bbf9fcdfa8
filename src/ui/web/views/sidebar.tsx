import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Host } from "../../../contract/status.ts";
import type { Task } from "../../../contract/task.ts";
import { plural } from "../../../text/text.ts";
import { onArrow } from "../keys.ts";
import { useLive } from "../live.ts";
import { amendRoute, currentRoute, hrefOf, type Route } from "../route.ts";
import { Badge } from "./badge.tsx";
import { ago, Row, TaskRow, WorkerRow } from "./rows.tsx";

const MOST_ROWS = 30;
const PAGES = [
  ["overview", "Overview", "o"],
  ["review", "Review", "v"],
  ["tasks", "Tasks", "l"],
  ["loop", "Statechart", "c"],
] as const;

export function Sidebar() {
  const { status, tasks, queued, hosts, route } = useLive();
  const ended = tasks.filter((task) => task.endedAt).sort((a, b) => (b.endedAt ?? "").localeCompare(a.endedAt ?? ""));
  return (
    <div class="sidebar">
      <div class="finder">
        <nav class="choice" aria-label="Pages">
          {PAGES.map(([kind, name, key]) => (
            <a
              key={kind}
              href={hrefOf({ kind })}
              aria-current={route.kind === kind || undefined}
              aria-keyshortcuts={key}
            >
              {name}
            </a>
          ))}
        </nav>
        <Search />
      </div>
      <nav class="lists" aria-label="Workers and tasks" onKeyDown={onArrow}>
        {hosts.length > 1 && (
          <Section title="Hosts" count={hosts.length}>
            {hosts.map((host) => (
              <HostItem key={host.name} host={host} />
            ))}
          </Section>
        )}
        <Section title="Supervision tree" count={status.runs.active}>
          <Tree />
        </Section>
        <Section title="Queue" count={status.queue.pending}>
          <TaskRows tasks={queued} total={status.queue.pending} all={{ kind: "tasks", status: "queued" }} />
        </Section>
        <Section title="History" count={status.queue.done}>
          <TaskRows tasks={ended} total={status.queue.done} all={{ kind: "tasks" }} />
        </Section>
      </nav>
    </div>
  );
}

/** Typing opens the list of tasks. Enter or ↓ moves the focus to the first of them, and Esc leaves the box. */
function Search() {
  const { route } = useLive();
  const [text, setText] = useState(route.q ?? "");
  // The address may be a key press ahead of `route`, and that key must not be undone.
  // biome-ignore lint/correctness/useExhaustiveDependencies: it runs when the route changes
  useEffect(() => setText(currentRoute().q ?? ""), [route]);
  function search(q: string) {
    setText(q);
    if (currentRoute().kind === "tasks") amendRoute({ q, before: undefined });
    else location.assign(hrefOf({ kind: "tasks", q }));
  }
  function leave(event: KeyboardEvent & { currentTarget: HTMLInputElement }) {
    if (!["Enter", "ArrowDown", "Escape"].includes(event.key) || event.isComposing) return;
    event.preventDefault();
    if (event.key === "Escape" || currentRoute().kind !== "tasks") document.querySelector("main")?.focus();
    else focusFirstResult(event.currentTarget, event.currentTarget.value);
  }
  return (
    <input
      type="search"
      aria-label="Search"
      aria-keyshortcuts="/"
      placeholder="Search tasks by title, status or id"
      value={text}
      onInput={(event) => search(event.currentTarget.value)}
      onKeyDown={leave}
    />
  );
}

/** The list may still hold the results of the last search, so this waits for those of `words`. */
function focusFirstResult(box: HTMLInputElement, words: string): void {
  if (document.activeElement !== box || box.value !== words) return;
  const results = document.querySelector<HTMLElement>("main [data-query]");
  if (results?.dataset.query === words.trim()) results.querySelector("a")?.focus();
  else requestAnimationFrame(() => focusFirstResult(box, words));
}

function Section({ title, count, children }: { title: string; count: number; children: ComponentChildren }) {
  return (
    <details open>
      <summary>
        {title} <span class="count">{count}</span>
      </summary>
      <ul aria-label={title}>{children}</ul>
    </details>
  );
}

function TaskRows({ tasks, total, all }: { tasks: Task[]; total: number; all: Route }) {
  const shown = tasks.slice(0, MOST_ROWS);
  return (
    <>
      {shown.map((task) => (
        <TaskRow key={task.id} task={task} />
      ))}
      {total > shown.length && (
        <li>
          <a class="row more" href={hrefOf(all)}>
            {total - shown.length} more
          </a>
        </li>
      )}
    </>
  );
}

function Tree() {
  const { status, actors } = useLive();
  const sources = status.workers
    .filter(({ role }) => role === "source")
    .map((run) => <WorkerRow key={run.id} run={run} titled />);
  const tasks = actors
    .filter(({ machine }) => machine === "iteration")
    .map(({ id, title, states }) => {
      const run = status.workers.find(({ taskId }) => taskId === id);
      // The state's id is a path, such as running.stage.gating.judging.
      const step = states[0]?.split(".")[2];
      return (
        <Row key={id} to={{ kind: "task", id }} below={run && <WorkerRow run={run} />}>
          <span class="title">{title}</span>
          <span class="aside">{step}</span>
        </Row>
      );
    });
  return (
    <Row to={{ kind: "loop" }} below={[...sources, ...tasks]}>
      <span class="title">Loop driver</span>
      <span class="aside">{status.loop.phase}</span>
    </Row>
  );
}

/** A host and its workers. This host's own are left out, since the supervision tree shows them. */
function HostItem({ host }: { host: Host }) {
  const { status } = useLive();
  const here = host.name === status.host;
  const hostSilent = host.state === "unknown";
  return (
    <li>
      <div class="row">
        <span class="title">{host.name}</span>
        <Badge word={host.state} />
        <span class="aside wide">
          {here ? "this host" : `reported ${ago(host.ageMs)}`} · {hostSilent && "had "}
          {plural(host.workers.length, "worker")}
        </span>
      </div>
      <ul>
        {(here ? [] : host.workers).map((run) => (
          <WorkerRow key={run.id} run={run} hostSilent={hostSilent} titled />
        ))}
      </ul>
    </li>
  );
}
