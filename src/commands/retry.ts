import { Refusal } from "../contract/refusal.ts";
import { closedMessages } from "../machines/task/messages.ts";
import type { OpenProject } from "../project/open.ts";
import { queuedTask, refreshedDefaults, stayingInPlace } from "../scheduler/jobs.ts";
import type { TaskEnv } from "../secrets/environments.ts";
import { refuseIfSecretsMissing } from "../secrets/missing.ts";
import type { Settings } from "../settings/schema.ts";
import type { QueuedTask } from "../store/queue.ts";
import type { TaskRecord } from "../store/task-record.ts";
import type { Command } from "./command.ts";
import { accepted, ownRecord, withEnvironment } from "./command.ts";

export const retry: Command<"retry"> = async (project, { params: { id }, body }) => {
  const { caller, env: extra, force: _force, ...changes } = body;
  const { store, queues, takeovers, config, driver } = project;
  if (queues.cancellations.has(id)) await queues.cancellations.deliver();
  const { title, endedAt } = await queues.get(id);
  if (await takeovers.isTakenOver(id))
    throw new Refusal(409, `Task ${id} is taken over. Leave that session first.`, "id");
  await config.refresh();
  const notEnded = new Refusal(409, `Task ${id} has not ended. To start it over, kill it first.`, "id");
  if (!endedAt) throw notEnded;

  // The shared queue cannot change a task's request, so one that is to be changed is retried on the host that had it.
  const queue = queues.of(store.tasks.get(id));
  if (queue !== queues.local && Object.keys(changes).length === 0) {
    if (!(await queue.requeue(id))) throw notEnded;
  } else {
    const record = await ownRecord(project, id);
    if (!record.endedAt) throw notEnded;
    refuseIfSecretsMissing(project, store.tasks.withRequest(record).request, body);
    const env = { caller: caller?.env, extra };
    // Another agent or model is asked for so that it does the work, even if the last one's was finished.
    const facts = record.facts && {
      ...record.facts,
      finished: record.facts.finished && record.status !== "succeeded" && !changes.agent && !changes.model,
    };
    const stays = facts?.finished ? stayingInPlace(record) : {};
    const task = changedTask(project, record, { ...stays, ...changes }, env);
    store.messages.save(id, closedMessages(store.messages.ofTask(id)));
    await withEnvironment(project, id, env, async () =>
      store.db.commit(() => {
        store.tasks.replaceRequest(task);
        store.tasks.requeue({ ...record, facts }, true);
      }),
    );
  }
  store.journal.append({ event: "task", taskId: id, status: "queued", title });
  driver.send({ type: "queued" });
  return accepted(project, id);
};

function changedTask(project: OpenProject, record: TaskRecord, changes: Settings, env: TaskEnv): QueuedTask {
  const earlier = project.store.tasks.withRequest(record);
  const otherAgent = changes.agent !== undefined && changes.agent !== record.agent;
  // These were chosen for the first agent, and mean nothing to another.
  const { model, executable, args, command, resume, live, ...forAnyAgent } = earlier.request;
  const kept = otherAgent ? forAnyAgent : earlier.request;
  const request = { ...kept, ...changes, budgets: { ...kept.budgets, ...changes.budgets } };
  const defaults = refreshedDefaults(project, earlier.defaults);
  return { ...queuedTask(project, { id: record.id, request, env, defaults }), loopId: record.loopId };
}
