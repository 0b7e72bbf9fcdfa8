import type { Run } from "../../../contract/run.ts";
import type { Task } from "../../../contract/task.ts";
import { plainText } from "../../../text/text.ts";
import { nextStepOf, noticeNeedsOf } from "../../format/needs.ts";
import { risksOf } from "../../format/presenter/review.ts";
import { taskActions } from "../../format/presenter/task-actions.ts";
import * as page from "../../format/presenter/task-page.ts";
import { outcomeOf, statusWord, waitOf } from "../../format/task.ts";
import { useFetched, useLive } from "../live.ts";
import { amendRoute } from "../route.ts";
import { ActionButtons } from "./acting.tsx";
import { Badge } from "./badge.tsx";
import { Chart } from "./chart.tsx";
import { Diff } from "./diff.tsx";
import { dateAndTime, Facts, TextFacts, usageFacts } from "./facts.tsx";
import { Needs } from "./needs.tsx";
import { Choice, Panel } from "./panel.tsx";
import { Stepper, useSteps } from "./stepper.tsx";
import { Story } from "./story.tsx";

/** A diff runs git, so that of a task that has not ended is asked for only this often. */
const DIFF_SECONDS = 10;

/** `forReview` puts the outcome and the diff before the story. */
export function TaskPage({ id, forReview = false }: { id: string; forReview?: boolean }) {
  const { client, status, tasks, route, second } = useLive();
  const { value: story, problem } = useFetched(() => page.loadStory(client, id), tasks);
  const task = story?.task;
  const { value: diff } = useFetched(
    () => (task?.runs.length ? page.loadDiff(client, id) : Promise.resolve(undefined)),
    [task?.status, task?.runs.length, !task?.endedAt && Math.floor(second / DIFF_SECONDS)].join(),
  );
  if (!story || !task) return <p class="empty">{problem}</p>;
  const worker = status.workers.find(({ taskId }) => taskId === id);
  const charted = route.view === "chart";
  return (
    <article class={charted ? "page single" : "sheet"} aria-label="Task">
      <header class="subject">
        <Badge word={statusWord(task)} />
        <h2>{task.title}</h2>
        {risksOf(task).map((risk) => (
          <Badge key={risk} word={risk} tone="warn" />
        ))}
        <div class="controls">
          <ActionButtons actions={taskActions(task, worker, charted ? undefined : diff)} />
          {!forReview && (
            <Choice
              options={{ Story: undefined, Statechart: "chart" }}
              chosen={route.view}
              choose={(view) => amendRoute({ view, step: undefined })}
            />
          )}
        </div>
        <Facts
          look="figures"
          facts={{
            Task: task.id,
            Agent: task.agent,
            Added: dateAndTime(task.createdAt),
            Ended: task.endedAt && dateAndTime(task.endedAt),
            Turn: waitOf(task),
            "Pull request": task.pullRequest && /^https?:\/\//.test(task.pullRequest.url) && (
              <a href={task.pullRequest.url} target="_blank" rel="noreferrer">
                {task.pullRequest.state}
              </a>
            ),
            ...usageFacts(task.usage),
          }}
        />
      </header>
      {charted ? <TaskChart task={task} /> : <Sections {...{ story, worker, diff, forReview }} />}
    </article>
  );
}

function Sections({
  story,
  worker,
  diff,
  forReview,
}: {
  story: page.Story;
  worker?: Run;
  diff?: page.ShownDiff;
  forReview: boolean;
}) {
  const { client, now } = useLive();
  const { task } = story;
  const { value: prompt } = useFetched(() => page.loadPrompt(client, task.id), task.id);
  const needs = [...nextStepOf(task, worker), ...noticeNeedsOf(task)];
  return (
    <>
      {needs.length > 0 && (
        <Panel name="Needs you">
          <Needs needs={needs} />
        </Panel>
      )}
      {prompt && (
        <Panel name="Prompt">
          <p class="prose padded bounded">{plainText(prompt)}</p>
        </Panel>
      )}
      {!forReview && <Story story={story} />}
      {task.messages.length > 0 && (
        <Panel name="Messages">
          <ol class="items">
            {task.messages.map(({ id, text, state }) => (
              <li key={id} class="item">
                <p class="prose">{plainText(text)}</p>
                <span class="soft">{page.MESSAGE_STATES[state]}</span>
              </li>
            ))}
          </ol>
        </Panel>
      )}
      {(task.endedAt || task.runs.length > 0) && (
        <Panel name="Outcome" about={outcomeOf(task)}>
          <div class="padded">
            <TextFacts fields={page.workOf(task, now)} />
          </div>
        </Panel>
      )}
      {diff && <Diff task={task} diff={diff} />}
      {forReview && <Story story={story} />}
    </>
  );
}

function TaskChart({ task }: { task: Task }) {
  const steps = useSteps("iteration", task.id);
  return (
    <Chart machine="iteration" position={task.status === "queued" && !steps.past ? undefined : steps.position}>
      <Stepper steps={steps} />
    </Chart>
  );
}
