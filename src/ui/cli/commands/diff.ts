import { plainText } from "../../../text/text.ts";
import { connect, type Invocation } from "../invocation.ts";
import { printJson, say, write } from "../terminal.ts";

export default async function diff({
  argument = "",
  options,
}: Invocation<{ stat?: boolean; json?: boolean }>): Promise<undefined> {
  const client = connect();
  const { taskId } = await client.lookUp(argument);
  const answer = await client.diff(taskId, { stat: options.stat });
  if (options.json) return void printJson(answer);
  // In a pipe it must stay a patch that applies. On a terminal, an agent's text must not be obeyed.
  await write(process.stdout, process.stdout.isTTY ? plainText(answer.diff) : answer.diff);
  if (!answer.diff) say("It has changed nothing.");
  if (answer.commit && (await client.task(taskId)).actions.includes("approve"))
    say(`To land this: unwedge approve ${taskId} --commit ${answer.commit.slice(0, 12)}`);
}
