import { existsSync } from "node:fs";
import type { TaskEnv } from "../actors/environments.ts";
import { interactiveCommand } from "../agents/registry.ts";
import { nextRow } from "../api/news.ts";
import type { TaskService } from "../api/service.ts";
import { codeOf, Refusal } from "../contract/refusal.ts";
import type { Task, TaskRequest } from "../contract/task.ts";
import type { StoredRequest } from "../machines/iteration/job.ts";
import { profileOf } from "../machines/iteration/steps.ts";
import { identify } from "../os/processes.ts";
import { inMultiplexer, type Jobs } from "./jobs.ts";
import { newId, type Parts } from "./parts.ts";
import { isShared, type Queues } from "./queues.ts";
import { type Driver, intakeOf } from "./status.ts";
import type { Takeovers } from "./takeovers.ts";
import type { Views } from "./views.ts";

interface Pieces {
  driver: Driver;
  jobs: Jobs;
  queues: Queues;
  holds: Takeovers;
  views: Views;
}

export function taskService(parts: Parts, { driver, jobs, queues, holds, views }: Pieces): TaskService {
  const { store, config, environments } = parts;
  const { fleet, local } = queues;
  const announce = ({ id: taskId, title }: { id: string; title: string }, status: "queued" | "cancelled") =>
    store.journal.append({ event: "task", taskId, status, title });

  async function get(id: string): Promise<Task> {
    const record = store.tasks.get(id);
    const here = record && views.task(record);
    // A shared task that has ended here may have been queued again since.
    const task =
      here && (record.status === "running" || !isShared(record.lease))
        ? here
        : await fleet?.queue.get(id).catch((error) => here ?? Promise.reject(error));
    const found = task ?? here;
    if (!found) throw new Refusal(404, `No task has the id ${id}.`, "id");
    return found;
  }

  async function submit({ id = newId(), priority, env: extra, caller, ...work }: TaskRequest): Promise<string> {
    refuseIfStopping(driver, Boolean(work.now));
    await config.refresh();
    if (store.tasks.get(id)) return durable(parts, id);
    if (fleet && !work.now) {
      await fleet.queue.add(
        jobs.newTask(id, { ...work, env: extra }, { caller: caller?.env, extra }, { priority, shared: true }),
      );
      driver.send({ type: "queued" });
      return id;
    }
    const request: StoredRequest = { ...work, cwd: caller?.cwd, inMultiplexer: caller && inMultiplexer(caller.env) };
    const given = { caller: caller?.env, extra };
    const task = jobs.newTask(id, request, given, { priority });
    await withEnvironment(parts, id, given, async () => {
      const grant = work.now ? local.addClaimed(task) : null;
      const [claim] = grant ? queues.begin([grant], driver.getSnapshot().context.loop) : [];
      if (claim) driver.send({ type: "start", claim });
      else if (await local.add(task)) announce(task, "queued");
    });
    if (!work.now) driver.send({ type: "queued" });
    return durable(parts, id);
  }

  async function cancel(id: string, detail = "it was cancelled"): Promise<void> {
    const task = await get(id);
    const record = store.tasks.get(id);
    if (record?.status === "running") {
      driver.send({ type: "cancel", taskId: id, stop: { reason: "cancelled", detail } });
      // The kill goes ahead even if the disk cannot take the order.
      store.db.flush();
      // If the lease lapses before the kill is through, no other host may take the task up.
      if (isShared(record.lease)) await fleet?.queue.cancel(id).catch(() => {});
    } else if (await queues.of(record).cancel(id)) {
      announce(task, "cancelled");
      environments.forget(id);
      driver.send({ type: "withdrawn", taskId: id });
    }
  }

  return {
    get,
    submit,
    cancel,

    async list(query) {
      const records = store.tasks.list(query);
      const own = records.map(views.task);
      const next = records.length === query.limit ? (records.at(-1)?.seq ?? null) : null;
      const ids = query.before === undefined ? await fleet?.queue.ids(query.limit).catch(() => []) : [];
      const shared = await Promise.all((ids ?? []).map((id) => get(id).catch(() => [])));
      // The shared queue has the last word, since a task that ended here may have been retried elsewhere.
      const latest = new Map([...own, ...shared.flat()].map((task) => [task.id, task]));
      const tasks = [...latest.values()].filter(({ status }) => status === (query.status ?? status));
      return { tasks: tasks.sort((a, b) => b.createdAt.localeCompare(a.createdAt)), next };
    },

    async lookUp(prefix) {
      const known = await get(prefix).catch((error) =>
        error instanceof Refusal && error.status === 404 ? null : Promise.reject(error),
      );
      if (known) return { taskId: prefix, runId: null };
      const elsewhere = ((await fleet?.others()) ?? []).flatMap((host) => host.workers);
      const taskIds = [...store.tasks.idsStartingWith(prefix), ...((await fleet?.queue.ids()) ?? [])];
      const runs = [...store.runs.idsStartingWith(prefix).flatMap((id) => store.runs.get(id) ?? []), ...elsewhere];
      const matches = new Map<string, { taskId: string; runId: string | null }>([
        ...taskIds.map((taskId) => [taskId, { taskId, runId: null }] as const),
        ...runs.map(({ id, taskId }) => [id, { taskId, runId: id }] as const),
      ]);
      const ids = [...matches.keys()].filter((id) => id.startsWith(prefix));
      const only = matches.get(ids.length === 1 ? (ids[0] ?? "") : prefix);
      if (only) return only;
      if (ids.length === 0)
        throw new Refusal(
          404,
          `No task or run has an id that starts with "${prefix}". \`unwedge ls\` lists them.`,
          "id",
        );
      throw new Refusal(409, `"${prefix}" could mean ${ids.slice(0, 5).join(", ")}. Type more of the id.`, "id");
    },

    async retry(id, { caller, env: extra }) {
      const task = await get(id);
      if (await holds.isHeld(id)) throw new Refusal(409, `Task ${id} is taken over. Leave that session first.`, "id");
      const record = store.tasks.get(id);
      const queue = queues.of(record);
      const ended = Boolean(queue === local ? record?.endedAt : task.endedAt);
      const given = queue === local ? { caller: caller?.env, extra } : {};
      if (!ended || !(await withEnvironment(parts, id, given, () => queue.requeue(id)))) {
        throw new Refusal(409, `Task ${id} has not ended. To start it over, kill it first.`, "id");
      }
      announce(task, "queued");
      driver.send({ type: "queued" });
      await durable(parts, id);
    },

    async takeOver(id, pid) {
      const holder = await identify(pid);
      if (!holder) throw new Refusal(400, `No process has the pid ${pid}.`, "pid");
      await get(id);
      if (await holds.isHeld(id)) throw new Refusal(409, `Task ${id} is taken over already.`, "id");
      const record = store.tasks.get(id);
      const { facts, lease } = record ?? {};
      if (!record || !facts?.workspace || !lease)
        throw new Refusal(409, `Task ${id} has not run on this host, so there is nothing to take over here.`, "id");
      const { cwd } = facts.workspace;
      const profile = profileOf(jobs.jobOf(store.tasks.whole(record), lease, null), facts);
      if (!interactiveCommand(profile, undefined))
        throw new Refusal(409, `Task ${id} is a plain command, which has no session. Use \`unwedge kill\`.`, "id");
      if (!existsSync(cwd)) throw new Refusal(409, `The workspace ${cwd} is gone.`, "id");
      const rival = store.runs.unfinished().find((run) => run.cwd === cwd && run.taskId !== id && run.dialect.like);
      if (rival) throw new Refusal(409, `Run ${rival.id} is writing in ${cwd} too. Wait for it, or kill it.`, "id");

      holds.take(id, holder);
      await cancel(id, "a person took it over");
      const stillActive = (now = store.tasks.get(id)) => now?.status === "running" && now.facts?.step !== "held";
      while (stillActive()) await nextRow(store.journal, (row) => "taskId" in row && row.taskId === id, 200);
      const session = store.runs.ofTask(id).findLast((run) => run.agent === profile.name && run.progress.session.id)
        ?.progress.session.id;
      return { taskId: id, cwd, command: interactiveCommand(profile, session) ?? [] };
    },
  };
}

/** The environment is written before its task is, and is not left there if the task is refused. */
export async function withEnvironment<T>(
  { environments }: Parts,
  owner: string,
  given: TaskEnv,
  work: () => Promise<T>,
): Promise<T> {
  try {
    environments.keep(owner, given);
    return await work();
  } catch (error) {
    environments.forget(owner);
    throw codeOf(error) === "ENOSPC"
      ? new Refusal(507, "The disk that holds the state folder is full. Nothing was saved.")
      : error;
  }
}

/** For before an answer that says a task is on disk. Its work need not wait for this. */
export async function durable({ store, environments }: Parts, owner: string): Promise<string> {
  await Promise.all([store.db.sync(), environments.sync(owner)]);
  return owner;
}

export function refuseIfStopping(driver: Driver, startsNow: boolean): void {
  const stopping = driver.getSnapshot().status !== "active" || (startsNow && intakeOf(driver) === "draining");
  if (stopping) throw new Refusal(503, "The daemon is stopping. Try again once it has.");
}
