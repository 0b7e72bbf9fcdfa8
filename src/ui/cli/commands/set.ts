import { createInterface } from "node:readline/promises";
import type { LoopChanges } from "../../../contract/loop.ts";
import { Refusal } from "../../../contract/refusal.ts";
import type { TaskChanges } from "../../../contract/task.ts";
import { connect, type Invocation } from "../invocation.ts";
import { printJson, say } from "../terminal.ts";

export default async function set({
  argument,
  settings: { budgets, priority, ...ofLoop },
  options,
}: Invocation<{ json?: boolean }, TaskChanges & LoopChanges>): Promise<undefined> {
  const forTask = budgets !== undefined || priority !== undefined;
  const forLoop = Object.keys(ofLoop).length > 0;
  if (argument === undefined ? forTask || !forLoop : forLoop || !forTask) {
    throw new Refusal(
      400,
      "Give a task's id with budgets or --priority, as in `set ID --wall 4h`; or no id, as in `set --concurrency 2`.",
    );
  }
  const client = connect();
  if (argument === undefined) {
    const status = await client.setLoop(ofLoop);
    if (options.json) printJson(status);
    else say(`Changed. The concurrency is ${status.concurrency}.`);
    return;
  }
  const { taskId } = await client.lookUp(argument);
  const task = await client.setTask(taskId, { budgets, priority, force: false }).catch(async (error) => {
    if (!(error instanceof Refusal && error.status === 409 && error.field === "budgets")) throw error;
    say(error.message, "yellow");
    if (!(await goesOn())) throw new Refusal(409, "Nothing was changed.");
    return client.setTask(taskId, { budgets, priority });
  });
  if (options.json) printJson(task);
  else say(`Changed task ${task.id}.`);
}

/** A person at a terminal is asked. A script has said what it wants. */
async function goesOn(): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return true;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question("Set it all the same? y/N ").catch(() => "");
  terminal.close();
  return /^y/i.test(answer);
}
