import type { Task, TaskStatus } from "../../../contract/task.ts";
import { connect, type Invocation } from "../invocation.ts";
import { taskTable } from "../tables.ts";
import { print, printJson, say } from "../terminal.ts";

export default async function ls({
  options,
}: Invocation<{ json?: boolean; limit: number; status?: TaskStatus; search?: string }>): Promise<undefined> {
  const client = connect();
  const { limit, status, search } = options;
  const tasks: Task[] = [];
  let next: number | null | undefined;
  while (next !== null && tasks.length < limit) {
    const page = await client.tasks({ status, q: search, limit: limit - tasks.length, before: next });
    tasks.push(...page.tasks);
    next = page.next;
  }
  if (options.json) printJson({ tasks });
  else if (tasks.length > 0) print(...taskTable(tasks.slice(0, limit).reverse()));
  else if (search) say("No task holds all of those words.");
  else say(status ? `No task is ${status}.` : "No tasks yet. Try: unwedge run -- echo hi");
}
