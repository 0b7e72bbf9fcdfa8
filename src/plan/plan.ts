// Reads and ticks a plan, in whichever format it is.

import { closeSync, existsSync, openSync, realpathSync, renameSync, statSync, writeFileSync, writeSync } from "node:fs";
import { LIMITS } from "../contract/limits.ts";
import { readUserFileSync } from "../os/files.ts";
import { shortHash } from "../os/project.ts";
import { readChecklist } from "./checklist.ts";
import type { PlanItem } from "./item.ts";
import type { Span } from "./markdown.ts";
import { type ReadOptions, readMarkdownPlan } from "./markdown-plan.ts";
import { type Entry, isTicked, type Plan, singleSpaced, type Tickable } from "./model.ts";
import { isJson, prdTicks, readPrd } from "./prd.ts";

interface Edit extends Span {
  mark: string;
}

/** What an agent adds to an item only to say that it is finished. */
const DONE_NOTE = /^[^\p{L}\d]*(?:(?:done|completed?|finished)[^\p{L}]*)?$/iu;

/** Refuses a file that has no task, or whose meaning is in doubt. */
export async function readPlan(source: string, file: string, options: ReadOptions = {}): Promise<Plan> {
  if (isJson(source) || file.endsWith(".json")) return readPrd(source, file, options);
  return readMarkdownPlan(source, file, options);
}

/** What is stored with a task, to find its entry again once the plan has been edited. */
export async function itemOf(source: string, file: string, entry: Entry): Promise<PlanItem> {
  const { kind, text, occurrence, marks } = entry;
  const { entries } = await ticksOf(source);
  const isPrefix = entries.some((other) => other.kind === kind && continues(other.text, text));
  const alreadyTicked = marks.flatMap((mark, at) => (isTicked(source, mark) ? at : []));
  return { file, kind, text, occurrence, isPrefix, digest: digestOf(entry), alreadyTicked };
}

export function digestOf(entry: Entry): string {
  const content = entry.content();
  const asked = content.startsWith(entry.text) ? content.slice(entry.text.length) : content;
  return shortHash(singleSpaced(asked.replace(/\[[xX~/-]\]/g, "[ ]")), 12);
}

/**
 * Ticks or unticks an item in the file as it is now. Whatever else has been edited meanwhile stays.
 * Returns false if the item is so already, is no longer there, or has been edited.
 */
export async function tick(item: PlanItem, checked = true): Promise<boolean> {
  if (!existsSync(item.file)) return false;
  const source = readUserFileSync(item.file, LIMITS.planBytes, true);
  const edits = await editsFor(source, item, checked, source);
  // The file may have been saved while it was parsed, which would move the marks.
  if (!existsSync(item.file) || readUserFileSync(item.file, LIMITS.planBytes, true) !== source)
    return tick(item, checked);
  if (edits.length === 0) return false;
  if (edits.every(({ start, end, mark }) => mark.length === end - start)) overwrite(item.file, source, edits);
  else replace(realpathSync(item.file), edited(source, edits));
  return true;
}

/**
 * A plan's text with an item ticked or unticked. An item that asks for something else than when its task was made is
 * not ticked. `withoutAgent` is the plan without the agent's own edits, which do not count as such a change.
 */
export async function tickInText(
  source: string,
  item: PlanItem,
  checked = true,
  withoutAgent = source,
): Promise<string> {
  return edited(source, await editsFor(source, item, checked, withoutAgent));
}

/** A plan's text with each item ticked as it is in `other`. Items that `other` lacks stay as they are. */
export async function withTicksOf(source: string, other: string): Promise<string> {
  if (source === other) return source;
  const [ours, theirs] = [await ticksOf(source), await ticksOf(other)];
  const find = ours === theirs ? (entry: Entry) => entry : matcher(ours.entries, theirs.entries);
  const edits = theirs.entries.flatMap((entry) => {
    const [from, to] = entry.kind ? [] : [entry.marks[0], find(entry)?.marks[0]];
    const mark = from ? other.slice(from.start, from.end) : "";
    return to && source.slice(to.start, to.end) !== mark ? { ...to, mark } : [];
  });
  return edited(source, edits);
}

