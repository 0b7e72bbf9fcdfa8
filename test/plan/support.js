import { nearestBefore, readyTasks } from "../../src/plan/graph.ts";
import { isDone } from "../../src/plan/model.ts";
import { itemOf, readPlan } from "../../src/plan/plan.ts";

/** The open tasks of a plan, with the titles of those that each waits for. */
export async function read(text, options, file = "PLAN.md") {
  const { tasks, skipped } = await readPlan(text, file, options);
  const isOpen = ({ entry }) => !isDone(text, entry);
  const open = tasks.filter(isOpen);
  const before = (task) => nearestBefore(task, (earlier) => (isOpen(earlier) ? earlier.title : undefined));
  return {
    titles: open.map(({ title }) => title),
    after: Object.fromEntries(open.map((task) => [task.title, before(task)])),
    ready: [...readyTasks(tasks, (task) => !isOpen(task))].map(({ title }) => title),
    prompts: open.map((task) => task.prompt(text, file)),
    settings: Object.fromEntries(open.map(({ title, settings }) => [title, settings])),
    items: () => Promise.all(open.map(({ entry }) => itemOf(text, file, entry))),
    skipped: skipped.map(({ line, reason }) => `${line}: ${reason}`),
  };
}

export const lines = (...texts) => `${texts.join("\n")}\n`;
