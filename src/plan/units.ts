// Decides which sections and checkboxes of a Markdown plan are its tasks.

import { oneLine } from "../text/text.ts";
import { ancestorsOf, type Checkbox, type Checklist, linesOf, type Section } from "./checklist.ts";
import { type Entry, isDone, refusalAt, type Unit } from "./model.ts";
import { isPhase, namesCriteria, namesExclusions, namesTaskList, saysDone, taskNumber } from "./wording.ts";

export interface UnitOptions {
  /** Overrules the guess. */
  unit?: Unit;
  /** A plain command cannot work through a section, so it gets one item at a time. */
  plain?: boolean;
}

export interface Units {
  sections: Section[];
  items: Checkbox[];
  passedOver: { entry: Entry; reason: string }[];
}

const OPTIONAL = "it is optional; remove its * to have it run";
const CRITERION = "it is an acceptance criterion, not a task";
const EXCLUDED = "it is out of scope";
const NO_BOX = "it has no checkbox";

export function chooseUnits(checklist: Checklist, file: string, { unit, plain }: UnitOptions): Units {
  const reasons = reasonsToPassOver(checklist, unit);
  const isWork = (box: Checkbox) => !reasons.has(box);
  const headings = checklist.sections.slice(1);
  const empty = headings.filter(isWorkWithoutBoxes(headings));
  if (unit !== "item") refuseWorkInProse(checklist, file, empty, checklist.boxes.filter(isWork));

  const bySection = unit === "section" || (!unit && !plain);
  const sections = bySection ? chooseSections(checklist, unit, isWork) : [];
  // A file that has only criteria, such as a ticket, describes one piece of work.
  if (sections.length === 0 && !checklist.boxes.some(isWork) && [...reasons.values()].includes(CRITERION))
    sections.push(checklist.sections[0]);

  const covered = new Set(sections.flatMap((section) => section.boxes));
  const loose = checklist.boxes.filter((box) => !covered.has(box) || box.optional);
  return {
    sections,
    items: loose.filter(isWork),
    passedOver: [
      ...loose.flatMap((entry) => (isWork(entry) ? [] : { entry, reason: reasons.get(entry) ?? "" })),
      ...empty.map((entry) => ({ entry, reason: NO_BOX })),
    ],
  };
}

function chooseSections({ sections }: Checklist, unit: Unit | undefined, isWork: (box: Checkbox) => boolean) {
  const withBoxes = sections.filter(({ marks }) => marks.length > 0);
  const named = withBoxes.filter(
    ({ text, boxes }) => taskNumber(text) || (isPhase(text) && (unit === "section" || !boxes.some(isWork))),
  );
  const candidates = new Set(named.length === 0 && unit === "section" ? withBoxes : named);
  // A section that only groups other candidates is not a task itself, and one that is a task takes in its subsections.
  const nearest = (box: Checkbox) => [box.section, ...ancestorsOf(box.section)].find((outer) => candidates.has(outer));
  const owners = new Set(sections[0].boxes.filter(isWork).map(nearest));
  const groups = new Set([...candidates].flatMap(ancestorsOf));
  const chosen = new Set(
    [...candidates].filter((section) => owners.has(section) || (named.length > 0 && !groups.has(section))),
  );
  return [...chosen].filter((section) => !ancestorsOf(section).some((outer) => chosen.has(outer)));
}

function reasonsToPassOver(checklist: Checklist, unit: Unit | undefined): Map<Checkbox, string> {
  const { source, boxes, sections } = checklist;
  const reasonFor = (text: string) => (namesCriteria(text) ? CRITERION : namesExclusions(text) ? EXCLUDED : undefined);
  const ofSection = new Map<Section | null, string | undefined>();
  for (const section of sections)
    ofSection.set(
      section,
      taskNumber(section.text) ? undefined : (reasonFor(section.text) ?? ofSection.get(section.parent)),
    );
  const labels = labelsOf(checklist);

  const reasons = new Map<Checkbox, string>();
  for (const box of boxes) {
    const outer = ancestorsOf(box.item);
    const bullets = outer.flatMap((item) => (item.lead ? source.slice(item.lead.start, item.lead.end) : []));
    const around = [labels.get(box) ?? "", ...bullets].filter((text) => text && !text.startsWith("["));
    const guessed = unit === "item" ? undefined : (ofSection.get(box.section) ?? around.map(reasonFor).find(Boolean));
    const reason = box.optional ? OPTIONAL : (guessed ?? (box.parent && reasons.get(box.parent)));
    if (reason) reasons.set(box, reason);
  }
  return reasons;
}

/** For each checkbox, the line of prose just above its list, such as "**Done when:**". */
function labelsOf({ source, markdown, boxOf }: Checklist): Map<Checkbox, string> {
  const labels = new Map<Checkbox, string>();
  let label = "";
  for (const block of markdown.blocks) {
    const { kind, item } = block;
    const box = item && boxOf.get(item);
    if (box) labels.set(box, label);
    else if (!item && kind !== "comment") label = kind === "text" ? (linesOf(block, source).at(-1) ?? "") : "";
  }
  return labels;
}

/** Picks the headings that name a task or a phase which has no checkbox, here or under another heading of its name. */
function isWorkWithoutBoxes(headings: Section[]): (section: Section) => boolean {
  const nameOf = ({ text }: Section) =>
    taskNumber(text) ?? (isPhase(text) ? /\p{L}+ ?\w+/u.exec(text)?.[0] : undefined);
  const covered = new Set(headings.filter(({ boxes }) => boxes.length > 0).map(nameOf));
  const isInTask = (section: Section) =>
    ancestorsOf(section).some(({ text, boxes }) => boxes.length > 0 && taskNumber(text));
  return (section) => {
    const name = nameOf(section);
    return name !== undefined && !covered.has(name) && !saysDone(section.text) && !isInTask(section);
  };
}

/** Work that has no checkbox cannot be ticked. To run the rest and call the plan done would be a false success. */
function refuseWorkInProse({ source, sections, boxes }: Checklist, file: string, empty: Section[], work: Checkbox[]) {
  const [first] = empty;
  if (!first || boxes.every((box) => isDone(source, box))) return;
  const named = sections.filter(({ text, boxes }) => boxes.length > 0 && (taskNumber(text) || isPhase(text)));
  const isListed = ({ text, section }: Checkbox) => section.level <= 1 || namesTaskList(section.text) || isPhase(text);
  const culprit =
    named.length === 0
      ? !work.some(isListed) && first
      : named.some(({ text }) => taskNumber(text)) && empty.find(({ text }) => taskNumber(text));
  if (!culprit) return;
  throw refusalAt(
    file,
    culprit.line,
    `"${oneLine(culprit.text, 60)}" reads as work, but has no checkbox to tick. Add a "- [ ] …" line under each such heading, and give --unit section to make each one task. To run only the checkboxes that are there, give --unit item.`,
  );
}
