// Follows a task through the API, as a user who comes back to it would.

import { until } from "./sandbox.js";

/** Resolves to the task once it has ended, or waits for a person's approval. */
export function atRest(box, id) {
  return until(async () => {
    const task = await box.api(`/tasks/${id}`);
    return (task.endedAt || task.waitingFor === "approval") && task;
  }, `task ${id} to end, or to wait for approval`);
}

/** Runs a command on a task, which must be accepted. Resolves to the task once it is at rest again. */
export async function act(box, command, id, ...args) {
  const { exitCode, stderr } = await box.cli([command, id, ...args]);
  if (exitCode !== 0) throw new Error(`unwedge ${command} was refused: ${stderr}`);
  return atRest(box, id);
}

/** The part of `unwedge report` above its list of tasks. */
export async function needsYou(box) {
  return (await box.cli(["report"])).stdout.split(/^Tasks: /m)[0];
}

/** Whether each gate that has judged the task's work passed it, by the gate's name. */
export function verdictsOf(task) {
  return Object.fromEntries(task.verdicts.map(({ gate, passed }) => [gate, passed]));
}
