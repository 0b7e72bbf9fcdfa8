// What a plan is once it has been read, whatever its format.

import { Refusal } from "../contract/refusal.ts";
import type { PlanItem } from "./item.ts";
import type { Span } from "./markdown.ts";

/** What makes one task of a Markdown plan. */
export type Unit = "item" | "section";

/** A part of a plan that can be ticked: an item, a section or a story. */
export interface Entry extends Pick<PlanItem, "kind" | "text" | "occurrence"> {
  line: number;
  /** Where its ticks are written: between a checkbox's brackets, or the value of `passes`. */
  marks: Span[];
  /** What it asks for, without its ticks. If this changes, the entry has been edited. */
  content(): string;
  /** In a section with no checkbox: the "- [x] Done" line under its heading, or the empty place for one. */
  doneLine?: Span;
  /** Those written directly in it, not in an entry that it holds. */
  settings: SettingLine[];
  /** Where a setting can be added. */
  settingsAt: number;
}

/** What a task may set for itself in the plan. */
export interface ItemSettings {
  verify: string[];
  agent?: string;
  model?: string;
}

export interface SettingLine {
  key: keyof ItemSettings;
  value: string;
  line: number;
  keyAt: number;
  /** `written` is its text from `start` on, with what separates it from its neighbour. */
  start: number;
  written: string;
}

/** A plan file as far as ticking needs it. Reading this much never fails. */
export interface Tickable {
  entries: Entry[];
  ticked: string;
  unticked: string;
}

/** A task does not know whether it is done, so that it can be kept while the file's ticks change. */
export interface PlanTask {
  entry: Entry;
  title: string;
  /** Groups of tasks that come before it. All the tasks of a phase share one group, which keeps the graph small. */
  after: PlanTask[][];
  settings: ItemSettings;
  /** For an agent, given the plan's text as it is now and the path to show. */
  prompt(source: string, path: string): string;
  /** For a plain command. */
  stdin(source: string): string;
}

/** Something that looks like work, and is not run. */
export interface Skipped {
  line: number;
  text: string;
  reason: string;
}

export interface Plan {
  /** Done ones too. Each comes after all those that it waits for. */
  tasks: PlanTask[];
  skipped: Skipped[];
}

export function isTicked(source: string, { start, end }: Span): boolean {
  const mark = source.slice(start, end);
  return mark === "x" || mark === "X" || mark === "true";
}

export function isDone(source: string, { kind, marks }: Entry): boolean {
  // An item's further marks are those of its criteria.
  const deciding = kind ? marks : marks.slice(0, 1);
  return deciding.length > 0 && deciding.every((mark) => isTicked(source, mark));
}

/** Returns a function that says how often it has been given the same text before. */
export function occurrenceCounter(): (text: string) => number {
  const seen = new Map<string, number>();
  return (text) => {
    const count = seen.get(text) ?? 0;
    seen.set(text, count + 1);
    return count;
  };
}

export function refusalAt(file: string, line: number, problem: string): Refusal {
  return new Refusal(400, `${file}:${line} ${problem}`, "plan");
}

export function singleSpaced(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

export function groupBy<Key, Value>(values: Iterable<Value>, keyOf: (value: Value) => Key): Map<Key, Value[]> {
  const groups = new Map<Key, Value[]>();
  for (const value of values) if (!groups.get(keyOf(value))?.push(value)) groups.set(keyOf(value), [value]);
  return groups;
}

/** Innermost first. */
export function ancestorsOf<Node extends { parent: Node | null }>(node: Node): Node[] {
  const ancestors: Node[] = [];
  for (let outer = node.parent; outer; outer = outer.parent) ancestors.push(outer);
  return ancestors;
}
