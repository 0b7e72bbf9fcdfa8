import { caller } from "../../../client/caller.ts";
import { connect, type Invocation } from "../invocation.ts";
import { printJson, say } from "../terminal.ts";

export default async function approve({
  argument = "",
  options,
}: Invocation<{ commit?: string; json?: boolean }>): Promise<undefined> {
  const client = connect();
  const { taskId } = await client.lookUp(argument);
  const { id } = await client.approve(taskId, { commit: options.commit, caller: caller() });
  if (options.json) printJson({ id });
  else say(`Task ${id} is approved, and lands in its turn. \`unwedge explain ${id}\` says how that went.`);
}
