// Finds the next task of a loop's plan.

import { existsSync } from "node:fs";
import { PLAIN } from "../../contract/plain-command.ts";
import type { Work } from "../../contract/task.ts";
import { planText } from "../../git/ticks.ts";
import type { Loop } from "../../machines/driver/facts.ts";
import { progressOf } from "../../machines/driver/rules.ts";
import { hasLanded } from "../../machines/task/record.ts";
import { shortHash } from "../../os/project.ts";
import { dependantsOf, describeOrder, hiddenOrderWarning, stagesOf } from "../../plan/forecast.ts";
import { nearestBefore, readyTasks } from "../../plan/graph.ts";
import { type Entry, isDone, type Plan, type PlanTask, type Skipped } from "../../plan/model.ts";
import { digestOf, itemOf, readPlan, refuseUnknownAgents } from "../../plan/plan.ts";
import { resolveLanding } from "../../settings/landing.ts";
import { agentNames, agentOf } from "../../settings/resolve.ts";
import type { Store } from "../../store/store.ts";
import type { TaskRecord } from "../../store/task-record.ts";
import { oneLine, plural, someOf } from "../../text/text.ts";
import { accepts } from "../at-rest.ts";
import { isKeptOnBranch, MOST_SUMMARIES } from "../dependencies.ts";
import { afterPreamble, type Candidate, type Found } from "./candidates.ts";
import { pathForAgent, trustedPlan } from "./plan-guard.ts";

const MOST_LINES_NAMED = 8;

interface PlanContext {
  store: Store;
  loop: Loop;
  file: string;
  text: string;
  plain: boolean;
}

/** Only a task whose dependencies are done is queued, so the plan can be edited until a task's turn comes. */
export async function nextItem(store: Store, loop: Loop, file: string): Promise<Found> {
  const read = await readNow(store, loop, file);
  return read ? nextReadyTask(read.context, read.plan) : { candidates: [], ...loop.outlook };
}

/** The first items that are not done, and that the loop has no task for in this round. */
export async function upcomingItems(store: Store, loop: Loop, file: string, limit: number) {
  const { context, plan } = (await readNow(store, loop, file)) ?? {};
  const items: { title: string; line: number }[] = [];
  for (const { entry, title } of plan?.tasks ?? []) {
    if (items.length === limit) break;
    if (isDone(context?.text ?? "", entry)) continue;
    const record = store.tasks.latestOfItem({ file, ...entry })?.record;
    const hasTask =
      record && (record.endedAt === null || (record.loopId === loop.id && record.endedAt >= loop.resumed.at));
    if (!hasTask) items.push({ title: oneLine(title, 120), line: entry.line });
  }
  return items;
}

/** The order of the plan's open items, and a warning for each whose earlier task holds others back. */
export async function previewPlan(store: Store, loop: Loop, file: string) {
  const { context, plan } = (await readNow(store, loop, file)) ?? {};
  const tasks = plan?.tasks ?? [];
  const isOpen = ({ entry }: PlanTask) => !isDone(context?.text ?? "", entry);
  const stages = stagesOf(tasks, isOpen);
  const leftovers = (stages[0] ?? []).flatMap((task) => {
    const record = store.tasks.latestOfItem({ file, ...task.entry })?.record;
    const waits = record?.facts?.waiting?.until === null && record.endedAt === null;
    return waits || record?.status === "failed" ? { task, id: record?.id, waits } : [];
  });
  const warnings = leftovers.slice(0, MOST_LINES_NAMED).flatMap(({ task, id, waits }) => {
    const held = dependantsOf(tasks, [task]).filter(isOpen).length;
    if (held === 0) return [];
    const item = `"${oneLine(task.title, 60)}" (line ${task.entry.line}, task ${id})`;
    return waits
      ? `${item} still waits for you, and holds back ${plural(held, "item")}. See \`unwedge explain ${id}\`.`
      : `${item} failed last time. If it fails again, it holds back ${plural(held, "item")}. If they do not need it, move it to the end of the plan.`;
  });
  const hidden = (loop.concurrency ?? 1) > 1 && hiddenOrderWarning(stages);
  return { order: describeOrder(stages), warnings: hidden ? [...warnings, hidden] : warnings };
}

/** Null if the plan's last item has moved it away. */
async function readNow(store: Store, loop: Loop, file: string): Promise<{ context: PlanContext; plan: Plan } | null> {
  const { land, target } = resolveLanding([loop.request, loop.defaults.serve, loop.defaults.config]);
  const read = () => planText(file, land === "merge" ? (target ?? loop.request.branch ?? null) : null);
  const text = await trustedPlan(store, file, read).catch((error) =>
    !existsSync(file) && mayHaveMoved(loop) ? null : Promise.reject(error),
  );
  if (text === null) return null;

  const plain = agentOf(loop.request, loop.defaults) === PLAIN;
  const plan = await readPlan(text, file, { unit: loop.request.unit, plain, mayBeEmpty: loop.iterations > 0 });
  refuseUnknownAgents(plan.tasks, text, file, agentNames(loop.defaults.config));
  return { context: { store, loop, file, text, plain }, plan };
}

/** The last item may move the plan, to a folder of finished ones for instance. One that still runs may put it back. */
function mayHaveMoved(loop: Loop): boolean {
  return loop.open.length > 0 || progressOf(loop)?.left === 0;
}

