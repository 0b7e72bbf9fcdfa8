// The checkboxes of a Markdown plan, and the sections that they are in.

import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import pLimit from "p-limit";
import type { Block, Heading, ListItem, Markdown, Span } from "./markdown.ts";
import { type Entry, occurrenceCounter, singleSpaced, type Tickable } from "./model.ts";

export interface Checkbox extends Entry {
  item: ListItem;
  /** Where its text begins, after the brackets. */
  textStart: number;
  /** It, or an item around it, is written `[ ]*`. */
  optional: boolean;
  /** The nearest checkbox that it is nested in. */
  parent: Checkbox | null;
  section: Section;
  /** Where the next checkbox or heading begins. */
  next: number;
}

/** A heading and all that is under it. The whole file is a section too, of level 0. */
export interface Section extends Entry, Span {
  level: number;
  parent: Section | null;
  /** Those of its subsections too. */
  boxes: Checkbox[];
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
const MARKS = " xX~/-";
export const BOX = /^\[[ xX~/-]\](\\?\*)?(?=\s|$)/;

/** The plan on disk, on the target and in a worktree may all differ. */
const CACHED = 3;
const cache: Checklist[] = [];
const oneAtATime = pLimit(1);

/** A text that differs from a recent one only in its ticks is not parsed again. */
export function readChecklist(source: string): Promise<Checklist> {
  return oneAtATime(async () => {
    const at = cache.findIndex((checklist) => differsOnlyInMarks(checklist, source));
    const checklist = (at >= 0 && cache.splice(at, 1)[0]) || checklistOf(source, await parseOnThread(source));
    cache.unshift(checklist);
    cache.splice(CACHED);
    return checklist;
  });
}

/** A long plan takes seconds to parse, and the watchdog on this thread must never be kept waiting. */
async function parseOnThread(source: string): Promise<Markdown> {
  const script = createRequire(import.meta.url).resolve("#markdown-worker");
  const [markdown] = await once(new Worker(script, { workerData: source, execArgv: [] }), "message");
  return markdown;
}

function differsOnlyInMarks({ source: old, boxes }: Checklist, source: string): boolean {
  if (old.length !== source.length) return false;
  let from = 0;
  for (const { item } of boxes) {
    const at = (item.lead?.start ?? 0) + 1;
    if (old[at] === source[at]) continue;
    if (!MARKS.includes(source.charAt(at)) || old.slice(from, at) !== source.slice(from, at)) return false;
    from = at + 1;
  }
  return old.slice(from) === source.slice(from);
}

function checklistOf(source: string, markdown: Markdown): Checklist {
  const sections = sectionsOf(source, markdown.headings);
  const boxOf = new Map<ListItem, Checkbox>();
  let current = 0;
  for (const item of markdown.items) {
    const lead = item.lead ? source.slice(item.lead.start, item.lead.end) : "";
    const [brackets = "", star] = BOX.exec(lead) ?? [];
    const text = singleSpaced(lead.slice(brackets.length));
    if (!item.lead || !brackets || !text) continue;
    while ((sections[current + 1]?.start ?? Infinity) < item.start) current++;
    const section = sections[current] as Section;
    const parent = ancestorsOf(item).flatMap((outer) => boxOf.get(outer) ?? [])[0] ?? null;
    const box: Checkbox = {
      text,
      occurrence: 0,
      line: item.line,
      marks: [{ start: item.lead.start + 1, end: item.lead.start + 2 }],
      content: () => [text, ...notesOf(item, boxOf).map(({ start, end }) => source.slice(start, end))].join("\n"),
      item,
      textStart: item.lead.start + brackets.length,
      optional: Boolean(star || parent?.optional),
      parent,
      section,
      next: sections[current + 1]?.start ?? source.length,
    };
    const previous = section.boxes.at(-1);
    if (previous) previous.next = item.start;
    else section.intro.end = item.start;
    boxOf.set(item, box);
    for (const outer of [section, ...ancestorsOf(section)]) {
      outer.boxes.push(box);
      if (!box.optional) outer.marks.push(...box.marks);
    }
  }

  const boxes = [...boxOf.values()];
  // Stored tasks count an item after those that are nested in it.
  const count = occurrenceCounter();
  for (const box of boxes.toSorted((a, b) => a.item.end - b.item.end || b.item.start - a.item.start))
    box.occurrence = count(box.text);
  return { source, markdown, boxes, boxOf, sections, entries: [...boxes, ...sections], ticked: "x", unticked: " " };
}

function sectionsOf(source: string, headings: Heading[]): Checklist["sections"] {
  const count = occurrenceCounter();
  const open = ({ start, end, line, level, text }: Heading, parent: Section | null): Section => {
    const section: Section = {
      kind: "section",
      text: singleSpaced(text),
      occurrence: count(singleSpaced(text)),
      line,
      marks: [],
      content: () => source.slice(end, section.end),
      start,
      end: source.length,
      level,
      parent,
      boxes: [],
      intro: { start: end, end: source.length },
    };
    return section;
  };
  let last = open({ start: 0, end: 0, line: 1, level: 0, text: "" }, null);
  const sections: Checklist["sections"] = [last];
  for (const heading of headings) {
    last.intro.end = heading.start;
    for (; last.parent && last.level >= heading.level; last = last.parent) last.end = heading.start;
    last = open(heading, last);
    sections.push(last);
  }
  return sections;
}

/** What an item holds besides its first paragraph and its nested checkboxes. */
export function notesOf(item: ListItem, boxOf: Checklist["boxOf"]): ListItem["blocks"] {
  return item.blocks.slice(1).filter((block) => !("blocks" in block && boxOf.has(block)));
}

/** Without their indentation and quote marks. */
export function linesOf({ start, end }: Block, source: string): string[] {
  return source
    .slice(start, end)
    .split(/\r\n?|\n/)
    .map((line) => line.replace(/^[ \t>]+/, ""));
}

/** Innermost first. */
export function ancestorsOf<Node extends { parent: Node | null }>(node: Node): Node[] {
  const ancestors: Node[] = [];
  for (let outer = node.parent; outer; outer = outer.parent) ancestors.push(outer);
  return ancestors;
}
