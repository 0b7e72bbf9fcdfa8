import type { Client } from "../../../client/client.ts";
import { endOfOutput } from "../../../client/output.ts";
import { failureOf } from "../../../contract/failures.ts";
import type { Explanation } from "../../../contract/run.ts";
import type { Task } from "../../../contract/task.ts";
import { explanationLines, fieldLines } from "../../format/explanation.ts";
import { nextStepOf } from "../../format/needs.ts";
import { loadStory, type Story, workOf } from "../../format/presenter/task-page.ts";
import { storyOf } from "../../format/story.ts";
import { outcomeOf, withFullStop } from "../../format/task.ts";
import { connect, type Invocation, runNamed } from "../invocation.ts";
import { paint, print, printJson } from "../terminal.ts";
import { wrap } from "../wrap.ts";

export default async function explain({ argument = "", options }: Invocation): Promise<undefined> {
  const client = connect();
  const { taskId, runId } = await client.lookUp(argument);
  if (runId) {
    const explanation = await client.explain(runId);
    return void (options.json ? printJson(explanation) : print(...explanationLines(explanation)));
  }

  const story = await loadStory(client, taskId);
  const { task } = story;
  if (options.json) return void printJson(ofTask(await client.explain((await runNamed(client, taskId)).id), task));
  print(...(await storyLines(client, story)));
  const last = task.runs.at(-1) ?? task.steps.at(-1);
  if (!last) return;
  // The story has given the run's outcome, its warnings, its rescues, the saved work and the advice for its failure.
  const { run, ...diagnosis } = await client.explain(last.id);
  const advice = task.settled ? [] : diagnosis.advice.filter((line) => line !== failureOf(task)?.advice);
  const summary = `The last ${run.role === "task" ? "attempt" : "run"}:`;
  print(
    "",
    ...explanationLines({ ...diagnosis, run: { ...run, warnings: [], rescues: [] }, savedRef: null, summary, advice }),
  );
}

/** The last run's explanation. Its summary gives way to the task's own where the task ended otherwise. */
function ofTask(explanation: Explanation, task: Task): Explanation & { task: Task } {
  const { run, advice } = explanation;
  const agrees = run.outcome ? task.endedAt !== null && run.reason === task.reason : task.status === "running";
  if (agrees) return { ...explanation, task };
  const next = nextStepOf(task).map((need) => `${need.advice} ${need.commands.join(" or ")}`);
  return { ...explanation, summary: outcomeOf(task), advice: [...next, ...advice], task };
}

/** The task's outcome, each thing that happened, where its work is, and what to do next. */
async function storyLines(client: Client, { task, rows }: Story): Promise<string[]> {
  const events = await Promise.all(
    storyOf(task, rows, Date.now()).map(async ({ at, text, run }) => [
      ...wrap(`${new Date(at).toTimeString().slice(0, 8)}  `, text),
      ...(run && run.role !== "task" ? await endOfOutput(client, run) : []).map((line) => `          | ${line}`),
    ]),
  );
  const fields = {
    ...workOf(task, Date.now()),
    Warnings: task.warnings.map(withFullStop),
    Next: nextStepOf(task).flatMap(({ advice, commands }) => [advice, ...commands]),
    Takes: task.actions.length > 0 ? [task.actions.join(", ")] : [],
  };
  const blocks = [
    [...wrap("", outcomeOf(task)).map((line) => paint("bold", line)), ...wrap("", `Task ${task.id}: ${task.title}`)],
    events.flat(),
    fieldLines(fields, wrap),
  ];
  return blocks.flatMap((lines, index) => (index > 0 && lines.length > 0 ? ["", ...lines] : lines));
}
