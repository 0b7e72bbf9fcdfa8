// Decides which checkboxes of a Markdown plan are not work: criteria, optional items, and what is out of scope.

import type { Checkbox, Checklist, Section } from "./checklist.ts";
import { ancestorsOf, groupBy } from "./model.ts";
import { isStep, nameOf } from "./names.ts";
import { bare, isLabel, namesCriteria, namesExclusions, namesTaskList, subjectOf } from "./wording.ts";

export const OPTIONAL = "it is optional; remove its * to have it run";
export const CRITERION = "it is an acceptance criterion, not a task";
const EXCLUDED = "it is out of scope";

/**
 * The shape of the plan shows most criteria, in any language. Words settle the rest. The shape is used only `bySection`:
 * then the section is run with those checkboxes in it, so a wrong guess makes a larger task, and drops nothing.
 */
export function reasonsToPassOver({ boxes, sections }: Checklist, bySection: boolean): Map<Checkbox, string> {
  const byShape = new Set(bySection ? [...underRepeatedLabel(sections), ...listedApart(sections)] : []);
  const ofSection = new Map<Section | null, string | undefined>();
  for (const section of sections) {
    const isTask = section.name?.kind === "task" && !listsCriteria(section.text);
    ofSection.set(section, isTask ? undefined : (reasonIn(section.text) ?? ofSection.get(section.parent)));
  }

  const reasons = new Map<Checkbox, string>();
  for (const box of boxes) {
    const reason =
      (box.optional ? OPTIONAL : undefined) ??
      ofSection.get(box.section) ??
      box.labels.map(reasonIn).find(Boolean) ??
      (box.parent ? reasons.get(box.parent) : undefined) ??
      (box.partOf || byShape.has(box) ? CRITERION : undefined);
    if (reason) reasons.set(box, reason);
  }
  return reasons;
}

function reasonIn(text: string): string | undefined {
  return listsCriteria(text) ? CRITERION : namesExclusions(text) ? EXCLUDED : undefined;
}

/** "Task 2: Verify acceptance criteria" is work, and "Phase 2 acceptance criteria" is not. */
function listsCriteria(text: string): boolean {
  return namesCriteria(text) && !(nameOf(text) && /[:–—-] |：/.test(bare(text)));
}

/** Sections that each describe their work in prose, and then have all their checkboxes under one and the same label. */
function underRepeatedLabel(sections: Section[]): Checkbox[] {
  const labelOf = (section: Section) => {
    const labels = new Set(
      section.boxes.map((box) => (box.section === section ? box.labels.at(-1) : box.section.text)),
    );
    const [label] = labels;
    const isSubheading = section.boxes[0]?.section !== section;
    if (!label || labels.size > 1 || !(isSubheading || isLabel(label)) || namesTaskList(label)) return undefined;
    const prose = section.content().split(label)[0] ?? "";
    return /\p{L}/u.test(prose) ? subjectOf(label) : undefined;
  };
  const named = sections.filter(({ name, boxes }) => name && !boxes.some(({ text }) => isStep(text)));
  return [...groupBy(named, labelOf)].flatMap(([label, alike]) =>
    label && alike.length > 1 ? alike.flatMap(({ boxes }) => boxes) : [],
  );
}

/** Phases that are described at length in one place, and have a few checkboxes each in another. */
function listedApart(sections: Section[]): Checkbox[] {
  const isListedAsWork = ({ text, section }: Checkbox) =>
    isStep(text) || [section, ...ancestorsOf(section)].some((outer) => outer.level > 1 && namesTaskList(outer.text));
  const described = sections.filter(({ boxesElsewhere }) => boxesElsewhere.length > 0);
  const boxes = described.flatMap(({ boxesElsewhere }) => boxesElsewhere);
  const prose = described.reduce((sum, { start, end }) => sum + end - start, 0);
  const listed = boxes.reduce((sum, { item }) => sum + item.end - item.start, 0);
  return described.length > 1 && prose > 2 * listed && !boxes.some(isListedAsWork) ? boxes : [];
}
