import { caller } from "../../../client/caller.ts";
import { outcomeOf, placeOf } from "../../format/task.ts";
import { EXIT } from "../exit.ts";
import { followTask } from "../follow-task.ts";
import { connect, type Invocation } from "../invocation.ts";
import { printJson, say } from "../terminal.ts";

export default async function undo({
  argument = "",
  options,
}: Invocation<{ withDependants?: boolean; json?: boolean }>): Promise<number> {
  const client = connect();
  const { taskId } = await client.lookUp(argument);
  const { id } = await client.undo(taskId, { withDependants: options.withDependants, caller: caller() });
  if (!options.json) say(`Task ${id} reverts ${taskId}, and lands once it has passed the check.`);
  const revert = await followTask(client, id, { as: null, narrate: !options.json });
  const hasLanded = revert.status === "succeeded";
  if (options.json) printJson(revert);
  else
    say(
      hasLanded ? `Task ${taskId} is undone. ${placeOf(revert)}` : `Task ${taskId} is not undone. ${outcomeOf(revert)}`,
    );
  return hasLanded ? 0 : EXIT.failed;
}
