import type { Explanation } from "../../../contract/run.ts";
import type { Task } from "../../../contract/task.ts";
import { explanationLines } from "../../format/explanation.ts";
import { nextStepOf } from "../../format/needs.ts";
import { outcomeOf } from "../../format/task.ts";
import { connect, type Invocation, runNamed } from "../invocation.ts";
import { storyLines } from "../story.ts";
import { print, printJson } from "../terminal.ts";

export default async function explain({ argument = "", options }: Invocation): Promise<undefined> {
  const client = connect();
  const { taskId, runId } = await client.lookUp(argument);
  if (runId) {
    const explanation = await client.explain(runId);
    return void (options.json ? printJson(explanation) : print(...explanationLines(explanation)));
  }

  const task = await client.task(taskId);
  if (options.json) return void printJson(ofTask(await client.explain((await runNamed(client, taskId)).id), task));
  print(...(await storyLines(client, task)));
  const last = task.runs.at(-1) ?? task.steps.at(-1);
  if (!last) return;
  // The story has given the run's outcome, its warnings, its rescues and the saved work.
  const { run, ...diagnosis } = await client.explain(last.id);
  const summary = `The last ${run.role === "task" ? "attempt" : "run"}:`;
  print("", ...explanationLines({ ...diagnosis, run: { ...run, warnings: [], rescues: [] }, savedRef: null, summary }));
}

/** The last run's explanation. Its summary gives way to the task's own where the task ended otherwise. */
function ofTask(explanation: Explanation, task: Task): Explanation & { task: Task } {
  const { run, advice } = explanation;
  const agrees = run.outcome ? task.endedAt !== null && run.reason === task.reason : task.status === "running";
  if (agrees) return { ...explanation, task };
  const next = nextStepOf(task).map((need) => `${need.advice} ${need.command}`);
  return { ...explanation, summary: outcomeOf(task), advice: [...next, ...advice], task };
}