async function nextReadyTask(context: PlanContext, { tasks, skipped }: Plan): Promise<Found> {
  const { store, loop, file, text } = context;
  // An agent that works in place may tick its own item. That counts only once its task has succeeded.
  const unended = [...loop.open, ...[...store.tasks.running(), ...store.tasks.waiting()].map(({ id }) => id)];
  // Nor may anything start on top of an item that is being undone.
  const undone = store.tasks
    .running()
    .flatMap((one) => (one.loopId ? [] : (store.tasks.withRequest(one).request.undoes?.items ?? [])));
  const begun = [...unended.flatMap((id) => store.tasks.planItemOf(id) ?? []), ...undone].filter(
    (item) => item.file === file,
  );
  const begunTexts = new Set(begun.map((item) => item.text));
  const hasBegun = (entry: Entry) => begunTexts.has(entry.text) && begun.some((item) => keyOf(item) === keyOf(entry));
  const done = ({ entry }: PlanTask) => isDone(text, entry) && !hasBegun(entry);
  const open = tasks.filter((task) => !done(task));
  const found = {
    planSize: { total: tasks.length, doneByOthers: tasks.length - open.length - loop.tally.succeeded },
    passedOver: describeSkipped(skipped, shownPath(context)),
  };

  const tried = new Map<PlanTask, TaskRecord>();
  for (const task of readyTasks(tasks, done)) {
    const { record, item } = store.tasks.latestOfItem({ file, ...task.entry }) ?? {};
    const edited = item?.digest !== undefined && item.digest !== digestOf(task.entry);
    const thisRound = record?.loopId === loop.id && (record.endedAt ?? 0) >= loop.resumed.at;
    const isOutdated = edited && record?.status === "succeeded";
    if (record && (record.endedAt === null || hasBegun(task.entry) || (thisRound && !isOutdated)))
      tried.set(task, record);
    else return { ...found, candidates: [await candidateOf(context, task, record, edited)] };
  }
  const ofEarlierLoops = [...tried.values()].filter(({ endedAt, loopId }) => endedAt === null && loopId !== loop.id);
  return {
    ...found,
    candidates: [],
    unticked: [...tried].flatMap(([{ entry }, { status }]) => (status === "succeeded" ? entry.text : [])),
    heldBack: open.flatMap((task) => (tried.has(task) ? [] : task.title)),
    unended: ofEarlierLoops,
  };
}

async function candidateOf(
  context: PlanContext,
  task: PlanTask,
  earlier: TaskRecord | undefined,
  edited: boolean,
): Promise<Candidate> {
  const { loop, file, text, plain } = context;
  const { verify, agent } = task.settings;
  const planItem = { ...(await itemOf(text, file, task.entry)), verify };
  const id =
    earlier && accepts(earlier, "takeUp") && !edited
      ? earlier.id
      : shortHash(`${loop.id} ${loop.resumed.times} ${keyOf(planItem)} ${planItem.digest}`, 10);
  // An item that was edited while it ran goes on from the work that was done for its old text.
  const redone = edited && earlier?.status === "succeeded" && earlier.id !== id ? [earlier] : [];
  const before = [...tasksBefore(context, task), ...redone];
  // Work that has landed is in the tree anyway, so such a task is named only for its summary.
  const after = before.filter((record, at) => keepsBranch(record) || at >= before.length - MOST_SUMMARIES);
  const prompt = afterPreamble(loop, plain && !agent ? task.stdin(text) : task.prompt(text, shownPath(context)));
  return {
    id,
    subject: task.title,
    request: { ...agentWork(loop, task), prompt, planItem, origin: "plan", after: after.map(({ id }) => id) },
  };
}

/** What an item's own agent and model change in the loop's request. */
function agentWork({ request, defaults }: Loop, { settings: { agent, model } }: PlanTask): Work {
  if (!agent || agent === agentOf(request, defaults)) return model ? { model } : {};
  // These were chosen for the loop's agent, and mean nothing to another.
  return {
    agent,
    model,
    escalate: undefined,
    executable: undefined,
    args: undefined,
    command: undefined,
    resume: undefined,
    live: undefined,
  };
}

function tasksBefore({ store, file }: PlanContext, task: PlanTask): TaskRecord[] {
  return nearestBefore(task, ({ entry }) => {
    const record = store.tasks.latestOfItem({ file, ...entry })?.record;
    return record?.status === "succeeded" ? record : undefined;
  });
}

function keepsBranch({ facts }: TaskRecord): boolean {
  return isKeptOnBranch({
    branch: facts?.workspace?.worktree?.branch ?? null,
    landed: facts !== null && hasLanded(facts),
  });
}

function keyOf({ kind, occurrence, text }: Pick<Entry, "kind" | "occurrence" | "text">): string {
  return `${kind ?? "item"} ${occurrence} ${text}`;
}

function shownPath({ loop, file }: PlanContext): string {
  return pathForAgent(file, loop.request.cwd);
}

/** One sentence for each reason. */
function describeSkipped(skipped: Skipped[], path: string): string[] {
  return [...new Set(skipped.map(({ reason }) => reason))].map((reason) => {
    const [first, ...others] = skipped.filter((one) => one.reason === reason);
    const lines = others.map(({ line }) => String(line));
    const likewise = lines.length > 0 ? `. Likewise line ${someOf(lines, MOST_LINES_NAMED)}` : "";
    return `${path}:${first?.line} "${oneLine(first?.text ?? "", 60)}" is not run: ${reason}${likewise}`;
  });
}
