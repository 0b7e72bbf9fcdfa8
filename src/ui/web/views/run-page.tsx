/** @jsxImportSource preact */
import { useState } from "preact/hooks";
import type { Run } from "../../../contract/run.ts";
import { formatDuration } from "../../../text/units.ts";
import { ATTENTION, deadlineOf, durationOf, evidenceOf, idleOf } from "../../format/run.ts";
import { useFetched, useLive } from "../live.ts";
import { hrefOf } from "../route.ts";
import { Badge, standingOf } from "./badge.tsx";
import { Chart } from "./chart.tsx";
import { Diagnosis } from "./diagnosis.tsx";
import { clockTime, Facts, usageFacts } from "./facts.tsx";
import { Output } from "./output.tsx";
import { Stepper, useSteps } from "./stepper.tsx";
import { TaskControls } from "./task-controls.tsx";

export function RunPage({ id }: { id: string }) {
  const { client, status, hosts, tasks } = useLive();
  const { value: own, problem } = useFetched(() => client.run(id), tasks);
  const reported = [...hosts.flatMap(({ workers }) => workers), ...tasks.flatMap(({ runs }) => runs)];
  const run = status.workers.find((live) => live.id === id) ?? own ?? reported.find((candidate) => candidate.id === id);
  if (!run) return <p class="empty">{problem}</p>;
  return <RunView run={run} here={own !== undefined || run.host === status.host} />;
}

function RunView({ run, here }: { run: Run; here: boolean }) {
  const { client, hosts, tasks, now, lastSeq } = useLive();
  const { value: task } = useFetched(() => client.task(run.taskId), tasks);
  const steps = useSteps("worker", run.id, lastSeq.step);
  const [asked, setAsked] = useState<boolean>();
  const explained = asked ?? (run.state === "wedged" || run.reason !== null);
  const hostSilent = !here && !hosts.some(({ name, state }) => name === run.host && state !== "unknown");
  const watched = !run.outcome && !hostSilent;
  return (
    <article class="page" aria-label="Run">
      <header class="subject">
        <Badge {...standingOf(run, hostSilent)} />
        <h2 title={run.title}>{run.title}</h2>
        <div class="controls">
          {here && (
            <button type="button" aria-keyshortcuts="e" aria-pressed={explained} onClick={() => setAsked(!explained)}>
              Explain
            </button>
          )}
          {task && <TaskControls task={task} />}
        </div>
        <Facts
          look="figures"
          facts={{
            Task: task && <a href={hrefOf({ kind: "task", id: task.id })}>{task.id}</a>,
            Run: `${run.role === "task" ? run.agent : run.role} · attempt ${run.attempt}`,
            Host: `${run.host}${run.pid ? ` · pid ${run.pid}` : ""}`,
            Started: clockTime(run.startedAt),
            [run.outcome ? "Took" : "Running"]: (run.outcome || watched) && formatDuration(durationOf(run, now)),
            Idle: watched && formatDuration(idleOf(run, now)),
            Deadline: watched && run.deadline && deadlineOf(run, now),
            Attention: watched && run.attention && ATTENTION[run.attention],
            Evidence: (watched || run.endedAt) && evidenceOf(run, now),
            Reason: run.reason,
            "Exit code": run.exitCode?.toString(),
            Pane: run.visibility !== "headless" && (run.visibilityCause ?? run.visibility),
            ...usageFacts(run.usage),
          }}
        />
        {run.warnings.map((warning) => (
          <p key={warning} class="notice warn">
            Warning: {warning}
          </p>
        ))}
      </header>
      {here ? (
        <>
          <Chart machine="worker" position={steps.position}>
            <Stepper steps={steps} />
          </Chart>
          <div class="beside">
            {explained && <Diagnosis run={run} />}
            <Output run={run} offsets={steps.past?.offsets} />
          </div>
        </>
      ) : (
        <p class="empty">
          {run.detail} This run's chart and output are on {run.host}: run <code>unwedge open</code> there.
        </p>
      )}
    </article>
  );
}
