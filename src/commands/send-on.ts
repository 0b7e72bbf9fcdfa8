// What `approve`, `retry` and `tell` share: each can send a task at rest on its way again.

import type { RetryRequest } from "../contract/task.ts";
import type { StoredRequest } from "../machines/task/job.ts";
import type { TaskCommand } from "../machines/task/setup.ts";
import type { OpenProject } from "../project/project.ts";
import { accepts, command } from "../scheduler/at-rest.ts";
import { queuedTask, refreshedDefaults } from "../scheduler/jobs.ts";
import { refuseIfSecretsMissing } from "../secrets/missing.ts";
import type { TaskRecord } from "../store/task-record.ts";
import { tellDriver, withEnvironment } from "./command.ts";

/**
 * Gives the task a command, and returns false if it is refused. One that had ended has lost its environment, and gets
 * the caller's, with today's unwedge.yaml and its request as `change` leaves it.
 */
export function sendOn(
  project: OpenProject,
  record: TaskRecord,
  event: TaskCommand,
  body: RetryRequest,
  change: (request: StoredRequest) => StoredRequest,
): boolean {
  const { store } = project;
  const { id, endedAt, status, loopId } = record;
  if (!accepts(record, event.type)) return false;
  if (endedAt) {
    const earlier = store.tasks.withRequest(record);
    refuseIfSecretsMissing(project, earlier.request, body);
    const env = { caller: body.caller?.env, extra: body.env };
    // A task that has succeeded once need not change anything more.
    const request = { ...change(earlier.request), ...(status === "succeeded" && { allowNoChange: true }) };
    const task = queuedTask(project, { id, request, env, defaults: refreshedDefaults(project, earlier.defaults) });
    withEnvironment(project, id, env, () => command(store, id, event, { ...task, loopId }));
  } else command(store, id, event);
  tellDriver(project, id);
  return true;
}
