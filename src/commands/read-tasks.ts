import { Refusal } from "../contract/refusal.ts";
import type { Row } from "../contract/row.ts";
import type { Task } from "../contract/task.ts";
import { withGoneItems } from "../status/settled.ts";
import { nextRow } from "../store/next-row.ts";
import { holdsWords, nextInTurn, searchTasks, wordsOf } from "../store/search.ts";
import { shellLine } from "../text/text.ts";
import type { Command } from "./command.ts";

const LONG_POLL_MS = 1000;
const MOST_TASKS = 1000;

export const task: Command<"task"> = async ({ queues, store }, { params: { id }, query: { after } }) => {
  const { journal } = store;
  if (after === undefined) return (await withGoneItems(store, [await queues.get(id)]))[0] as Task;
  const isNews = (row: Row) => "taskId" in row && row.taskId === id && row.event !== "step";
  if (!journal.read({ after, taskId: id, limit: 20, last: true }).some(isNews))
    await nextRow(journal, isNews, LONG_POLL_MS);
  const seq = journal.lastSeq();
  return { ...(await queues.get(id)), seq };
};

export const tasks: Command<"tasks"> = async ({ store, views, queues }, { query }) => {
  const limit = Math.min(query.limit, MOST_TASKS);
  const words = wordsOf(query.q);
  const recordsOf = (ids: string[]) => ids.flatMap((id) => store.tasks.get(id) ?? []);
  if (query.order && !queues.fleet)
    return { tasks: recordsOf(nextInTurn(store.db, limit)).map(views.task), next: null };
  const records =
    words.length > 0
      ? recordsOf(await searchTasks(store.db, words, { ...query, limit }))
      : store.tasks.list({ ...query, limit });
  const own = records.map(views.task);
  const next = records.length === limit ? (records.at(-1)?.seq ?? null) : null;
  const sharedIds =
    query.before === undefined
      ? await queues.fleet?.queue.ids(words.length > 0 || query.order ? MOST_TASKS : limit).catch(() => [])
      : [];
  const shared = await Promise.all((sharedIds ?? []).map((id) => queues.get(id).catch(() => [])));
  // The shared queue has the last word, since a task that ended here may have been retried elsewhere.
  const latest = new Map([...own, ...shared.flat()].map((task) => [task.id, task]));
  const status = query.order ? "queued" : query.status;
  const wanted = [...latest.values()].filter(
    (task) => task.status === (status ?? task.status) && holdsWords(task, words),
  );
  if (query.order) {
    wanted.sort((a, b) => b.priority - a.priority || a.createdAt.localeCompare(b.createdAt));
    return { tasks: wanted.slice(0, limit), next: null };
  }
  return { tasks: wanted.sort((a, b) => b.createdAt.localeCompare(a.createdAt)), next };
};

export const prompt: Command<"prompt"> = async ({ store, queues }, { params: { id } }) => {
  const { title } = await queues.get(id);
  const record = store.tasks.get(id);
  if (!record)
    throw new Refusal(409, `Task ${id} has not run on this host, which knows only its title: ${title}`, "id");
  const { prompt = "", command, shown } = store.tasks.withRequest(record).request;
  return shown ?? { prompt, command: command ? shellLine(command) : null };
};

export const lookUp: Command<"lookUp"> = async ({ store, queues }, { params: { prefix } }) => {
  const exact = await queues.get(prefix).catch((error) => (error instanceof Refusal ? null : Promise.reject(error)));
  if (exact) return { taskId: prefix, runId: null };

  // While the shared queue is down, what this host has can still be named.
  const outage = queues.fleet?.outage;
  const fleet = outage ? null : queues.fleet;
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
  if (ids.length === 0 && outage) throw new Refusal(503, outage);
  if (ids.length === 0)
    throw new Refusal(404, `No task or run has an id that starts with "${prefix}". \`unwedge ls\` lists them.`, "id");
  throw new Refusal(409, `"${prefix}" could mean ${ids.slice(0, 5).join(", ")}. Type more of the id.`, "id");
};
