import { Refusal } from "../../contract/refusal.ts";
import { refreshedDefaults } from "../jobs.ts";
import type { Command } from "./command.ts";
import { accepted, withEnvironment } from "./command.ts";

export const retry: Command<"retry"> = async (project, { params: { id }, body: { caller, env: extra } }) => {
  const { store, queues, takeovers, config, driver } = project;
  const task = await queues.get(id);
  if (await takeovers.isTakenOver(id))
    throw new Refusal(409, `Task ${id} is taken over. Leave that session first.`, "id");
  await config.refresh();
  const record = store.tasks.get(id);
  const queue = queues.of(record);
  const isLocal = queue === queues.local;
  const requeue = async () => {
    if (record && isLocal)
      store.tasks.saveDefaults(id, refreshedDefaults(project, store.tasks.withRequest(record).defaults));
    return queue.requeue(id);
  };
  const ended = Boolean(isLocal ? record?.endedAt : task.endedAt);
  if (!ended || !(await withEnvironment(project, id, isLocal ? { caller: caller?.env, extra } : {}, requeue)))
    throw new Refusal(409, `Task ${id} has not ended. To start it over, kill it first.`, "id");
  store.journal.append({ event: "task", taskId: id, status: "queued", title: task.title });
  driver.send({ type: "queued" });
  return accepted(project, id);
};
