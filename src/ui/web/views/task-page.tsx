/** @jsxImportSource preact */
import { sentenceOf } from "../../format/run.ts";
import { useFetched, useLive } from "../live.ts";
import { hrefOf } from "../route.ts";
import { Badge, standingOf } from "./badge.tsx";
import { Chart } from "./chart.tsx";
import { clockTime, Facts, usageFacts } from "./facts.tsx";
import { Stepper, useSteps } from "./stepper.tsx";
import { TaskControls } from "./task-controls.tsx";

export function TaskPage({ id }: { id: string }) {
  const { client, status, hosts, tasks, now, lastSeq } = useLive();
  const { value: task, problem } = useFetched(() => client.task(id), tasks);
  const steps = useSteps("iteration", id, lastSeq.step);
  if (!task) return <p class="empty">{problem}</p>;
  const runs = [...task.runs, ...task.steps]
    .map((run) => status.workers.find((live) => live.id === run.id) ?? run)
    .sort((a, b) => a.startedAt.localeCompare(b.startedAt));
  const silent = new Set(hosts.filter(({ state }) => state === "unknown").map(({ name }) => name));
  return (
    <article class="page" aria-label="Task">
      <header class="subject">
        <Badge word={task.status} />
        <h2 title={task.title}>{task.title}</h2>
        <div class="controls">
          <TaskControls task={task} />
        </div>
        <Facts
          look="figures"
          facts={{
            Task: task.id,
            Agent: task.agent,
            Added: clockTime(task.createdAt),
            Ended: task.endedAt && clockTime(task.endedAt),
            Reason: task.reason,
            Branch: task.branch && `${task.branch}${task.landed ? " (landed)" : ""}`,
            ...usageFacts(task.usage),
          }}
        />
      </header>
      <Chart machine="iteration" position={task.status === "queued" && !steps.past ? undefined : steps.position}>
        <Stepper steps={steps} />
      </Chart>
      <section class="panel" aria-label="Runs">
        <header>
          <h2>Runs</h2>
        </header>
        <div class="scroll padded">
          <Facts facts={{ Ending: task.detail, "Saved work": task.savedRefs.join("\n") }} />
          {runs.length === 0 && <p class="empty">{task.endedAt ? "None." : "None yet."}</p>}
          {runs.map((run) => {
            const standing = standingOf(run, silent.has(run.host));
            return (
              <a key={run.id} class="row" href={hrefOf({ kind: "run", id: run.id })}>
                <span class="title">
                  {run.role === "task" ? `Attempt ${run.attempt} · ${run.agent}` : `${run.role}: ${run.title}`}
                </span>
                <Badge {...standing} />
                <span class="soft wide">
                  {standing.tone === "unknown" ? `${run.host} has stopped reporting.` : sentenceOf(run, now)}
                </span>
              </a>
            );
          })}
        </div>
      </section>
    </article>
  );
}
