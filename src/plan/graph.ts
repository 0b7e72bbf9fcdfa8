// Walks a graph of dependencies. Nothing here recurses, since a chain may be thousands of tasks long.

import { type PlanTask, refusalAt } from "./model.ts";

/** Puts each node after those that it needs, and otherwise keeps their order. Throws what `refuse` makes of a cycle. */
export function dependenciesFirst<Node extends object>(
  nodes: Node[],
  needs: (node: Node) => Node[],
  refuse: (cycle: Node[]) => Error,
): Node[] {
  const sorted = new Set<Node>();
  const entered = new Set<Node>();
  const path: { node: Node | null; rest: Iterator<Node> }[] = [{ node: null, rest: nodes.values() }];
  for (let top = path.at(-1); top; top = path.at(-1)) {
    const step = top.rest.next();
    const next: Node = step.value;
    if (step.done) {
      path.pop();
      if (top.node) sorted.add(top.node);
    } else if (!entered.has(next)) {
      entered.add(next);
      path.push({ node: next, rest: needs(next).values() });
    } else if (!sorted.has(next)) {
      const trail = path.flatMap(({ node }) => (node ? [node] : []));
      throw refuse([...trail.slice(trail.indexOf(next)), next]);
    }
  }
  return [...sorted];
}

/** Puts each task after those that it waits for. Refuses a cycle. */
export function sortTasks(tasks: PlanTask[], file: string): PlanTask[] {
  const isTask = (node: PlanTask | PlanTask[]): node is PlanTask => !Array.isArray(node);
  return dependenciesFirst<PlanTask | PlanTask[]>(
    tasks,
    (node) => (isTask(node) ? node.after : node),
    (cycle) => {
      const lines = [...new Set(cycle.filter(isTask).map(({ entry }) => entry.line))];
      const circle = `(lines ${lines.slice(0, 10).join(", ")})`;
      const advice = "Move a task below those that it depends on, or remove one dependency.";
      return refusalAt(file, lines[0] ?? 1, `is in a cycle of tasks that wait for each other ${circle}. ${advice}`);
    },
  ).filter(isTask);
}

/** The tasks that are not done, and that wait for nothing which is not. A done task still passes on what it waited for. */
export function* readyTasks(tasks: PlanTask[], isDone: (task: PlanTask) => boolean): Generator<PlanTask> {
  const unsettled = new Set<PlanTask>();
  const known = new Map<PlanTask[], boolean>();
  const holdsBack = (group: PlanTask[]) => {
    if (!known.has(group))
      known.set(
        group,
        group.some((task) => unsettled.has(task)),
      );
    return known.get(group);
  };
  for (const task of tasks) {
    const waits = unsettled.size > 0 && task.after.some(holdsBack);
    if (!waits && isDone(task)) continue;
    unsettled.add(task);
    if (!waits) yield task;
  }
}

/** What `pick` makes of the tasks just before `task`. Where it makes nothing of one, those before that one stand in. */
export function nearestBefore<Found>(task: PlanTask, pick: (task: PlanTask) => Found | undefined): Found[] {
  const found: Found[] = [];
  const groups = new Set(task.after);
  const seen = new Set<PlanTask>();
  for (const group of groups) {
    for (const earlier of group) {
      if (seen.has(earlier)) continue;
      seen.add(earlier);
      const picked = pick(earlier);
      if (picked !== undefined) found.push(picked);
      else for (const further of earlier.after) groups.add(further);
    }
  }
  return found;
}
