import { followTask } from "../follow-task.ts";
import { connect, type Invocation } from "../invocation.ts";
import { printJson, say } from "../terminal.ts";

export default async function kill({ argument = "", options }: Invocation): Promise<undefined> {
  const client = connect();
  const { taskId } = await client.lookUp(argument);
  const before = await client.task(taskId);
  const killable = before.actions.includes("kill");
  if (killable) await client.cancel(taskId);
  const task = await followTask(client, taskId, { as: null, narrate: false });
  if (options.json) return void printJson(task);
  say(`Task ${taskId} ${killable && task.status === "cancelled" ? "ended" : "had ended already,"} as ${task.status}.`);
  for (const warning of task.warnings) if (!before.warnings.includes(warning)) say(warning);
  if (task.savedRefs.length > 0) say(`Uncommitted work is untouched, and also saved as ${task.savedRefs.at(-1)}.`);
}