/** What has become of an item since its task was made. */
export async function stateOfItem(source: string, item: PlanItem): Promise<"same" | "edited" | "gone"> {
  if (await isUnchanged(item, source)) return "same";
  return findEntry((await ticksOf(source)).entries, item) ? "edited" : "gone";
}

async function ticksOf(source: string): Promise<Tickable> {
  return isJson(source) ? prdTicks(source) : readChecklist(source);
}

async function editsFor(source: string, item: PlanItem, checked: boolean, withoutAgent: string): Promise<Edit[]> {
  const { entries, ticked, unticked } = await ticksOf(source);
  if (checked && !(await isUnchanged(item, withoutAgent)) && !(await isUnchanged(item, source))) return [];
  return (findEntry(entries, item)?.marks ?? []).flatMap((span, at) => {
    const stays = isTicked(source, span) === checked || (!checked && item.alreadyTicked?.includes(at));
    return stays ? [] : { ...span, mark: checked ? ticked : unticked };
  });
}

async function isUnchanged(item: PlanItem, source: string): Promise<boolean> {
  const entry = findEntry((await ticksOf(source)).entries, item);
  if (!entry || item.digest === undefined) return entry !== undefined;
  return DONE_NOTE.test(entry.text.slice(item.text.length)) && digestOf(entry) === item.digest;
}

/** An item is still the same item when something has been written after its text. */
function findEntry(entries: Entry[], { kind, text, occurrence, isPrefix }: PlanItem): Entry | undefined {
  const exact = entries.find((entry) => entry.text === text && entry.kind === kind && entry.occurrence === occurrence);
  if (exact || isPrefix) return exact;
  const extended = entries.filter((entry) => entry.kind === kind && continues(entry.text, text));
  return extended.length === 1 ? extended[0] : undefined;
}

/** Does what `findEntry` does, for every item of `theirs` at once and without a search for each. */
function matcher(ours: Entry[], theirs: Entry[]): (entry: Entry) => Entry | undefined {
  const key = ({ occurrence, text }: Entry) => `${occurrence} ${text}`;
  const items = ours.filter(({ kind }) => !kind);
  const exact = new Map(items.map((entry) => [key(entry), entry]));
  const known = new Set(theirs.filter(({ kind }) => !kind).map(key));
  // In order of text, whatever continues a text comes right after it.
  const sorted = [
    ...items.filter((entry) => !known.has(key(entry))),
    ...theirs.filter((entry) => !entry.kind && !exact.has(key(entry))),
  ].sort((a, b) => Number(a.text > b.text) - Number(a.text < b.text));
  const extended = new Map(
    sorted.flatMap((entry, at) => {
      const [next, afterNext] = sorted.slice(at + 1, at + 3).filter(({ text }) => continues(text, entry.text));
      return next && !afterNext && exact.get(key(next)) === next ? [[entry, next]] : [];
    }),
  );
  return (entry) => exact.get(key(entry)) ?? extended.get(entry);
}

function continues(text: string, start: string): boolean {
  return text.startsWith(start) && /^[,:;.]? /.test(text.slice(start.length));
}

function edited(source: string, edits: Edit[]): string {
  let [text, from] = ["", 0];
  for (const { start, end, mark } of edits.toSorted((a, b) => a.start - b.start)) {
    text += source.slice(from, start) + mark;
    from = end;
  }
  return text + source.slice(from);
}

/** Writes only the marks, so that a crash or another writer cannot damage the file. */
function overwrite(file: string, source: string, edits: Edit[]): void {
  const fd = openSync(file, "r+");
  try {
    let [from, bytes] = [0, 0];
    for (const { start, mark } of edits) {
      bytes += Buffer.byteLength(source.slice(from, start));
      from = start;
      writeSync(fd, mark, bytes);
    }
  } finally {
    closeSync(fd);
  }
}

function replace(file: string, text: string): void {
  writeFileSync(`${file}.tmp`, text, { mode: statSync(file).mode });
  renameSync(`${file}.tmp`, file);
}
