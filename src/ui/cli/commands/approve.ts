import { caller } from "../../../client/caller.ts";
import { Refusal } from "../../../contract/refusal.ts";
import { forEachTask } from "../each-task.ts";
import { connect, type Invocation } from "../invocation.ts";
import { printJson, say } from "../terminal.ts";

export default function approve({
  operands,
  options: { commit, json },
}: Invocation<{ commit?: string; json?: boolean }>): Promise<undefined> {
  if (commit && operands.length > 1) throw new Refusal(400, "--commit names the work of one task. Give it one id.");
  const client = connect();
  return forEachTask(client, operands, async (id) => {
    await client.approve(id, { commit, caller: caller() });
    if (json) printJson({ id });
    else say(`Task ${id} is approved, and lands in its turn. \`unwedge explain ${id}\` says how that went.`);
  });
}
