// The order in which a night is reviewed.

import type { Report } from "../../../contract/loop.ts";
import type { Status } from "../../../contract/status.ts";
import type { Task } from "../../../contract/task.ts";
import { needsOf } from "../needs.ts";
import { saidOf } from "../task.ts";

const LARGE_CHANGE_LINES = 400;

const linesOf = ({ changes }: Task) => (changes ? changes.insertions + changes.deletions : 0);

/** Each outweighs all those after it. */
const RISKS: [string, (task: Task) => boolean][] = [
  ["no check", ({ verdicts }) => !verdicts.some(({ gate, passed }) => gate === "check" && passed)],
  ["no status", (task) => saidOf(task) === "did not say"],
  ["changed tests", ({ notices }) => notices.some(({ kind }) => /^(tests|check)-/.test(kind))],
  ["large", (task) => linesOf(task) >= LARGE_CHANGE_LINES],
];

/** Why a task that has succeeded is worth a close look. */
export function risksOf(task: Task): string[] {
  return task.status === "succeeded" ? RISKS.flatMap(([name, holds]) => (holds(task) ? name : [])) : [];
}

/** What needs a person, the most urgent first, and then what succeeded, the riskiest first. */
export function reviewOrder(status: Status, { tasks, earlier }: Report): string[] {
  const weightOf = (task: Task) => RISKS.reduce((weight, [, holds]) => 2 * weight + Number(holds(task)), 0);
  const succeeded = tasks
    .filter((task) => task.status === "succeeded")
    .map((task) => ({ task, weight: weightOf(task) }))
    .sort((a, b) => b.weight - a.weight || linesOf(b.task) - linesOf(a.task));
  // A warning on work that has landed is a risk, and takes its turn among those.
  const needs = needsOf([...tasks, ...earlier], status).filter(
    ({ kind, task }) => kind !== "warning" || task?.status !== "succeeded",
  );
  return [...new Set([...needs, ...succeeded].flatMap(({ task }) => task?.id ?? []))];
}
