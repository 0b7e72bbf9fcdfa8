// The rows of the sidebar.

import type { ComponentChildren } from "preact";
import type { Run } from "../../../contract/run.ts";
import type { Task } from "../../../contract/task.ts";
import { formatDuration } from "../../../text/units.ts";
import { concernOf, deadlineOf, spendOf } from "../../format/run.ts";
import { movedOn } from "../../format/status.ts";
import { statusWord, waitOf } from "../../format/task.ts";
import { useLive } from "../live.ts";
import { hrefOf, type Route } from "../route.ts";
import { Badge, Sign, standingOf, toneOf } from "./badge.tsx";

/** A link in the sidebar, with the rows that are `below` it in the tree. */
export function Row({ to, below, children }: { to: Route; below?: ComponentChildren; children: ComponentChildren }) {
  const { route } = useLive();
  const href = hrefOf(to);
  const current = to.kind === route.kind && to.id === route.id;
  return (
    <li>
      <a class="row" href={href} aria-current={current || undefined} tabIndex={current || to.kind === "loop" ? 0 : -1}>
        {children}
      </a>
      {below && <ul>{below}</ul>}
    </li>
  );
}

export function WorkerRow({ run, titled, hostSilent }: { run: Run; titled?: boolean; hostSilent?: boolean }) {
  const { now, tasks, hosts } = useLive();
  const standing = standingOf(run, hostSilent);
  const { deadline } = run;
  const left = deadline ? Math.max(0, Date.parse(deadline.at) - now) / deadline.limitMs : 0;
  const moved = hostSilent && movedOn(run, tasks, hosts);
  const notes = [run.role === "task" ? run.agent : run.role, concernOf(run, now)];
  return (
    <Row to={{ kind: "run", id: run.id }}>
      {titled && <span class="title wide">{run.title}</span>}
      <span>
        <Badge {...standing} />
      </span>
      <span class="aside">{hostSilent ? `was ${run.state}` : deadline && deadlineOf(run, now)}</span>
      {deadline && !hostSilent && (
        <span class={`gauge wide ${standing.tone}`}>
          <span style={{ width: `${Math.min(1, left) * 100}%` }} />
        </span>
      )}
      <span class="aside wide">
        {(moved && `its ${moved}`) || [...notes, spendOf(run.usage)].filter(Boolean).join(" · ")}
      </span>
    </Row>
  );
}

export function TaskRow({ task }: { task: Task }) {
  const { now } = useLive();
  const reason = waitOf(task) || (task.reason !== task.status && task.reason);
  return (
    <Row to={{ kind: "task", id: task.id }}>
      <span class="title wide">
        <Sign tone={toneOf(statusWord(task))} /> {task.title}
      </span>
      <span class="aside indented">{[statusWord(task), reason, spendOf(task.usage)].filter(Boolean).join(" · ")}</span>
      <span class="aside">{ago(now - Date.parse(task.endedAt ?? task.createdAt))}</span>
    </Row>
  );
}

export function ago(ms: number): string {
  return ms < 1000 ? "just now" : `${formatDuration(ms - (ms % (ms < 60_000 ? 1000 : 60_000)))} ago`;
}
