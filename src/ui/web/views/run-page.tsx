import { useState } from "preact/hooks";
import type { Run } from "../../../contract/run.ts";
import { formatDuration } from "../../../text/units.ts";
import { diagnosisOf } from "../../format/explanation.ts";
import { rescueSentence } from "../../format/live.ts";
import { taskActions } from "../../format/presenter/task-actions.ts";
import { ATTENTION, deadlineOf, durationOf, evidenceOf, idleOf, sentenceOf } from "../../format/run.ts";
import { movedOn } from "../../format/status.ts";
import { useFetched, useLive } from "../live.ts";
import { hrefOf } from "../route.ts";
import { ActionButtons } from "./acting.tsx";
import { Badge, standingOf } from "./badge.tsx";
import { Chart } from "./chart.tsx";
import { clockTime, dateAndTime, Facts, TextFacts, usageFacts } from "./facts.tsx";
import { Output } from "./output.tsx";
import { Panel } from "./panel.tsx";
import { Prose } from "./prose.tsx";
import { Stepper, useSteps } from "./stepper.tsx";

export function RunPage({ id }: { id: string }) {
  const { client, status, hosts, tasks } = useLive();
  const { value: own, problem } = useFetched(() => client.run(id), tasks);
  const reported = [...hosts.flatMap(({ workers }) => workers), ...tasks.flatMap(({ runs }) => runs)];
  const run = status.workers.find((live) => live.id === id) ?? own ?? reported.find((candidate) => candidate.id === id);
  if (!run) return <p class="empty">{problem}</p>;
  return <RunView run={run} here={own !== undefined || run.host === status.host} />;
}

function RunView({ run, here }: { run: Run; here: boolean }) {
  const { client, status, hosts, tasks, now } = useLive();
  const { value: task } = useFetched(() => client.task(run.taskId), tasks);
  const steps = useSteps("worker", run.id);
  const [asked, setAsked] = useState<boolean>();
  const explained = asked ?? (run.state === "wedged" || run.reason !== null);
  const hostSilent = !here && !hosts.some(({ name, state }) => name === run.host && state !== "unknown");
  const watched = !run.outcome && !hostSilent;
  // An action is on the task, so an earlier attempt's page offers none: its Kill would end a later, healthy one.
  const isCurrent = watched || (task?.endedAt && !hostSilent && run.attempt >= (task.runs.at(-1)?.attempt ?? 0));
  const worker = status.workers.find(({ id }) => id === run.id);
  const moved = hostSilent && !run.outcome && movedOn(run, tasks, hosts);
  return (
    <article class="page" aria-label="Run">
      <header class="subject">
        <Badge {...standingOf(run, hostSilent)} />
        <h2>{run.title}</h2>
        <div class="controls">
          {here && (
            <button type="button" aria-keyshortcuts="e" aria-pressed={explained} onClick={() => setAsked(!explained)}>
              Explain
            </button>
          )}
          {task && isCurrent && <ActionButtons actions={taskActions(task, worker)} />}
        </div>
        <Facts
          look="figures"
          facts={{
            Task: task && <a href={hrefOf({ kind: "task", id: task.id })}>{task.id}</a>,
            Run: `${run.id} · ${run.role === "task" ? run.agent : run.role} · attempt ${run.attempt}`,
            Host: `${run.host}${run.pid ? ` · pid ${run.pid}` : ""}`,
            Started: dateAndTime(run.startedAt),
            Ended: run.endedAt && dateAndTime(run.endedAt),
            [run.outcome ? "Took" : "Running"]: (run.outcome || watched) && formatDuration(durationOf(run, now)),
            Idle: watched && formatDuration(idleOf(run, now)),
            Deadline: watched && run.deadline && deadlineOf(run, now),
            Attention: watched && run.attention && ATTENTION[run.attention],
            Evidence: (watched || run.endedAt) && evidenceOf(run, now),
            Lost: run.lostMs > 0 && formatDuration(run.lostMs),
            Reason: run.reason,
            "Exit code": run.exitCode?.toString(),
            Pane: run.visibility !== "headless" && (run.visibilityCause ?? run.visibility),
            ...usageFacts(run.usage),
          }}
        />
        {moved && (
          <p class="notice warn">
            {run.host} has stopped reporting, and its {moved}.
          </p>
        )}
        {run.rescues?.map((rescue) => (
          <p key={rescue.at} class={rescue.freed ? "notice good" : "notice warn"}>
            <span>
              <Prose text={`Rescue at ${clockTime(rescue.at)}: ${rescueSentence(rescue)}`} />
            </span>
          </p>
        ))}
        {run.warnings.map((warning) => (
          <p key={warning} class="notice warn">
            <span>
              <Prose text={`Warning: ${warning}`} />
            </span>
          </p>
        ))}
      </header>
      {here ? (
        <>
          <div class="beside">
            {explained && <Diagnosis run={run} />}
            <Output run={run} offsets={steps.past?.offsets} />
          </div>
          <Chart machine="worker" position={steps.position}>
            <Stepper steps={steps} />
          </Chart>
        </>
      ) : (
        <p class="empty">
          {run.detail} This run's chart and output are on {run.host}: run <code>unwedge open</code> there.
        </p>
      )}
    </article>
  );
}

function Diagnosis({ run }: { run: Run }) {
  const { client, second, now, lastSeq } = useLive();
  // After a run has ended, its task may yet save its work, or a check overrule its outcome.
  const revision = run.endedAt ? [run.outcome, run.reason, lastSeq.step, lastSeq.task].join() : second;
  const { value } = useFetched(() => client.explain(run.id), revision);
  if (!value) return null;
  return (
    <Panel name="Diagnosis" look={`diagnosis ${standingOf(run).tone}`}>
      <div class="scroll padded">
        <p class="verdict">
          <Prose text={sentenceOf(run, now)} />
        </p>
        {/* The page's header has these. */}
        <TextFacts fields={{ ...diagnosisOf(value), Evidence: [], Rescues: [], Warnings: [] }} />
      </div>
    </Panel>
  );
}
