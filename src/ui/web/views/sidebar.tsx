/** @jsxImportSource preact */
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Run } from "../../../contract/run.ts";
import type { Host } from "../../../contract/status.ts";
import type { Task } from "../../../contract/task.ts";
import { plural } from "../../../text/text.ts";
import { onArrow } from "../keys.ts";
import { useLive } from "../live.ts";
import { hrefOf, LOOP, type Route } from "../route.ts";
import { Badge, standingOf } from "./badge.tsx";
import { ago, Row, TaskRow, WorkerRow } from "./rows.tsx";

interface ListProps {
  selected: string;
  matches(...texts: (string | null | undefined)[]): boolean;
}

export function Sidebar({ route }: { route: Route | null }) {
  const { status, tasks, hosts } = useLive();
  const [filter, setFilter] = useState("");
  const selected = route ? hrefOf(route) : "";
  const matches: ListProps["matches"] = (...texts) => texts.join(" ").toLowerCase().includes(filter.toLowerCase());
  const found = tasks.filter((task) => matches(task.id, task.title, task.agent, task.status, task.reason));
  const queued = found.filter((task) => task.status === "queued").reverse();
  const ended = found.filter((task) => task.endedAt).sort((a, b) => (b.endedAt ?? "").localeCompare(a.endedAt ?? ""));
  const rows = (list: Task[]) =>
    list.map((task) => (
      <li key={task.id}>
        <TaskRow task={task} selected={selected} />
      </li>
    ));
  return (
    <nav aria-label="Workers and tasks" onKeyDown={onArrow}>
      <input
        type="search"
        aria-label="Filter"
        aria-keyshortcuts="/"
        placeholder="Filter by title, state or id"
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      {hosts.length > 1 && (
        <Section title="Hosts" count={hosts.length}>
          {hosts.map((host) => (
            <HostItem key={host.name} host={host} selected={selected} matches={matches} />
          ))}
        </Section>
      )}
      <Section title="Supervision tree" count={status.runs.active}>
        <Tree selected={selected} matches={matches} />
      </Section>
      <Section title="Queue" count={status.queue.pending}>
        {rows(queued.sort((a, b) => b.priority - a.priority))}
      </Section>
      <Section title="History" count={status.queue.done}>
        {rows(ended)}
      </Section>
    </nav>
  );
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

function Tree({ selected, matches }: ListProps) {
  const { status, actors } = useLive();
  const workers = new Map(status.workers.map((run) => [run.taskId, run]));
  const iterations = actors.filter(({ machine }) => machine === "iteration");
  return (
    <li>
      <Row to={LOOP} selected={selected}>
        <span class="title">Loop driver</span>
        <span class="aside">{status.loop.phase}</span>
      </Row>
      <ul>
        {status.workers
          .filter(({ role }) => role === "source")
          .map((run) => (
            <li key={run.id}>
              <WorkerRow run={run} selected={selected} titled />
            </li>
          ))}
        {iterations.map(({ id, title, states }) => {
          const run = workers.get(id);
          // The state's id is a path, such as claimed.work.gates.verify.checking.
          const step = states[0]
            ?.split(".")
            .slice(2)
            .find((key) => key !== "gates" && key !== "recovery");
          return (
            matches(id, title, step, ...wordsOf(run)) && (
              <li key={id}>
                <Row to={{ kind: "task", id }} selected={selected}>
                  <span class="title">{title}</span>
                  <span class="aside">{step}</span>
                </Row>
                {run && (
                  <ul>
                    <li>
                      <WorkerRow run={run} selected={selected} />
                    </li>
                  </ul>
                )}
              </li>
            )
          );
        })}
      </ul>
    </li>
  );
}

/** A host and its workers. This host's own are left out, since the tree above shows them. */
function HostItem({ host, selected, matches }: ListProps & { host: Host }) {
  const here = host.name === useLive().status.host;
  const hostSilent = host.state === "unknown";
  const listed = here ? [] : host.workers.filter((run) => matches(host.name, ...wordsOf(run)));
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
        {listed.map((run) => (
          <li key={run.id}>
            <WorkerRow run={run} selected={selected} hostSilent={hostSilent} titled />
          </li>
        ))}
      </ul>
    </li>
  );
}

function wordsOf(run: Run | undefined): (string | null)[] {
  return run ? [run.id, run.title, run.agent, run.state, run.attention, standingOf(run).word] : [];
}
