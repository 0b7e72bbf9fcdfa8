import { Refusal } from "../contract/refusal.ts";
import type { QueryOf } from "../contract/routes-types.ts";
import type { Row } from "../contract/row.ts";
import type { Task } from "../contract/task.ts";
import type { OpenProject } from "../project/project.ts";
import { tasksElsewhere } from "../scheduler/fleet-tasks.ts";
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

export const tasks: Command<"tasks"> = async (project, { query: given }) => {
  const { store, queues } = project;
  const query = { ...given, limit: Math.min(given.limit, MOST_TASKS) };
  if (!queues.fleet) return ownTasks(project, query);

  // Hosts number their tasks differently, so here a page ends at a time.
  const { before = Infinity, order, limit } = query;
  const [words, status] = [wordsOf(query.q), order ? "queued" : query.status];
  const isWanted = (task: Task) =>
    task.status === (status ?? task.status) && holdsWords(task, words) && Date.parse(task.createdAt) < before;
  const own = await ownTasks(project, { ...query, before: query.before && store.tasks.firstSince(before) });
  const others = await tasksElsewhere(queues.fleet, isWanted, order ? MOST_TASKS : limit).catch(() => null);
  const isLiveHere = ({ id }: Task) => queues.isHome(store.tasks.get(id));
  // While the queue is down, which the status says, this host's own copies are all that is known.
  const all = others ? [...own.tasks.filter(isLiveHere), ...others.filter((task) => !isLiveHere(task))] : own.tasks;
  if (order)
    return {
      tasks: all.sort((a, b) => b.priority - a.priority || a.createdAt.localeCompare(b.createdAt)).slice(0, limit),
      next: null,
    };
  const end = all.sort((a, b) => b.createdAt.localeCompare(a.createdAt))[limit - 1]?.createdAt;
  return { tasks: all.filter(({ createdAt }) => createdAt >= (end ?? "")), next: end ? Date.parse(end) : null };
};

async function ownTasks({ store, views }: OpenProject, query: QueryOf<"tasks">) {
  const words = wordsOf(query.q);
  const recordsOf = (ids: string[]) => ids.flatMap((id) => store.tasks.get(id) ?? []);
  const records = query.order
    ? recordsOf(nextInTurn(store.db, query.limit))
    : words.length > 0
      ? recordsOf(await searchTasks(store.db, words, query))
      : store.tasks.list(query);
  const next = records.length === query.limit && !query.order ? (records.at(-1)?.seq ?? null) : null;
  return { tasks: records.filter(({ lease }) => !lease?.isLoan).map(views.task), next };
}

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
  const taskIds = [
    ...store.tasks.idsStartingWith(prefix),
    ...((await fleet?.queue.ids()) ?? []),
    ...((await fleet?.listed.all()) ?? []).map(({ task }) => task.id),
  ];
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
