import { setImmediate } from "node:timers/promises";
import { Refusal } from "../contract/refusal.ts";
import type { Task } from "../contract/task.ts";
import type { OpenProject } from "../project/project.ts";
import { tasksElsewhere } from "../scheduler/fleet-tasks.ts";
import { withGoneItems } from "../status/settled.ts";
import { statusOf } from "../status/status.ts";
import type { TaskRecord } from "../store/task-record.ts";
import { plural } from "../text/text.ts";
import type { Command } from "./command.ts";

const DAY_MS = 24 * 3_600_000;
const FEWEST_WITHOUT_LOOP = 50;
/** The watchdog gets a turn after this many. */
const PAGE = 100;

/** A night lasts from the start of a loop to the start of the next. */
export const report: Command<"report"> = async (project, { query: { night, begun } }) => {
  const { store } = project;
  const latest = statusOf(project).lastLoop;
  const before = night > 0 ? store.journal.loops().filter(({ id }) => id !== latest?.id) : [];
  const loops = latest ? [latest, ...before] : [];
  const [loop = null, next] = [loops[night], loops[night - 1]];
  if (night > 0 && !loop)
    throw new Refusal(
      404,
      `There is no night ${night}: ${plural(loops.length, "loop is", "loops are")} on record, and the latest is night 0.`,
      "night",
    );

  const lastDay = () => (store.tasks.endOfLatest(1) ?? 0) - DAY_MS;
  const since = loop
    ? Date.parse(loop.startedAt)
    : Math.min(lastDay(), store.tasks.endOfLatest(FEWEST_WITHOUT_LOOP) ?? 0);
  const ids = store.tasks.idsBetween(
    since,
    next ? Date.parse(next.startedAt) : Number.MAX_SAFE_INTEGER,
    loop?.id ?? null,
  );
  const tasks = await viewsOf(project, ids, ({ facts, status }) => !begun || facts !== null || status !== "queued");
  const until = next ? Date.parse(next.startedAt) : Infinity;
  const isOfNight = ({ endedAt, createdAt }: Task) =>
    endedAt ? Date.parse(endedAt) >= since && Date.parse(endedAt) < until : Date.parse(createdAt) < until;
  const { fleet } = project.queues;
  const others = fleet ? await tasksElsewhere(fleet, isOfNight, Infinity).catch(() => []) : [];
  const known = new Set(ids);
  tasks.push(...others.filter(({ id, runs }) => !known.has(id) && !(begun && runs.length === 0)).reverse());
  const earlier = await viewsOf(project, next ? [] : store.tasks.idsLeftOpen(since));
  return { loop, tasks, earlier: earlier.filter(({ settled, actions }) => !settled && actions.includes("dismiss")) };
};

async function viewsOf({ store, views }: OpenProject, ids: string[], isWanted = (_: TaskRecord) => true) {
  const tasks: Task[] = [];
  for (const [index, id] of ids.entries()) {
    const record = store.tasks.get(id);
    if (record && !record.lease?.isLoan && isWanted(record)) tasks.push(views.task(record));
    if (index % PAGE === PAGE - 1) await setImmediate();
  }
  return withGoneItems(store, tasks);
}
