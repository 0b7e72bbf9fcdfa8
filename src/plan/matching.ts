// Finds an entry again in another version of its plan.

import type { PlanItem } from "./item.ts";
import type { Entry } from "./model.ts";

/** An item is still the same item when something has been written after its text. */
export function findEntry(entries: Entry[], { kind, text, occurrence, isPrefix }: PlanItem): Entry | undefined {
  const exact = entries.find((entry) => entry.text === text && entry.kind === kind && entry.occurrence === occurrence);
  if (exact || isPrefix) return exact;
  const extended = entries.filter((entry) => entry.kind === kind && continues(entry.text, text));
  return extended.length === 1 ? extended[0] : undefined;
}

/** Does what `findEntry` does, for every entry of `theirs` at once and without a search for each. */
export function matcher(ours: Entry[], theirs: Entry[]): (entry: Entry) => Entry | undefined {
  if (ours === theirs) return (entry) => entry;
  const [items, sections] = [undefined, "section"].map((kind) => {
    const isOfKind = (entry: Entry) => entry.kind === kind;
    return matcherWithinKind(ours.filter(isOfKind), theirs.filter(isOfKind));
  });
  return (entry) => (entry.kind ? sections : items)?.(entry);
}

function matcherWithinKind(ours: Entry[], theirs: Entry[]): (entry: Entry) => Entry | undefined {
  const key = ({ occurrence, text }: Entry) => `${occurrence} ${text}`;
  const exact = new Map(ours.map((entry) => [key(entry), entry]));
  const known = new Set(theirs.map(key));
  // In order of text, whatever continues a text comes right after it.
  const sorted = [
    ...ours.filter((entry) => !known.has(key(entry))),
    ...theirs.filter((entry) => !exact.has(key(entry))),
  ].sort((a, b) => Number(a.text > b.text) - Number(a.text < b.text));
  const extended = new Map(
    sorted.flatMap((entry, at) => {
      const [next, afterNext] = sorted.slice(at + 1, at + 3).filter(({ text }) => continues(text, entry.text));
      return next && !afterNext && exact.get(key(next)) === next ? [[entry, next]] : [];
    }),
  );
  return (entry) => exact.get(key(entry)) ?? extended.get(entry);
}

export function continues(text: string, start: string): boolean {
  return text.startsWith(start) && /^[,:;.]? /.test(text.slice(start.length));
}
