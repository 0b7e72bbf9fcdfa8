// Decides which sections and checkboxes of a Markdown plan are its tasks.

import { oneLine } from "../text/text.ts";
import type { Checkbox, Checklist, Section } from "./checklist.ts";
import { CRITERION, OPTIONAL, reasonsToPassOver } from "./criteria.ts";
import { ancestorsOf, groupBy, refusalAt, type Unit } from "./model.ts";
import { nameOf } from "./names.ts";
import { chapters, lengthOf, mainSeries, numberedUnderTasks, outermost, withoutRepeats } from "./prose.ts";
import { isLabel, namesTaskList, saysDone } from "./wording.ts";

export interface UnitOptions {
  /** Overrules the guess. */
  unit?: Unit;
  /** A plain command cannot work through a section, so it gets one item at a time. */
  plain?: boolean;
}

export interface Units {
  sections: Section[];
  items: Checkbox[];
  /** By subject: the criteria that belong to no one task, but to all those of a phase. */
  criteria: Map<string | undefined, Checkbox[]>;
  passedOver: { entry: Checkbox | Section; reason: string }[];
}

type IsWork = (box: Checkbox) => boolean;

const NO_BOX = "it has no checkbox";
export const SAYS_DONE = 'it says that it is done; to have it run, put "- [ ] Done" under its heading';
const OUTSIDE = "it is outside the sections that are the tasks; give --unit item to run the checkboxes instead";
const BOX_IN_TABLE = /\| *(?:- )?\[[ xX]\]/;

export function chooseUnits(checklist: Checklist, file: string, { unit, plain }: UnitOptions): Units {
  const { boxes, source } = checklist;
  const bySection = unit === "section" || (!unit && !plain);
  const reasons: Map<Checkbox | Section, string> =
    unit === "item"
      ? new Map(boxes.flatMap((box) => (box.optional ? [[box, OPTIONAL]] : [])))
      : reasonsToPassOver(checklist, bySection);
  const isWork = (box: Checkbox) => !reasons.has(box);

  const withBoxes = bySection ? sectionsWithBoxes(checklist, unit, isWork) : [];
  const boxless = boxlessParts(checklist, withBoxes, isWork);
  const inProse = unit === "item" ? [] : sectionsInProse(checklist, unit, withBoxes, boxless, isWork);
  if (inProse.length > 0 && withBoxes.length === 0 && !boxes.some((box) => isWork(box) && isListed(box))) {
    if (!unit) refuseDoubtfulProse(source, file, inProse, boxes.filter(isWork));
    for (const box of boxes.filter(isWork)) reasons.set(box, OUTSIDE);
  }
  for (const section of inProse) {
    const { marks, text, intro } = section;
    if (marks.length === 0 && saysDone(text, source.slice(intro.start, intro.end))) reasons.set(section, SAYS_DONE);
  }

  // Criteria that are listed apart go with the section that describes their work.
  const claimed = new Set(inProse.flatMap(({ boxesElsewhere }) => boxesElsewhere));
  const sections = [...withBoxes.filter(({ boxes }) => !boxes.every((box) => claimed.has(box))), ...inProse];
  // A file that has only criteria, such as a ticket, describes one piece of work.
  if (sections.length === 0 && !boxes.some(isWork) && [...reasons.values()].includes(CRITERION))
    sections.push(checklist.sections[0]);

  const covered = new Set([...sections.flatMap((section) => section.boxes), ...claimed]);
  const loose = boxes.filter((box) => !covered.has(box) || box.optional);
  for (const section of boxlessLeftOver(boxless, sections)) reasons.set(section, NO_BOX);
  const criteria = loose.filter((box) => reasons.get(box) === CRITERION && box.subject && !box.parent);
  return {
    sections: sections.filter((section) => !reasons.has(section)),
    items: loose.filter(isWork),
    criteria: groupBy(criteria, ({ subject }) => subject),
    passedOver: [...loose, ...checklist.sections].flatMap((entry) => {
      const reason = reasons.get(entry);
      return reason ? { entry, reason } : [];
    }),
  };
}

function sectionsWithBoxes({ sections, boxes }: Checklist, unit: Unit | undefined, isWork: IsWork): Section[] {
  const withBoxes = sections.filter((section) => section.boxes.some(({ optional }) => !optional));
  const worked = new Set(boxes.filter(isWork).map(({ subject }) => subject));
  // A phase may have more criteria under a second heading of its name.
  const judged = new Set(
    withoutRepeats(withBoxes.filter(({ name, subject, boxes }) => name && !boxes.some(isWork) && !worked.has(subject))),
  );
  const named = withBoxes.filter((section) => {
    const { name, boxes } = section;
    return name && boxes.some(isWork) ? name.kind === "task" || unit === "section" : judged.has(section);
  });
  const candidates = new Set(named.length === 0 && unit === "section" ? withBoxes : named);
  // A section that only groups other candidates is not a task itself, and one that is a task takes in its subsections.
  const nearest = (box: Checkbox) => [box.section, ...ancestorsOf(box.section)].find((outer) => candidates.has(outer));
  const owners = new Set(boxes.filter(isWork).map(nearest));
  const groups = new Set(
    [...candidates].flatMap((inner) =>
      ancestorsOf(inner).filter(({ subject }) => !subject || subject !== inner.subject),
    ),
  );
  return outermost(
    [...candidates].filter((section) => owners.has(section) || (named.length > 0 && !groups.has(section))),
  );
}

