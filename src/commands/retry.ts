import { messageOf, Refusal } from "../contract/refusal.ts";
import { checkTarget } from "../git/checkout.ts";
import { planText } from "../git/ticks.ts";
import type { StoredRequest } from "../machines/task/job.ts";
import { hasFinishedWork } from "../machines/task/resting.ts";
import { stateOfItem } from "../plan/plan.ts";
import type { OpenProject } from "../project/project.ts";
import { stayingInPlace } from "../scheduler/jobs.ts";
import type { Settings } from "../settings/schema.ts";
import type { TaskRecord } from "../store/task-record.ts";
import { accepted, type Command, ownRecord, refuseIfTakenOver } from "./command.ts";
import { sendOn } from "./send-on.ts";

export const retry: Command<"retry"> = async (project, { params: { id }, body }) => {
  const { caller: _caller, env: _env, force: _force, ...changes } = body;
  const { store, queues, config, driver } = project;
  if (queues.cancellations.has(id)) await queues.cancellations.deliver();
  const { title, endedAt } = await queues.get(id);
  await refuseIfTakenOver(project, id);
  await config.refresh();
  const notEnded = new Refusal(409, `Task ${id} has not ended. To start it over, kill it first.`, "id");
  if (!endedAt) throw notEnded;

  // The shared queue cannot change a task's request, so one that is to be changed is retried on the host that had it.
  const isShared = queues.of(store.tasks.get(id)) !== queues.local;
  if (isShared && Object.keys(changes).length === 0) {
    if (!(await queues.fleet?.queue.requeue(id))) throw notEnded;
    store.journal.append({ event: "task", taskId: id, status: "queued", title });
    driver.send({ type: "queued" });
    return accepted(project, id);
  }

  const ended = await ownRecord(project, id);
  // Another agent or model is asked for so that it does the work, even if the last one's was finished.
  const redo = Boolean(changes.agent || changes.model);
  const keepsWork = !redo && ended.facts !== null && hasFinishedWork(ended.facts);
  if (!keepsWork) await refuseOutdatedItem(project, ended);
  if (changes.target) {
    await checkTarget(ended.facts?.workspace?.worktree?.repo ?? project.root, changes.target).catch((error) =>
      Promise.reject(new Refusal(400, messageOf(error), "target")),
    );
  }
  const record = await ownRecord(project, id);
  const change = (request: StoredRequest) => changed(request, { ...(keepsWork && stayingInPlace(record)), ...changes });
  if (!sendOn(project, record, { type: "retry", redo }, body, change)) throw notEnded;
  return accepted(project, id);
};

function changed(request: StoredRequest, changes: Settings): StoredRequest {
  // These were chosen for the first agent, and mean nothing to another.
  const { model, executable, args, command, resume, live, ...forAnyAgent } = request;
  const kept = changes.agent !== undefined && changes.agent !== request.agent ? forAnyAgent : request;
  return { ...kept, ...changes, budgets: { ...kept.budgets, ...changes.budgets } };
}

/** The task's prompt has its item as it was, so its agent would build what the plan no longer asks for. */
async function refuseOutdatedItem({ store }: OpenProject, { id, status, facts }: TaskRecord): Promise<void> {
  const item = store.tasks.planItemOf(id);
  if (!item || status === "succeeded") return;
  const target = store.tasks.job(id)?.land === "merge" ? facts?.workspace?.worktree?.target : null;
  const text = await planText(item.file, target ?? null).catch(() => null);
  if (text !== null && (await stateOfItem(text, item)) === "same") return;
  const advice = "`unwedge resume`, or a new loop, runs the plan as it is now";
  throw new Refusal(409, `The item of task ${id} has been reworded, or taken out of ${item.file}. ${advice}.`, "id");
}
