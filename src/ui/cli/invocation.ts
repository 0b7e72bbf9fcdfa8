import type { Client } from "../../client/client.ts";
import { Connection, type StartPolicy } from "../../client/connection.ts";
import { Refusal } from "../../contract/refusal.ts";
import type { Run } from "../../contract/run.ts";
import type { Task } from "../../contract/task.ts";
import { findProject } from "../../os/project.ts";

/** What a command is called with. */
export interface Invocation<Options = { json?: boolean }, Settings = unknown> {
  argument: string | undefined;
  /** All its arguments, of which `argument` is the first. */
  operands: string[];
  /** The words after `--`. */
  command: string[] | undefined;
  settings: Settings;
  options: Options;
}

/** This project's daemon. If one has to be started, it claims no queued task, and exits once idle. */
export function connection(starts: StartPolicy = "first"): Connection {
  return new Connection(findProject(), starts);
}

export function connect(starts?: StartPolicy): Client {
  return connection(starts).client;
}

/** The run that an id names. For a task's id, it is the latest attempt. */
export async function runNamed(client: Client, prefix = ""): Promise<Run> {
  const { taskId, runId } = await client.lookUp(prefix);
  if (runId) return client.run(runId);
  const task = await client.task(taskId);
  const run = task.runs.at(-1) ?? task.steps.at(-1);
  if (!run)
    throw new Refusal(409, `Task ${taskId} has no run: it is ${task.status}${task.detail ? ` (${task.detail})` : ""}.`);
  return run;
}

/** A task's attempts, verify commands and hooks, in the order in which they ran. */
export function runsInOrder(task: Task): Run[] {
  return [...task.runs, ...task.steps].sort((a, b) => a.startedAt.localeCompare(b.startedAt));
}
