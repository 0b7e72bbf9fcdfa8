// The checkboxes of a Markdown plan, and the sections that they are in. Nothing here depends on how the plan is run.

import { plainText } from "../text/text.ts";
import { COLOUR } from "./colours.ts";
import { settingOn, withoutProposals } from "./item-settings.ts";
import { endOfLine, linesOf } from "./lines.ts";
import type { Heading, ListItem, Markdown, Span } from "./markdown.ts";
import { ancestorsOf, type Entry, groupBy, occurrenceCounter, singleSpaced, type Tickable } from "./model.ts";
import { type Name, nameOf, namesOfHeadings } from "./names.ts";
import { isLabel, namesTaskList } from "./wording.ts";

export interface Checkbox extends Entry {
  /** Its own, and then those of its criteria. */
  marks: [Span, ...Span[]];
  item: ListItem;
  /** Where its text begins, after the brackets. */
  textStart: number;
  /** It, or an item around it, is written `[ ]*`. */
  optional: boolean;
  /** The nearest checkbox that it is nested in. */
  parent: Checkbox | null;
  /** The item whose criterion it is: within that item, it stands under a label. */
  partOf: Checkbox | null;
  /** The line of prose above its list, such as "**Done when:**", and the plain bullets that it is nested in. */
  labels: string[];
  section: Section;
  /** The subject of its label, or of the nearest heading that has one. */
  subject: string | undefined;
  /** Where the next checkbox or heading begins. */
  next: number;
}

/** A heading and all that is under it. The whole file is a section too, of level 0. */
export interface Section extends Entry, Span {
  level: number;
  parent: Section | null;
  name: Name | undefined;
  /** The same for all headings about one part of the work, such as "Phase 1: Export" and "Phase 1 criteria". */
  subject: string | undefined;
  /** Those of its subsections too. */
  boxes: Checkbox[];
  /** If it has none: the checkboxes that are listed for its subject in another place. */
  boxesElsewhere: Checkbox[];
  /** The text between its heading and its first checkbox or subsection. */
  intro: Span;
}

export interface Checklist extends Tickable {
  /** The text that was parsed. The file's ticks may have changed since. */
  source: string;
  markdown: Markdown;
  /** In the order of the file. */
  boxes: Checkbox[];
  boxOf: Map<ListItem, Checkbox>;
  sections: [Section, ...Section[]];
}

/** `[~]`, `[-]` and `[/]` are how people mark work that is begun, so they are unfinished like `[ ]`. */
export const MARKS = " xX~/-";
export const BOX = new RegExp(`^(\\[${COLOUR}*)[${MARKS}]${COLOUR}*\\](\\\\?\\*)?${COLOUR}*(?=\\s|$)`);
const DONE_LINE = new RegExp(`^(\\s*[-*+] \\[)[${MARKS}]\\] Done(?=[ \\t]*(?:[\\r\\n]|$))`);

export function checklistOf(source: string, markdown: Markdown): Checklist {
  const sections = sectionsOf(source, markdown.headings);
  const boxOf = boxesOf(source, markdown, sections);
  const boxes = [...boxOf.values()];
  // Stored tasks count an item after those that are nested in it.
  const count = occurrenceCounter();
  for (const box of boxes.toSorted((a, b) => a.item.end - b.item.end || b.item.start - a.item.start))
    box.occurrence = count(box.text);

  const bySubject = groupBy(boxes, ({ subject }) => subject);
  for (const section of sections.slice(1).filter(({ boxes }) => boxes.length === 0)) {
    section.doneLine ??= { start: section.settingsAt, end: section.settingsAt };
    section.boxesElsewhere = (section.subject && bySubject.get(section.subject)) || [];
    if (section.marks.length > 0) continue;
    section.marks = section.boxesElsewhere.flatMap(({ optional, marks }) => (optional ? [] : marks[0]));
  }

  const sectionAt = sectionFinder(sections);
  for (const block of markdown.blocks.filter(({ kind }) => kind === "text")) {
    const owner = boxAround(block.item, boxOf) ?? sectionAt(block.start);
    for (const line of linesOf(block, source)) {
      const setting = settingOn(source, line);
      if (setting) owner.settings.push(setting);
    }
  }
  return { source, markdown, boxes, boxOf, sections, entries: [...boxes, ...sections], ticked: "x", unticked: " " };
}

