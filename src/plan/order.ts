// Works out which tasks of a Markdown plan wait for which.

import type { Checkbox, Section } from "./checklist.ts";
import { ancestorsOf, groupBy, type PlanTask } from "./model.ts";
import { isStep, nameOf } from "./names.ts";
import { bare, isLabel, isParallel, SECTION_NUMBER } from "./wording.ts";

export interface Placed {
  task: PlanTask;
  entry: Checkbox | Section;
}

/**
 * Fills in each task's `after`. Phases and numbered sections follow each other. Within one, tasks run side by side,
 * unless they are numbered, or the plan marks those that may with `[P]`. An item waits for those nested in it.
 */
export function orderTasks(placed: Placed[]): void {
  const usesMarks = placed.some(({ entry }) => isParallel(entry.text));
  const byEntry = new Map(placed.map((one) => [one.entry, one]));
  const children = groupBy(placed, ({ entry }) => {
    const parent = "item" in entry ? ancestorsOf(entry).find((outer) => byEntry.has(outer)) : undefined;
    return parent && byEntry.get(parent);
  });

  const goesAlone = ({ entry }: Placed) => {
    if (isParallel(entry.text)) return false;
    if (!("item" in entry)) return usesMarks || isNumbered(entry);
    return (usesMarks && !entry.parent) || isStep(entry.text) || entry.section.name?.kind === "task";
  };
  /** Orders siblings that start once `before` is done. Returns the last of them, which wait for all the others. */
  const chain = (siblings: Placed[], before: PlanTask[]): PlanTask[] => {
    const marked = siblings.some(({ entry }) => isParallel(entry.text));
    const alone = (one: Placed) => goesAlone(one) || (marked && !isParallel(one.entry.text));
    return runsOf(siblings, (a, b) => !alone(a) && !alone(b)).reduce((earlier, wave) => {
      for (const one of wave) one.task.after.push(chain(children.get(one) ?? [], earlier));
      return wave.map(({ task }) => task);
    }, before);
  };
  const phases = new Map(placed.map((one) => [one, phaseOf(one.entry)]));
  runsOf(children.get(undefined) ?? [], (a, b) => phases.get(a) === phases.get(b)).reduce<PlanTask[]>(
    (before, phase) => chain(phase, before),
    [],
  );
}

/** Whether its place in the file is its place in the order of work. */
function isNumbered({ name, text }: Section): boolean {
  return name !== undefined || SECTION_NUMBER.test(bare(text));
}

/** A numbered heading, or a label such as "**Phase 2**". */
function phaseOf(entry: Checkbox | Section): Section | string | undefined {
  const label = "item" in entry && entry.labels.find((text) => isLabel(text) && nameOf(text)?.kind === "phase");
  if (label) return `${entry.section.line} ${label}`;
  const around = "item" in entry ? [entry.section, ...ancestorsOf(entry.section)] : ancestorsOf(entry);
  return around.find(isNumbered);
}

/** Splits a list wherever two neighbours do not belong together. */
function runsOf<T>(list: T[], together: (a: T, b: T) => boolean): T[][] {
  const runs: T[][] = [];
  for (const [at, one] of list.entries()) {
    if (at > 0 && together(list[at - 1] as T, one)) runs.at(-1)?.push(one);
    else runs.push([one]);
  }
  return runs;
}
