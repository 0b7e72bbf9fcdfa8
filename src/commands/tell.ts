import { waitFor } from "xstate";
import { resumableSession } from "../actors/task/post-mortem.ts";
import { LIMITS } from "../contract/limits.ts";
import { PLAIN } from "../contract/plain-command.ts";
import { Refusal } from "../contract/refusal.ts";
import { actorOf } from "../machines/driver/context.ts";
import { newMessage } from "../machines/task/messages.ts";
import type { OpenProject } from "../project/project.ts";
import { accepts } from "../scheduler/at-rest.ts";
import { stayingInPlace } from "../scheduler/jobs.ts";
import { Secrets } from "../secrets/secrets.ts";
import type { TaskRecord } from "../store/task-record.ts";
import { newId } from "../text/ids.ts";
import { accepted, type Command, ownRecord, refuseIfTakenOver, sendOrRefuse } from "./command.ts";
import { sendOn } from "./send-on.ts";

/** How long a message waits for a task that is landing or ending, after which it can be reopened. */
const ENDING_MS = 10_000;

export const tell: Command<"tell"> = async (project, { params: { id: taskId }, body }) => {
  const { store, driver, config, environments } = project;
  const { id = newId(), interrupt = false, caller, env: extra } = body;
  const refusal = (why: string) => new Refusal(409, `Task ${taskId} ${why}.`, "id");
  const known = await ownRecord(project, taskId);
  if (known.agent === PLAIN && !accepts(known, "tell")) throw refusal("is a plain command, which takes no message");
  await refuseIfTakenOver(project, taskId, "Say it in that session");
  const secrets = new Secrets(
    { ...environments.of(taskId), ...caller?.env, ...extra },
    environments.projectSecrets(taskId),
  );
  const event = { type: "tell", message: newMessage(id, body.text, secrets.mask(body.text)), interrupt } as const;
  const isEnding = () => refusal("is ending. Say it again once it has, which reopens it");
  const busy = actorOf(driver.getSnapshot().context, taskId);
  if (busy)
    await waitFor(busy, (task) => task.can(event), { timeout: ENDING_MS }).catch(() => Promise.reject(isEnding()));
  if (store.tasks.get(taskId)?.endedAt) await config.refresh();

  // Nothing from here to the write waits, so the task cannot be claimed or end in between.
  const record = store.tasks.get(taskId);
  if (!record) throw new Refusal(404, `No task has the id ${taskId}.`, "id");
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
    const actor = actorOf(driver.getSnapshot().context, taskId);
    const atRest = { ...event, session: sessionFor(project, record) };
    if (actor) sendOrRefuse(actor, event, isEnding);
    else if (!sendOn(project, record, atRest, body, (request) => ({ ...request, ...stayingInPlace(record) })))
      throw isEnding();
    store.journal.append({ event: "message", taskId, messageId: id });
    store.db.commit();
  }
  await accepted(project, taskId);
  return { id };
};

/** The session in which a task whose attempts are over hears a message. Undefined if an attempt is due anyway. */
function sessionFor({ store }: OpenProject, { id, endedAt, facts }: TaskRecord) {
  if (!facts || !(endedAt || facts.work)) return undefined;
  const last = store.runs
    .ofTask(id)
    .findLast(({ role, progress }) => role === "task" && progress.session.id && progress.last);
  return last ? resumableSession(last) : null;
}
