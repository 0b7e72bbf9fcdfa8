import { caller, connect, type Invocation } from "../invocation.ts";
import { print, printJson } from "../terminal.ts";

export default async function retry({ argument = "", options }: Invocation): Promise<undefined> {
  const client = connect();
  const { id } = await client.retry((await client.lookUp(argument)).taskId, { caller: caller() });
  if (options.json) printJson({ id });
  else print(id);
}
