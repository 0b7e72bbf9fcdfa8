import { followTask } from "../follow-task.ts";
import { connect, type Invocation, runNamed } from "../invocation.ts";
import { LiveLine } from "../live-line.ts";
import { showOutput } from "../show-output.ts";

export default async function logs({
  argument = "",
  options,
}: Invocation<{ follow?: boolean; raw?: boolean }>): Promise<undefined> {
  const as = options.raw ? "raw" : "text";
  const client = connect(options.follow ? "always" : "first");
  if (!options.follow)
    return void (await showOutput(client, await runNamed(client, argument), new LiveLine(), { as, follow: false }));
  const { taskId, runId } = await client.lookUp(argument);
  const from = runId ?? (await client.task(taskId)).runs.at(-1)?.id;
  await followTask(client, taskId, { as, from, only: runId !== null, narrate: false });
}
