// Asks the chart about a task that has no actor. It is at rest: queued, waiting or ended.

import { type AnyMachineSnapshot, transition } from "xstate";
import type { TaskAction } from "../../contract/task.ts";
import { taskMachine } from "./machine.ts";
import type { RestingTask } from "./model.ts";
import type { TaskCommand, TaskContext } from "./setup.ts";

/** The event that each action sends. No guard reads an event's payload, so its type is enough to ask with. */
const EVENT_OF = {
  approve: "approve",
  retry: "retry",
  tell: "tell",
  kill: "cancel",
  undo: "undo",
  dismiss: "dismiss",
} as const;

export function actionsOf(snapshot: AnyMachineSnapshot): TaskAction[] {
  return Object.entries(EVENT_OF).flatMap(([action, type]) => (snapshot.can({ type }) ? (action as TaskAction) : []));
}

export function restingSnapshot(task: RestingTask, hasEnded: boolean) {
  const { waiting } = task.facts;
  const value = hasEnded ? "ended" : waiting ? { waiting: waiting.for } : "queued";
  // The states of rest use no more of the context than this.
  return taskMachine.resolveState({ value, context: task as TaskContext });
}

/** The task after a command, or null if its state does not take that. */
export function afterCommand(task: RestingTask, hasEnded: boolean, command: TaskCommand) {
  const before = restingSnapshot(task, hasEnded);
  if (!before.can(command)) return null;
  const [after] = transition(taskMachine, before, command);
  const { facts, messages } = after.context;
  return { facts, messages, hasEnded: after.matches("ended") };
}
