// Decides which sections of a Markdown plan are tasks although they have no checkbox.

import type { Checklist, Section } from "./checklist.ts";
import type { Span } from "./markdown.ts";
import { ancestorsOf, groupBy } from "./model.ts";
import { bare, SECTION_NUMBER, subjectOf } from "./wording.ts";

/** How much more a series counts if its word is known to mean work. */
const KNOWN_WORD = 3;
/** A phase that says this many times less than its namesake is a line in an overview. */
const OVERVIEW_RATIO = 4;
const LISTS_WORK = /\b(?:tasks|steps|phases)$/i;

/**
 * The sections that hold the work of a plan in prose. A plan may count several things, such as its phases and its
 * weeks. The work is the series that it says most about.
 */
export function mainSeries(candidates: Section[]): Section[] {
  const series = [...groupBy(candidates, ({ name }) => name?.word).values()];
  const weight = (sections: Section[]) => lengthOf(sections) * (sections[0]?.name?.kind === "unknown" ? 1 : KNOWN_WORD);
  // "# Phase 2: Login" over a series of steps is only the plan's title.
  const isTitle = ([only, ...others]: Section[]) =>
    others.length === 0 && candidates.filter((section) => only && ancestorsOf(section).includes(only)).length > 1;
  const [longest = []] = series.filter((sections) => !isTitle(sections)).sort((a, b) => weight(b) - weight(a));
  const main = new Set(withoutRepeats(longest));

  // A phase takes in its subsections, unless they are tasks.
  const inner = candidates.filter(
    (section) => section.name?.kind === "task" && ancestorsOf(section).some((outer) => main.has(outer)),
  );
  const groups = new Set(inner.flatMap(ancestorsOf));
  return outermost([...main, ...inner].filter((section) => !groups.has(section)));
}

/** Of an overview's "Phase 1" and the "Phase 1" that has the details, the longer one. */
export function withoutRepeats(sections: Section[]): Section[] {
  // Steps are counted afresh under each heading.
  const groups = groupBy(sections, (section) => (section.name?.word === "step" ? section : section.subject));
  return [...groups.values()].flatMap((alike) => {
    const [longest] = alike.toSorted((a, b) => lengthOf([b]) - lengthOf([a]));
    return alike.filter((section) => section.parent === longest?.parent || !mayRepeat(section, longest));
  });
}

/** "Task 1: Routes" under one heading and "Task 1: Pages" under another are two tasks. */
function mayRepeat(section: Section, other: Section | undefined): boolean {
  const wordsOfTitle = (heading = ""): string[] =>
    bare(heading)
      .toLowerCase()
      .replace(/^[^:：—–]*/, "")
      .match(/\p{L}{2,}/gu) ?? [];
  const [ours, theirs] = [wordsOfTitle(section.text), wordsOfTitle(other?.text)];
  const isAlike = ours[0] === theirs[0] && ours[1] === theirs[1];
  const isPartOf = (words: string[], all: string[]) => words.every((word) => all.includes(word));
  const isMuchShorter = other !== undefined && lengthOf([section]) * OVERVIEW_RATIO < lengthOf([other]);
  return (
    isAlike || isPartOf(ours, theirs) || isPartOf(theirs, ours) || (isMuchShorter && section.name?.kind !== "task")
  );
}

/** Such as "1. Model" and "2. Route" under "Tasks". Elsewhere, numbers count a document's chapters. */
export function numberedUnderTasks({ sections }: Checklist): Section[] {
  const isListed = ({ text, parent }: Section) =>
    SECTION_NUMBER.test(bare(text)) && LISTS_WORK.test(subjectOf(parent?.text ?? ""));
  return outermost(sections.filter(isListed));
}

/** The headings of the highest level that has more than one. */
export function chapters({ sections }: Checklist): Section[] {
  const levels = [...groupBy(sections, ({ level }) => level)].sort(([a], [b]) => a - b);
  return levels.find(([, alike]) => alike.length > 1)?.[1] ?? [];
}

export function outermost(sections: Section[]): Section[] {
  const all = new Set(sections);
  return [...all].filter((section) => !ancestorsOf(section).some((outer) => all.has(outer)));
}

export function lengthOf(sections: Span[]): number {
  return sections.reduce((sum, { start, end }) => sum + end - start, 0);
}
