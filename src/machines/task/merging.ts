// A task's side of the merge queue: what it tells the queue, and what it keeps of the answers.

import { check, checkTrial, hasCheck, isCheckedFirst } from "../gates/check.ts";
import { withVerdict } from "../gates/index.ts";
import type { Entry, Order } from "../merge-queue/model.ts";
import type { TrialOutcome } from "./effects.ts";
import type { TaskInput } from "./model.ts";
import { failedAs, type TaskFacts } from "./record.ts";

/** A candidate is built again whenever an entry ahead leaves, and seldom has the tree of an older one. */
const RESULTS_KEPT = 3;

/** A task of a shared queue keeps its slot, since it would have to go back to that queue to wait for another. */
export function hasFreedSlot({ job, facts }: TaskInput): boolean {
  return Boolean(facts.entry ?? facts.leftQueue) && job.leaseMs === null && !job.immediate;
}

/** Whether the target must be merged into the task's own branch: for a check there, or for its agent to see. */
export function needsTarget(task: TaskInput): boolean {
  const { job, facts } = task;
  if (job.land !== "merge" || !facts.workspace?.worktree) return false;
  return facts.leftQueue?.why === "conflict" || (hasCheck(task) && isCheckedFirst(task));
}

export function newEntry(task: TaskInput, joinedAt: number): Partial<TaskFacts> {
  const check = hasCheck(task) ? checkTrial(task).program.title : undefined;
  return { entry: { joinedAt, check, checking: null, checked: [], exit: null }, leftQueue: undefined };
}

/** The queue lands only what has passed its check, so a landing is that check's verdict. */
export function verdictsOnceLanded(facts: Pick<TaskFacts, "entry" | "work" | "verdicts">): TaskFacts["verdicts"] {
  const title = facts.entry?.check;
  return title ? withVerdict(facts, check, { passed: true, detail: `\`${title}\` passed` }) : facts.verdicts;
}

/** The entry as the queue first sees it, which may be after a restart. */
export function entryOf(task: TaskInput): Entry {
  const { job, facts } = task;
  const tree = facts.entry?.checking?.tree;
  return {
    id: job.id,
    joinedAt: facts.entry?.joinedAt ?? 0,
    check: hasCheck(task) ? JSON.stringify([job.verify, job.cwd, job.hooks.setup, job.sandbox]) : null,
    slots: job.checkSlots,
    build: null,
    results: resultsOf(facts),
    checking: tree ? { tree, isStopping: false } : null,
    isWithdrawn: false,
  };
}

export function resultsOf({ entry }: TaskFacts): Entry["results"] {
  return Object.fromEntries(entry?.checked.map(({ candidate, result }) => [candidate.tree, !result.failure]) ?? []);
}

export function afterQueueOrder({ entry }: TaskFacts, order: Order): Partial<TaskFacts> {
  const checking = order.type === "queue.check" ? order.candidate : null;
  return { entry: entry && { ...entry, checking, exit: order.type === "queue.exit" ? order.exit : null } };
}

/** A check that was stopped has shown nothing. */
export function afterQueueCheck({ entry, stop }: TaskFacts, outcome: TrialOutcome | null): Partial<TaskFacts> {
  const candidate = entry?.checking;
  if (!candidate || !outcome || (outcome.failure && stop && stop.reason !== "cost")) return {};
  const checked = [...entry.checked, { candidate, result: { ...outcome, on: candidate.commit } }];
  return { entry: { ...entry, checked: checked.slice(-RESULTS_KEPT) } };
}

/** The facts once the task has acted on the queue's last word. */
export function afterExit(task: TaskInput): Partial<TaskFacts> {
  const { entry, work, landings, attempt, red } = task.facts;
  const exit = entry?.exit;
  if (!exit || !work) return {};
  const left = { entry: undefined, leftQueue: exit };
  if (exit.why === "failed") return { ...left, ending: failedAs("land", exit.detail) };
  if (exit.why === "landed") {
    const isNew = exit.commit === null || exit.commit !== landings.at(-1)?.commit;
    const earlier = isNew ? landings : landings.slice(0, -1);
    return {
      ...left,
      verdicts: verdictsOnceLanded(task.facts),
      red: undefined,
      ending: null,
      landings: [...earlier, { attempt, commit: exit.commit }],
    };
  }
  const failed = exit.why === "red" && entry.checked.findLast(({ candidate }) => candidate.tree === exit.tree);
  if (!failed) return left;
  return {
    ...left,
    work: { ...work, candidate: failed.candidate },
    trials: [failed.result],
    red: { workId: work.id, wasErratic: red?.wasErratic ?? false },
  };
}