/** The tasks and phases that no checkbox stands for, here or under another heading of their name. */
function boxlessParts({ sections }: Checklist, chosen: Section[], isWork: IsWork): Section[] {
  const tasks = new Set([
    ...chosen,
    ...sections.filter(({ name, boxes }) => name?.kind === "task" && boxes.length > 0),
  ]);
  return sections.filter(
    (section) =>
      section.name &&
      section.boxes.length === 0 &&
      !section.boxesElsewhere.some(isWork) &&
      !ancestorsOf(section).some((outer) => tasks.has(outer)),
  );
}

function sectionsInProse(
  checklist: Checklist,
  unit: Unit | undefined,
  withBoxes: Section[],
  boxless: Section[],
  isWork: IsWork,
): Section[] {
  const { sections, boxes } = checklist;
  // Where some sections of a series are tasks, so are the others.
  const tasks = [...withBoxes, ...sections.filter(({ name, boxes }) => name?.kind === "task" && boxes.length > 0)];
  const words = new Set(tasks.map(({ name }) => name?.word));
  const isOverview = overviewTest(withBoxes);
  if (tasks.length > 0)
    return outermost(
      withoutRepeats(boxless.filter((section) => words.has(section.name?.word) && !isOverview(section))),
    );
  if (boxes.some((box) => isWork(box) && isListed(box))) return [];

  const isKnown = ({ name, boxesElsewhere }: Section) => name?.kind !== "unknown" || boxesElsewhere.length > 0;
  if (boxes.length > 0) {
    // Phases that say less than the checkboxes only put those in order.
    const main = mainSeries(boxless.filter(isKnown));
    return lengthOf(main) > lengthOf(boxes.filter(isWork).map(({ item }) => item)) || main.length === 1 ? main : [];
  }
  const guesses = [mainSeries(boxless), numberedUnderTasks(checklist), unit === "section" ? chapters(checklist) : []];
  return guesses.find((guess) => guess.length > 0) ?? [];
}

/** Picks a section that says less about its subject than the one which has its checkboxes. */
function overviewTest(withBoxes: Section[]): (section: Section) => boolean {
  const prose = ({ start, end, boxes }: Section) =>
    boxes.reduce((rest, { item, parent }) => rest - (parent ? 0 : item.end - item.start), end - start);
  const lengths = new Map(withBoxes.map((section) => [section.subject, prose(section)]));
  return (section) => prose(section) < (lengths.get(section.subject) ?? 0);
}

/** Whether a checkbox stands where a plan lists its work. */
function isListed({ text, section, subject, labels }: Checkbox): boolean {
  const isUnderTasks = [section.text, ...labels.filter(isLabel)].some(namesTaskList);
  return Boolean(subject) || section.level <= 1 || isUnderTasks || nameOf(text) !== undefined;
}

function boxlessLeftOver(boxless: Section[], tasks: Section[]): Section[] {
  const related = new Set(tasks.flatMap((task) => [task, ...ancestorsOf(task)]));
  const chosen = new Set(tasks);
  const subjects = new Set(tasks.map(({ subject }) => subject));
  return boxless.filter(
    (section) =>
      section.name?.kind !== "unknown" &&
      !related.has(section) &&
      !subjects.has(section.subject) &&
      !saysDone(section.text, "") &&
      !ancestorsOf(section).some((outer) => chosen.has(outer)),
  );
}

/** To run the wrong part of a plan, and then call it done, would be a false success. */
function refuseDoubtfulProse(source: string, file: string, inProse: Section[], work: Checkbox[]): void {
  const inTable = inProse.find(({ start, end }) => BOX_IN_TABLE.test(source.slice(start, end)));
  const refusal = ({ line, text }: Section, problem: string) =>
    refusalAt(file, line, `"${oneLine(text, 60)}" ${problem} To make each such section one task, give --unit section.`);
  if (inTable)
    throw refusal(
      inTable,
      'has its checkboxes in a table, where they cannot be ticked. Write each row as "- [ ] text".',
    );
  const [only, second] = inProse;
  if (only && !second && work[0])
    throw refusal(only, `reads as work, and so does line ${work[0].line}. To run the checkboxes, give --unit item.`);
}
