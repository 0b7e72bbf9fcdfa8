// What is sent for a task of a Markdown plan.

import { plainText, withNewlines } from "../text/text.ts";
import { BOX, type Checkbox, type Checklist, type Section } from "./checklist.ts";
import { COLOUR } from "./colours.ts";
import { withoutProposals } from "./item-settings.ts";
import type { ListItem, Span } from "./markdown.ts";
import { ancestorsOf, singleSpaced } from "./model.ts";
import type { Units } from "./units.ts";

/** In characters. What is cut can be read in the plan, whose path the prompt gives. */
const MOST = { task: 40_000, heading: 3000, preamble: 8000 };

/** What prompts need to know of the plan as a whole. */
export interface Background extends Pick<Checklist, "boxOf">, Pick<Units, "criteria"> {
  preambleEnd: number;
}

/** The preamble ends where the first section with work begins, or at its first checkbox if that is under the title. */
export function backgroundOf({ boxOf, boxes }: Checklist, { sections, criteria }: Units): Background {
  const first = boxes[0]?.section;
  const firstBox = !first ? Infinity : first.level > 1 ? first.start : first.intro.end;
  const inProse = sections.filter(({ doneLine }) => doneLine);
  return { boxOf, criteria, preambleEnd: inProse.reduce((end, { start }) => Math.min(end, start), firstBox) };
}

/** An item's own lines, and the items that it is nested in. This is all that a plain command gets. */
export function itemText({ boxOf }: Background, source: string, { item, textStart }: Checkbox): string {
  const lead = item.lead ?? item;
  let text = source.slice(textStart, lead.end);
  let previous: number | null = null;
  const isTask = (block: Span) => boxOf.has(block as ListItem) && !boxOf.get(block as ListItem)?.partOf;
  for (const block of item.blocks.slice(1).filter((block) => !isTask(block))) {
    const list = "list" in block ? block.list : null;
    text += `${list && list === previous ? "\n" : "\n\n"}${source.slice(block.start, block.end)}`;
    previous = list;
  }
  const lineStart = Math.max(source.lastIndexOf("\n", lead.start), source.lastIndexOf("\r", lead.start)) + 1;
  const width = plainText(source.slice(lineStart, lead.start)).replace("\ufeff", "").length;
  const own = tidy(withNewlines(text).replace(new RegExp(`\\n[ \\t]{0,${width}}`, "g"), "\n"));
  const parents = ancestorsOf(item).flatMap(({ lead }) =>
    lead ? singleSpaced(source.slice(lead.start, lead.end).replace(BOX, "")) : [],
  );
  return parents.length > 0 ? `${own}\n\n(Part of: ${parents.reverse().join(" > ")})` : own;
}

export function sectionText(source: string, section: Section): string {
  const body = textOf(source, { start: section.doneLine?.end ?? section.intro.start, end: section.end });
  return tidy(paragraphs(titleOf(source, section), body, listOf("It is done when:", source, section.boxesElsewhere)));
}

function listOf(label: string, source: string, boxes: Checkbox[]): string {
  const lines = boxes.flatMap(({ item, parent }) => (parent ? [] : textOf(source, item)));
  return lines.length > 0 ? [label, ...lines].join("\n") : "";
}

/** The whole file has no heading, so its title comes from its front matter or its first heading. */
export function titleOf(source: string, { text, level }: Section): string {
  if (level > 0) return tidy(text);
  const [, title] = /^(?:title: *|# +)(\S.*)/m.exec(source.slice(0, 2000)) ?? [];
  return title?.trim().replace(/^(["'])(.*)\1$/, "$2") ?? "Do what this file describes";
}

export function itemPrompt(plan: Background, source: string, box: Checkbox, path: string): string {
  const inner = box.item.blocks.flatMap((block) => ("blocks" in block && plan.boxOf.get(block)) || []);
  const nested = inner.filter(({ partOf }) => !partOf);
  const own = [
    itemText(plan, source, box),
    // Its instructions may follow it without being indented.
    box.item.parent ? "" : textOf(source, { start: box.item.end, end: box.next }),
    nested.length > 0 ? "The items nested in it are tasks of their own, and came first. Do what they have left." : "",
  ];
  const parents = ancestorsOf(box).map((parent) => cut(itemText(plan, source, parent), MOST.heading, parent.line));
  const notes = parents.filter((text) => text.includes("\n")).reverse();
  return paragraphs(
    cut(paragraphs(...own), MOST.task, box.line),
    context(plan, source, box.section, `${path}, line ${box.line}`),
    ...notes,
    criteriaOfPhase(plan, source, box),
  );
}

function criteriaOfPhase(plan: Background, source: string, { subject }: Checkbox | Section): string {
  const criteria = plan.criteria.get(subject) ?? [];
  return cut(listOf("Its phase as a whole is done when:", source, criteria), MOST.heading, criteria[0]?.line ?? 1);
}

export function sectionPrompt(plan: Background, source: string, section: Section, path: string): string {
  return paragraphs(
    cut(sectionText(source, section), MOST.task, section.line),
    section.parent
      ? context(plan, source, section.parent, `${path}, line ${section.line}`)
      : `---\n\nThis task is the file ${path}. Leave its checkboxes as they are: they are ticked for you.`,
    criteriaOfPhase(plan, source, section),
  );
}

/** Tells an agent where its task comes from, and that the rest of the plan is not its job. */
export function origin(place: string): string {
  return `---\n\nThat is your task. It comes from the plan ${place}. Do this task only, and leave its text in the plan as it is: it is ticked for you. Anything that follows is background from the plan.`;
}

/** The plan's preamble, and then each heading above the task with its prose. */
function context({ preambleEnd }: Background, source: string, inner: Section, place: string): string {
  const above = [inner, ...ancestorsOf(inner)]
    .reverse()
    .filter(({ start, level }) => level > 0 && start >= preambleEnd);
  return paragraphs(
    origin(place),
    cut(textOf(source, { start: 0, end: preambleEnd }), MOST.preamble, 1),
    ...above.map(({ start, intro, line }) => cut(textOf(source, { start, end: intro.end }), MOST.heading, line)),
  );
}

export function cut(text: string, most: number, line: number): string {
  if (text.length <= most) return text;
  const kept = text.slice(0, most).replace(/[\ud800-\udbff]$/, "");
  return `${kept}\n[Cut short. Read the whole of it in the plan, from line ${line}.]`;
}

export function paragraphs(...texts: (string | undefined)[]): string {
  return texts.filter(Boolean).join("\n\n");
}

/** Without a rule at its end, which only separates it from what comes next. */
function textOf(source: string, { start, end }: Span): string {
  return tidy(withNewlines(source.slice(start, end))).replace(/(?:^|\n\n)---$/, "");
}

export function tidy(text: string): string {
  return withoutProposals(text.replace(new RegExp(COLOUR, "g"), ""))
    .split("\n")
    .map((line) => line.trimEnd())
    .join("\n")
    .trim();
}
