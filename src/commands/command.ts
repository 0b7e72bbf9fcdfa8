// What the commands share.

import type { AnyActorRef, AnyMachineSnapshot } from "xstate";
import type { Handlers } from "../api/handler.ts";
import { codeOf, Refusal } from "../contract/refusal.ts";
import type { Status } from "../contract/status.ts";
import { isShared } from "../machines/task/record.ts";
import type { OpenProject } from "../project/project.ts";
import { HEARTBEAT_PATIENCE_MS } from "../project/services.ts";
import type { TaskEnv } from "../secrets/environments.ts";
import { statusOf } from "../status/status.ts";
import type { TaskRecord } from "../store/task-record.ts";

/** The handler of the route of that name. One that cannot be carried out throws a `Refusal`. */
export type Command<Name extends keyof Handlers> = (
  project: OpenProject,
  request: Parameters<Handlers[Name]>[0],
) => ReturnType<Handlers[Name]>;

/** Sends an event, or refuses it if the actor's present states do not take it. */
export function sendOrRefuse<Actor extends AnyActorRef>(
  actor: Actor,
  event: Parameters<Actor["send"]>[0],
  refusal: () => Refusal,
): void {
  const snapshot: AnyMachineSnapshot = actor.getSnapshot();
  if (snapshot.status !== "active" || !snapshot.can(event)) throw refusal();
  actor.send(event);
}

export function daemonIsStopping(): Refusal {
  return new Refusal(503, "The daemon is stopping. Try again once it has.");
}

/** The answer to a command that changes the driver: the status, once the heartbeat file agrees with it. */
export async function statusAfter(project: OpenProject): Promise<Status> {
  await project.heartbeatFile.caughtUp(HEARTBEAT_PATIENCE_MS);
  return statusOf(project);
}

/** Writes the environment of a task or a loop before `work` stores that, and removes it if `work` throws. */
export function withEnvironment<T>(
  { environments, store }: OpenProject,
  owner: string,
  env: TaskEnv,
  work: () => T,
): T {
  store.requireFolder();
  try {
    environments.keep(owner, env);
    return work();
  } catch (error) {
    environments.forget(owner);
    throw codeOf(error) === "ENOSPC"
      ? new Refusal(507, "The disk that holds the state folder is full. Nothing was saved.")
      : error;
  }
}

/** Resolves to the answer for a task once it would outlast a power cut. Its work need not wait for this. */
export async function accepted({ store, environments }: OpenProject, id: string): Promise<{ id: string }> {
  await Promise.all([store.db.sync(), environments.sync(id)]);
  return { id };
}

/** The record of a task that can be steered from here. One of a shared queue can be only on the host that has it. */
export async function ownRecord({ queues, store, host }: OpenProject, id: string): Promise<TaskRecord> {
  const { status, runs } = await queues.get(id);
  const record = store.tasks.get(id);
  if (record && (!isShared(record.lease) || record.status === "running")) return record;
  const lastHost = runs.at(-1)?.host;
  if (status === "queued" || !lastHost)
    throw new Refusal(409, `Task ${id} is on the shared queue, and no host has it. Try again once it runs.`, "id");
  if (record && lastHost === host && status !== "running") return record;
  throw new Refusal(409, `Task ${id} belongs to the host ${lastHost}. Run the command there.`, "id");
}

export async function refuseIfTakenOver({ takeovers }: OpenProject, id: string, advice = "Leave that session first") {
  if (await takeovers.isTakenOver(id)) throw new Refusal(409, `Task ${id} is taken over. ${advice}.`, "id");
}

/** Tells the driver what a command has made of a task at rest. */
export function tellDriver({ store, driver }: OpenProject, taskId: string): void {
  const { status = "cancelled", facts = null } = store.tasks.get(taskId) ?? {};
  driver.send({ type: "task.changed", taskId, status, facts });
  if (status === "queued") driver.send({ type: "queued" });
}