function boxesOf(source: string, markdown: Markdown, sections: Checklist["sections"]): Checklist["boxOf"] {
  const leadOf = ({ lead }: ListItem) => (lead ? source.slice(lead.start, lead.end) : "");
  const items = markdown.items.filter((item) => BOX.test(leadOf(item)));
  const labels = labelsOf(source, markdown);
  const sectionAt = sectionFinder(sections);
  const boxOf: Checklist["boxOf"] = new Map();
  for (const [at, item] of items.entries()) {
    const [brackets = "", opening = "", star] = BOX.exec(leadOf(item)) ?? [];
    const text = singleSpaced(withoutProposals(leadOf(item)).slice(brackets.length));
    if (!item.lead || !text) continue;
    const section = sectionAt(item.start);
    const isOnlyBox = section.boxes.length === 0 && (items[at + 1]?.start ?? Infinity) >= section.end;
    if (isOnlyBox && section.parent && takeDoneLine(source, section)) continue;

    const parent = boxAround(item.parent, boxOf) ?? null;
    const mark = { start: item.lead.start + opening.length, end: item.lead.start + opening.length + 1 };
    const around = [item, ...ancestorsOf(item)];
    const labelsOfItems = (inner: ListItem[]) =>
      inner
        .flatMap((one) => [one === item || boxOf.has(one) ? "" : leadOf(one), labels.get(one) ?? ""])
        .filter(Boolean);
    const [inner] = parent ? labelsOfItems(around.slice(0, around.indexOf(parent.item))) : [];
    const all = labelsOfItems(around);
    const box: Checkbox = {
      text,
      occurrence: 0,
      line: item.line,
      marks: [mark],
      content: () => [text, ...notesOf(item, boxOf).map((note) => source.slice(note.start, note.end))].join("\n"),
      settings: [],
      settingsAt: endOfLine(source, item.lead.end),
      item,
      textStart: item.lead.start + brackets.length,
      optional: Boolean(star || parent?.optional),
      parent,
      partOf: parent?.partOf ?? (inner && isLabel(inner) && !namesTaskList(inner) ? parent : null),
      labels: all,
      section,
      subject: [section, ...ancestorsOf(section)].find(({ subject }) => subject)?.subject ?? subjectOfLabel(all.at(-1)),
      next: section.intro.end,
    };
    const previous = section.boxes.at(-1);
    if (previous) [box.next, previous.next] = [previous.next, item.start];
    else section.intro.end = item.start;
    boxOf.set(item, box);
    if (!box.optional) box.partOf?.marks.push(mark);
    for (const outer of [section, ...ancestorsOf(section)]) {
      outer.boxes.push(box);
      if (!box.optional) outer.marks.push(mark);
    }
  }
  return boxOf;
}

/** A "Done" checkbox right under a heading is that section's tick, and not an item. */
function takeDoneLine(source: string, section: Section): boolean {
  const start = section.settingsAt;
  const [line, opening = ""] = DONE_LINE.exec(source.slice(start, section.intro.end)) ?? [];
  if (!line) return false;
  section.doneLine = { start, end: start + line.length };
  section.marks = [{ start: start + opening.length, end: start + opening.length + 1 }];
  section.settingsAt = section.doneLine.end;
  return true;
}

/** For each item, the last line of prose before it that is as deep in the lists as its own list is. */
function labelsOf(source: string, { blocks }: Markdown): Map<ListItem, string> {
  const labels = new Map<ListItem, string>();
  const lastLineIn = new Map<ListItem | null, string>();
  for (const block of blocks.filter(({ kind }) => kind !== "comment")) {
    const { item, kind } = block;
    if (item && !labels.has(item)) labels.set(item, lastLineIn.get(item.parent) ?? "");
    const last = linesOf(block, source).at(-1);
    // An item's first line is its text, and no label.
    lastLineIn.set(item, kind === "text" && last && last.number !== item?.line ? last.text : "");
  }
  return labels;
}

function sectionsOf(source: string, headings: Heading[]): Checklist["sections"] {
  const count = occurrenceCounter();
  const open = ({ start, end, line, level, text }: Heading, parent: Section | null, name?: Name): Section => {
    const section: Section = {
      kind: "section",
      text: singleSpaced(text),
      occurrence: count(singleSpaced(text)),
      line,
      marks: [],
      content: () => {
        const own = source.slice(section.doneLine?.end ?? end, section.end);
        return [own, ...section.boxesElsewhere.map((box) => box.content())].join("\n");
      },
      settings: [],
      settingsAt: endOfLine(source, end),
      start,
      end: source.length,
      level,
      parent,
      name,
      subject: name && subjectOf(name, parent),
      boxes: [],
      boxesElsewhere: [],
      intro: { start: end, end: source.length },
    };
    return section;
  };
  const names = namesOfHeadings(headings.map(({ text, level }) => ({ text: plainText(text), level })));
  let last = open({ start: 0, end: 0, line: 1, level: 0, text: "" }, null);
  const sections: Checklist["sections"] = [last];
  for (const [at, heading] of headings.entries()) {
    last.intro.end = heading.start;
    for (; last.parent && last.level >= heading.level; last = last.parent) last.end = heading.start;
    last = open(heading, last, names[at]);
    sections.push(last);
  }
  return sections;
}

/** Each phase may have a "Step 1" of its own. */
function subjectOf({ word, number }: Name, parent: Section | null): string {
  const own = `${word} ${number}`;
  const outer = parent && [parent, ...ancestorsOf(parent)].find(({ subject, level }) => subject && level > 1)?.subject;
  if (!outer || number.includes(".")) return own;
  return outer === own ? own : `${outer}, ${own}`;
}

function subjectOfLabel(label = ""): string | undefined {
  const name = nameOf(label);
  return name && name.kind !== "unknown" ? subjectOf(name, null) : undefined;
}

/** Returns a function that gives the innermost section at each offset. The offsets must not decrease. */
function sectionFinder(sections: Checklist["sections"]): (offset: number) => Section {
  let current = 0;
  return (offset) => {
    while ((sections[current + 1]?.start ?? Infinity) <= offset) current++;
    return sections[current] as Section;
  };
}

function boxAround(item: ListItem | null, boxOf: Checklist["boxOf"]): Checkbox | undefined {
  return item ? [item, ...ancestorsOf(item)].flatMap((outer) => boxOf.get(outer) ?? [])[0] : undefined;
}

/** What an item holds besides its first paragraph and its nested checkboxes. */
export function notesOf(item: ListItem, boxOf: Checklist["boxOf"]): ListItem["blocks"] {
  return item.blocks.slice(1).filter((block) => !("blocks" in block && boxOf.has(block)));
}
