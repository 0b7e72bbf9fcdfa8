import { waitFor } from "xstate";
import { resumableSession } from "../actors/task/post-mortem.ts";
import { LIMITS } from "../contract/limits.ts";
import { Refusal } from "../contract/refusal.ts";
import { PLAIN } from "../contract/run.ts";
import { iterationOf } from "../machines/driver/context.ts";
import type { TaskFacts } from "../machines/task/facts.ts";
import type { Message } from "../machines/task/messages.ts";
import { closedMessages, newMessage } from "../machines/task/messages.ts";
import type { OpenProject } from "../project/open.ts";
import { refreshedDefaults, stayingInPlace } from "../scheduler/jobs.ts";
import type { TaskEnv } from "../secrets/environments.ts";
import { refuseIfSecretsMissing } from "../secrets/missing.ts";
import { Secrets } from "../secrets/secrets.ts";
import type { TaskRecord } from "../store/task-record.ts";
import { newId } from "../text/ids.ts";
import type { Command } from "./command.ts";
import { ownRecord, sendOrRefuse } from "./command.ts";

/** How long a message waits for a task that is landing or ending, after which it can be reopened. */
const ENDING_MS = 10_000;

export const tell: Command<"tell"> = async (project, { params: { id: taskId }, body }) => {
  const { store, driver, takeovers, config, environments } = project;
  const { id = newId(), interrupt = false, caller, env: extra } = body;
  await ownRecord(project, taskId);
  if (await takeovers.isTakenOver(taskId))
    throw new Refusal(409, `Task ${taskId} is taken over. Say it in that session.`, "id");
  const secrets = new Secrets({ ...environments.of(taskId), ...caller?.env, ...extra });
  const event = { type: "tell", message: newMessage(id, body.text, secrets.mask(body.text)), interrupt } as const;
  const busy = iterationOf(driver.getSnapshot().context, taskId);
  if (busy) {
    await waitFor(busy, (now) => now.status !== "active" || now.can(event), { timeout: ENDING_MS }).catch(() => {
      throw new Refusal(409, `Task ${taskId} is ending. Say it again once it has, which reopens it.`, "id");
    });
  }
  if (store.tasks.get(taskId)?.endedAt) await config.refresh();

  // Nothing from here to the write waits, so the task cannot be claimed or end in between.
  const record = store.tasks.get(taskId);
  if (!record) throw new Refusal(404, `No task has the id ${taskId}.`, "id");
  if (record.agent === PLAIN)
    throw new Refusal(409, `Task ${taskId} is a plain command, which takes no message.`, "id");
  if (record.endedAt) refuseIfSecretsMissing(project, store.tasks.withRequest(record).request, body);
  const messages = store.messages.ofTask(taskId);
  if (!messages.some((message) => message.id === id)) {
    if (messages.length >= LIMITS.messagesOfTask)
      throw new Refusal(
        429,
        `Task ${taskId} has had its limit of ${LIMITS.messagesOfTask} messages. Add a new task.`,
        "id",
      );
    // Throws if the disk is full, before the agent could hear what is not saved.
    store.db.commit();
    const iteration = iterationOf(driver.getSnapshot().context, taskId);
    if (iteration)
      sendOrRefuse(iteration, event, () => new Refusal(409, `Task ${taskId} is ending. Say it again.`, "id"));
    else if (record.endedAt) reopen(project, record, event.message, { caller: caller?.env, extra });
    else {
      store.messages.save(taskId, [...messages, event.message]);
      if (record.facts?.waiting) store.db.commit(() => store.tasks.stopWaiting(record, followUp(project, taskId)));
      driver.send({ type: "queued" });
    }
    store.journal.append({ event: "message", taskId, messageId: id });
    store.db.commit();
  }
  await Promise.all([store.db.sync(), environments.sync(taskId)]);
  return { id };
};

/** Queues a task that has ended again, in its own session and workspace, with the message in place of its prompt. */
function reopen(project: OpenProject, record: TaskRecord, message: Message, env: TaskEnv): void {
  const { store, environments, driver } = project;
  const { id, title, facts } = record;
  const earlier = closedMessages(store.messages.ofTask(id));
  store.requireFolder();
  environments.keep(id, env);
  const { request, defaults } = store.tasks.withRequest(record);
  store.tasks.saveRequest(id, { ...request, ...stayingInPlace(record) });
  store.tasks.saveDefaults(id, refreshedDefaults(project, defaults));
  store.messages.save(id, [...earlier, message]);
  store.db.commit(() =>
    store.tasks.requeue({ ...record, facts: facts && { ...facts, ...followUp(project, id) } }, true),
  );
  store.journal.append({ event: "task", taskId: id, status: "queued", title });
  driver.send({ type: "queued" });
}

/** The facts with which a task's next attempt goes on from its last, with nothing to hear but the message. */
function followUp({ store }: OpenProject, taskId: string): Partial<TaskFacts> {
  const last = store.runs
    .ofTask(taskId)
    .findLast(({ role, progress }) => role === "task" && progress.session.id && progress.last);
  // A session would take work that has been set aside for being still there.
  const resumes = last && !store.tasks.get(taskId)?.facts?.setAside;
  return { session: resumes ? resumableSession(last) : null, note: null, finished: false };
}
