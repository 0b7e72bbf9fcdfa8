// Finds the open work that a new version of a plan has lost.

import type { PlanItem } from "./item.ts";
import { findEntry } from "./matching.ts";
import { type Entry, isDone } from "./model.ts";
import { readPlan, ticksOf } from "./plan.ts";

/** The open tasks and steps, other than `own`, that `after` no longer has. One that is reworded or split keeps most of its words. */
export async function workRemoved(before: string, after: string, own: PlanItem): Promise<string[]> {
  const old = await openWorkIn(before, own);
  // No loop could go on with a plan that is refused.
  const now = await openWorkIn(after, own).catch(() => new Set<string>());
  const newWords = new Set([...now].filter((text) => !old.has(text)).flatMap(wordsOf));
  const isReworded = (words: string[]) => words.filter((word) => newWords.has(word)).length > words.length / 2;
  return [...old].filter((text) => !now.has(text) && !isReworded(wordsOf(text)));
}

async function openWorkIn(source: string, own: PlanItem): Promise<Set<string>> {
  const { tasks } = await readPlan(source, own.file, { mayBeEmpty: true });
  const { entries } = await ticksOf(source);
  const found = findEntry(entries, own);
  const isOwn = ({ kind, text, occurrence }: Entry) =>
    kind === found?.kind && text === found?.text && occurrence === found.occurrence;
  const isWanted = (entry: Entry) => !isDone(source, entry) && !isOwn(entry);
  const open = tasks.map(({ entry }) => entry).filter(isWanted);
  const marks = new Set(open.flatMap(({ marks }) => marks.map(({ start }) => start)));
  const steps = entries.filter((entry) => !entry.kind && marks.has(entry.marks[0]?.start ?? -1) && isWanted(entry));
  return new Set([...open, ...steps].map(({ text }) => text));
}

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/\p{sc=Han}|[\p{L}\d]+/gu) ?? [];
}
