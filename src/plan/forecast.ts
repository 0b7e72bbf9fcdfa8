// What the order of a plan's open tasks means for a night.

import { oneLine, plural, someOf } from "../text/text.ts";
import { groupBy, type PlanTask } from "./model.ts";

const MOST_STAGES_NAMED = 6;
/** Words with which an item says that it follows another. */
const FOLLOWS = /^(?:then|next|finally|afterwards)\b|\b(?:(?:the )?above|previous (?:step|item|task)|after that)\b/i;
const CREATES = /^(?:add|create|define|implement|introduce|write|build|set up)\b/i;
/** Something in backticks, or a file's name. */
const NAME = /`([^`\n]{2,80})`|(?<![\w/.-])([\w/-]{2,80}\.[a-z]{1,4})\b/g;

/**
 * The open tasks in stages: each is one stage after the latest open task that it waits for. So there are as many stages
 * as the longest chain has tasks. `tasks` holds done ones too, each after those that it waits for.
 */
export function stagesOf(tasks: PlanTask[], isOpen: (task: PlanTask) => boolean): PlanTask[][] {
  const depths = new Map<PlanTask | PlanTask[], number>();
  const deepest = (nodes: (PlanTask | PlanTask[])[]) => nodes.reduce((most, node) => Math.max(most, depthOf(node)), 0);
  const depthOf = (node: PlanTask | PlanTask[]): number => {
    const depth =
      depths.get(node) ?? (Array.isArray(node) ? deepest(node) : deepest(node.after) + Number(isOpen(node)));
    depths.set(node, depth);
    return depth;
  };
  for (const task of tasks) depthOf(task);
  return [...groupBy(tasks.filter(isOpen), depthOf)].sort(([a], [b]) => a - b).map(([, stage]) => stage);
}

/** @example "3 items to run: line 3, then 2 side by side (lines 7-8)" */
export function describeOrder(stages: PlanTask[][]): string {
  const total = plural(stages.flat().length, "item");
  if (stages.length <= 1) return `${total} to run${(stages[0]?.length ?? 0) > 1 ? ", in any order" : ""}`;
  if (stages.every(({ length }) => length === 1)) return `${total} to run, one after another`;
  const named = stages.slice(0, MOST_STAGES_NAMED).map((stage) => {
    const lines = stage.map(({ entry }) => entry.line).sort((a, b) => a - b);
    return lines.length === 1 ? `line ${lines[0]}` : `${lines.length} side by side (lines ${lines[0]}-${lines.at(-1)})`;
  });
  const rest = stages.length - named.length;
  return `${total} to run: ${[...named, ...(rest > 0 ? [plural(rest, "more stage")] : [])].join(", then ")}`;
}

/** The tasks that wait for one of `first`, directly or through others. */
export function dependantsOf(tasks: PlanTask[], first: PlanTask[]): PlanTask[] {
  const reached = new Set(first);
  const groups = new Map<PlanTask[], boolean>();
  const leadsBack = (group: PlanTask[]) => {
    if (!groups.has(group))
      groups.set(
        group,
        group.some((task) => reached.has(task)),
      );
    return groups.get(group);
  };
  for (const task of tasks) if (task.after.some(leadsBack)) reached.add(task);
  return [...reached].slice(first.length);
}

/** Warns of tasks that may run side by side, though one says that it follows another or uses what another creates. */
export function hiddenOrderWarning(stages: PlanTask[][]): string | null {
  const suspects = stages.flatMap((stage) => {
    const createdOn = new Map<string, number>();
    return stage.flatMap(({ entry: { line, text } }, at) => {
      const names = [...text.matchAll(NAME)].map(([, quoted, file]) => quoted ?? file ?? "");
      const used = names.find((name) => createdOn.has(name));
      if (CREATES.test(text) && names[0] && !createdOn.has(names[0])) createdOn.set(names[0], line);
      if (used) return `line ${line} uses ${oneLine(used, 40)}, which line ${createdOn.get(used)} creates`;
      const word = at > 0 && FOLLOWS.exec(text)?.[0];
      return word ? `line ${line} says "${word}"` : [];
    });
  });
  if (suspects.length === 0) return null;
  return `Some items can run side by side, but seem to depend on each other: ${someOf(suspects)}. Number them, or put them under "## Phase N" headings.`;
}
