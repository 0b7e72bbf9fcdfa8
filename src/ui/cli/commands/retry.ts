import { caller } from "../../../client/caller.ts";
import { connect, type Invocation } from "../invocation.ts";
import { print, printJson } from "../terminal.ts";

export default async function retry({
  argument = "",
  settings,
  options,
}: Invocation<{ json?: boolean }, object>): Promise<undefined> {
  const client = connect();
  const { id } = await client.retry((await client.lookUp(argument)).taskId, { ...settings, caller: caller() });
  if (options.json) printJson({ id });
  else print(id);
}
