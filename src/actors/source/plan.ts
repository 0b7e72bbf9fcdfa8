import { closeSync, existsSync, openSync, writeSync } from "node:fs";
import type { ListItem, Nodes } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { LIMITS } from "../../contract/limits.ts";
import { Refusal } from "../../contract/refusal.ts";
import type { PlanItem } from "../../machines/iteration/job.ts";
import { readUserFile } from "../../os/files.ts";

export interface Checkbox extends PlanItem {
  checked: boolean;
  /** Its own lines, and the items that it is nested in. */
  prompt: string;
  /** Whether an unchecked item is nested in it. */
  waits: boolean;
  /** Of the character between the brackets, in the file's text. */
  index: number;
}

const BOX = /^\[([ xX])\](?=\s|$)/;
/** A line that a person means as an item, but that Markdown reads as prose. */
const NEAR_MISS = /^\s*(?:(?:[-*+•◦▪·–—]|\d+[.)])\s*)?\[\s?\](?![(:[])\s*\S/;

/** The items of a Markdown checklist, in the order in which they are worked: each after those nested in it. */
export function readPlan(source: string, file: string): Checkbox[] {
  return markPrefixes(parsePlan(source, file));
}

function markPrefixes(boxes: Checkbox[]): Checkbox[] {
  // In order of text, whatever begins with an item's text comes right after it.
  const texts = [...new Set(boxes.map(({ text }) => text))].sort();
  const prefixes = new Set(texts.filter((text, at) => texts[at + 1]?.startsWith(`${text} `)));
  return boxes.map((box) => ({ ...box, isPrefix: prefixes.has(box.text) }));
}

/**
 * Ticks or unticks an item by overwriting one byte, in the file as it is now. Whatever else has been edited meanwhile stays.
 * Returns false if the item is so already, or is no longer there.
 */
export function tick(item: PlanItem, checked = true): boolean {
  const { file } = item;
  if (!existsSync(file)) return false;
  const source = readUserFile(file, LIMITS.planBytes, true);
  const box = findBox(parsePlan(source, file, false), item);
  if (!box || box.checked === checked) return false;
  const fd = openSync(file, "r+");
  try {
    writeSync(fd, checked ? "x" : " ", Buffer.byteLength(source.slice(0, box.index)));
  } finally {
    closeSync(fd);
  }
  return true;
}

/** A plan's text with an item ticked or unticked. It is unchanged if the item is no longer there. */
export function tickInText(source: string, item: PlanItem, checked = true): string {
  const box = findBox(parsePlan(source, item.file, false), item);
  return box && box.checked !== checked ? withMark(source, box, checked ? "x" : " ") : source;
}

/** A plan's text with each item ticked as it is in `other`. Items that `other` lacks stay as they are. */
export function withTicksOf(source: string, other: string): string {
  const boxes = parsePlan(source, "", false);
  return markPrefixes(parsePlan(other, "", false)).reduce((text, item) => {
    const box = findBox(boxes, item);
    return box ? withMark(text, box, other.charAt(item.index)) : text;
  }, source);
}

function withMark(source: string, { index }: Checkbox, mark: string): string {
  return source.charAt(index) === mark ? source : source.slice(0, index) + mark + source.slice(index + 1);
}

function findBox(boxes: Checkbox[], { text, occurrence, isPrefix }: PlanItem): Checkbox | undefined {
  const exact = boxes.find((box) => box.text === text && box.occurrence === occurrence);
  if (exact || isPrefix) return exact;
  // An agent that notes something after an item has not made it another item.
  const extended = boxes.filter((box) => box.text.startsWith(`${text} `));
  return extended.length === 1 ? extended[0] : undefined;
}

function parsePlan(source: string, file: string, strict = true): Checkbox[] {
  // The parser skips a byte-order mark, and counts from after it.
  const skipped = source.startsWith("\ufeff") ? 1 : 0;
  const body = source.slice(skipped);
  const boxes: Checkbox[] = [];
  const seen = new Map<string, number>();
  const sourceOf = ({ position }: Nodes) => body.slice(position?.start.offset, position?.end.offset);

  const visit = (node: Nodes, parents: string[], leadsItem = false): void => {
    if (strict && node.type === "paragraph") refuseNearMiss(node, sourceOf(node), leadsItem, file);
    if (!("children" in node) || node.type === "paragraph") return;
    const [first] = node.children;
    if (node.type !== "listItem" || first?.type !== "paragraph") {
      for (const child of node.children) visit(child, parents);
      return;
    }
    const mark = BOX.exec(sourceOf(first))?.[1];
    const text = sourceOf(first).replace(BOX, "").replace(/\s+/g, " ").trim();
    const nestedFrom = boxes.length;
    for (const child of node.children) visit(child, [...parents, text], child === first);
    if (!mark || !text) return;
    const occurrence = seen.get(text) ?? 0;
    seen.set(text, occurrence + 1);
    boxes.push({
      file,
      text,
      occurrence,
      checked: mark.toLowerCase() === "x",
      prompt: promptOf(node, sourceOf, parents),
      waits: boxes.slice(nestedFrom).some((box) => !box.checked),
      index: skipped + (first.position?.start.offset ?? 0) + 1,
    });
  };
  visit(fromMarkdown(body), []);
  return boxes;
}

function promptOf(item: ListItem, sourceOf: (node: Nodes) => string, parents: string[]): string {
  const isBox = ({ children: [first] }: ListItem) => first?.type === "paragraph" && BOX.test(sourceOf(first));
  const parts = item.children.map((child) =>
    child.type === "list"
      ? child.children.flatMap((nested) => (isBox(nested) ? [] : sourceOf(nested))).join("\n")
      : sourceOf(child),
  );
  const indent = new RegExp(`\\n[ \\t]{0,${(item.children[0]?.position?.start.column ?? 1) - 1}}`, "g");
  const own = parts
    .filter(Boolean)
    .join("\n\n")
    .replace(/\r\n?/g, "\n")
    .replace(indent, "\n")
    .replace(/[ \t]+$/gm, "");
  const text = own.replace(BOX, "").trim();
  return parents.length > 0 ? `${text}\n\n(Part of: ${parents.join(" > ")})` : text;
}

function refuseNearMiss(paragraph: Nodes, text: string, leadsItem: boolean, file: string): void {
  const lines = text.split(/\r\n?|\n/);
  const miss = lines.findIndex((line, at) => NEAR_MISS.test(line) && !(leadsItem && at === 0 && BOX.test(line)));
  if (miss < 0) return;
  const place = `${file}:${(paragraph.position?.start.line ?? 1) + miss}`;
  throw new Refusal(
    400,
    `${place} looks like a task, but Markdown reads it as prose. Write it as "- [ ] text", with plain spaces.`,
  );
}
