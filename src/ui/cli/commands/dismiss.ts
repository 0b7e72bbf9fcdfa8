import { forEachTask } from "../each-task.ts";
import { connect, type Invocation } from "../invocation.ts";
import { printJson, say } from "../terminal.ts";

export default function dismiss({ operands, options }: Invocation): Promise<undefined> {
  const client = connect();
  return forEachTask(client, operands, async (id) => {
    const task = await client.dismiss(id);
    if (options.json) printJson(task);
    else say(`Task ${id} is dismissed. Its work stays, and it can still be retried.`);
  });
}
