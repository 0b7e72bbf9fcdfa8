import type { Client } from "../../../client/client.ts";
import { Refusal } from "../../../contract/refusal.ts";
import { plainText } from "../../../text/text.ts";
import { connect, type Invocation } from "../invocation.ts";
import { printJson, say, write } from "../terminal.ts";

type Options = { stat?: boolean; json?: boolean; night?: number };

export default async function diff({ argument, options }: Invocation<Options>): Promise<undefined> {
  if ((argument === undefined) === (options.night === undefined))
    throw new Refusal(400, "Give either a task's id, or --night 0 for all that the latest loop landed.");
  const client = connect();
  if (argument === undefined) return diffOfNight(client, options);
  const { taskId } = await client.lookUp(argument);
  const answer = await client.diff(taskId, { stat: options.stat });
  if (options.json) return void printJson(answer);
  await show(answer.diff);
  if (!answer.diff) say("It has changed nothing.");
  if (answer.commit && (await client.task(taskId)).actions.includes("approve"))
    say(`To land this: unwedge approve ${taskId} --commit ${answer.commit.slice(0, 12)}`);
}

/** One patch after another, in the order in which they landed. So it holds none of the user's own commits. */
async function diffOfNight(client: Client, { night, stat, json }: Options): Promise<undefined> {
  const { tasks } = await client.report({ night });
  const landed = tasks.filter(({ commit }) => commit).sort((a, b) => `${a.endedAt}`.localeCompare(`${b.endedAt}`));
  const diffs = [];
  for (const { id, title } of landed) {
    const answer = await client.diff(id, { stat });
    if (json) diffs.push({ id, title, ...answer });
    else await show(`# ${id}  ${title}\n${answer.diff}\n`);
  }
  if (json) printJson({ diffs });
  else if (landed.length === 0) say("That night has landed nothing.");
}

/** In a pipe it must stay a patch that applies. On a terminal, an agent's text must not be obeyed. */
function show(patch: string) {
  return write(process.stdout, process.stdout.isTTY ? plainText(patch) : patch);
}
