// The one place in which a task that has no actor is changed: the chart decides, and the result is stored.

import { afterCommand, restingSnapshot } from "../machines/task/lifecycle.ts";
import type { RestingTask } from "../machines/task/model.ts";
import { newTask } from "../machines/task/record.ts";
import type { TaskCommand } from "../machines/task/setup.ts";
import type { QueuedTask } from "../store/queue.ts";
import type { Store } from "../store/store.ts";
import type { TaskRecord } from "../store/task-record.ts";

export function snapshotAtRest(record: TaskRecord) {
  return restingSnapshot(restingTask(record, []), record.endedAt !== null);
}

/** Whether the task is at rest, in a state that takes this command. */
export function accepts(record: TaskRecord, type: TaskCommand["type"]): boolean {
  return record.status !== "running" && snapshotAtRest(record).can({ type } as TaskCommand);
}

/**
 * Gives a command to a task at rest, and stores what becomes of it in one transaction. A task that has ended and is
 * queued again gets `request`, if there is one, and has its settings decided afresh. False if the command is refused.
 */
export function command(store: Store, id: string, event: TaskCommand, request?: QueuedTask): boolean {
  const { db, tasks, journal } = store;
  const record = tasks.get(id);
  if (!record || record.status === "running") return false;
  const next = afterCommand(restingTask(record, store.messages.ofTask(id)), record.endedAt !== null, event);
  if (!next) return false;
  const status = next.hasEnded ? (record.endedAt ? record.status : "cancelled") : "queued";
  const goesOn = !next.hasEnded && Boolean(record.endedAt || record.facts?.waiting);
  db.commit(() => {
    if (status !== record.status) tasks.move(id, status, null);
    if (record.facts) tasks.writeFacts(id, { ...next.facts, stage: next.hasEnded ? record.facts.stage : "working" });
    store.messages.write(id, next.messages);
    if (request) tasks.replaceRequest(request);
    // A task that a person sends on is claimed even if its loop has halted.
    if (goesOn) tasks.markRetried(id, event.type !== "takeUp");
  });
  if (goesOn || status !== record.status) journal.append({ event: "task", taskId: id, status, title: record.title });
  return true;
}

function restingTask({ facts, agent }: TaskRecord, messages: RestingTask["messages"]): RestingTask {
  return { facts: { ...(facts ?? newTask(agent)), agent }, messages };
}
