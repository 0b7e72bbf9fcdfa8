// Reduces a Markdown text to what a plan is made of: its headings, its list items, and its blocks of text and code.

import type { Heading as HeadingNode, Nodes, Paragraph } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { COLOUR } from "./colours.ts";

/** A range of the text. */
export interface Span {
  start: number;
  end: number;
}

export interface Block extends Span {
  /** Counted from 1. */
  line: number;
  kind: "text" | "heading" | "fence" | "indented code" | "comment";
  /** The innermost list item that holds it. */
  item: ListItem | null;
}

export interface Heading extends Span {
  line: number;
  level: number;
  text: string;
}

export interface ListItem extends Span {
  line: number;
  /** Where its list begins. */
  list: number;
  parent: ListItem | null;
  /** The paragraph with which it begins. */
  lead: Span | null;
  /** What it holds directly: paragraphs, code, quotes and nested items. */
  blocks: (Span | ListItem)[];
}

export interface Markdown {
  blocks: Block[];
  headings: Heading[];
  items: ListItem[];
}

const FRONT_MATTER_OR_BOM = /^\ufeff?(?:---[ \t]*\r?\n[\w-]+:.*?\n---[ \t]*(?=\r?\n|$))?/s;
/** A plan's text is passed on as it was written, so links, emphasis and the like need no parsing. */
const BLOCKS_ONLY = { disable: { null: ["attention", "codeText", "definition", "htmlText", "labelEnd"] } };

export function parseMarkdown(source: string): Markdown {
  const { visible, offsets } = visibleText(source);
  const found: Markdown = { blocks: [], headings: [], items: [] };

  function placeOf({ position }: Nodes): Span & { line: number } {
    const first = position?.start.offset ?? 0;
    const last = first + Math.max(visible.slice(first, position?.end.offset).trimEnd().length - 1, 0);
    return { start: offsets[first] ?? 0, end: (offsets[last] ?? 0) + 1, line: position?.start.line ?? 1 };
  }

  function textOf({ children }: Paragraph | HeadingNode): Span {
    const places = children.map(placeOf);
    return { start: places[0]?.start ?? 0, end: places.at(-1)?.end ?? 0 };
  }

  /** Returns what the node adds to the item that holds it. */
  function visit(node: Nodes, item: ListItem | null): ListItem["blocks"] {
    const place = placeOf(node);
    if (node.type === "list")
      return node.children.map((child) => visitItem(child.children, placeOf(child), place, item));
    if (node.type === "blockquote") {
      const inner = node.children.flatMap((child) => visit(child, item));
      return [{ start: place.start, end: inner.at(-1)?.end ?? place.end }];
    }
    if (node.type !== "thematicBreak") found.blocks.push({ ...place, kind: kindOf(node, source, place), item });
    return [place];
  }

  function visitItem(children: Nodes[], place: Span & { line: number }, list: Span, parent: ListItem | null) {
    const [first] = children;
    // A line of dashes under an item makes a heading of its text.
    const hasLead = first?.type === "paragraph" || (first?.type === "heading" && source[placeOf(first).start] !== "#");
    const item: ListItem = { ...place, list: list.start, parent, lead: hasLead ? textOf(first) : null, blocks: [] };
    found.items.push(item);
    item.blocks = children.flatMap((child) => visit(child, item));
    item.end = item.blocks.at(-1)?.end ?? item.end;
    return item;
  }

  for (const node of fromMarkdown(asMeant(visible), { extensions: [BLOCKS_ONLY] }).children) {
    visit(node, null);
    if (node.type !== "heading") continue;
    const { start, end } = textOf(node);
    found.headings.push({ ...placeOf(node), level: node.depth, text: source.slice(start, end) });
  }
  return found;
}

/** The text without a byte-order mark, front matter or colours, and where in `source` each of its characters is. */
function visibleText(source: string): { visible: string; offsets: number[] } {
  const hide = (text: string) => text.replace(/[^\r\n]/g, "\0");
  const masked = source.replace(FRONT_MATTER_OR_BOM, hide).replace(new RegExp(COLOUR, "g"), hide);
  const offsets = masked.split("").flatMap((character, at) => (character === "\0" ? [] : at));
  return { visible: masked.replaceAll("\0", ""), offsets };
}

/**
 * Mends two things, and moves no character. A tag such as <details> would hide the list that directly follows it, and
 * a heading that was copied from a web page has a no-break space.
 */
function asMeant(text: string): string {
  return text.replace(/<(?!!--)/g, "x").replaceAll("#\u00a0", "# ");
}

function kindOf({ type }: Nodes, source: string, { start, end }: Span): Block["kind"] {
  if (type === "code") return /^(?:```|~~~)/.test(source.slice(start, end)) ? "fence" : "indented code";
  if (type === "html") return "comment";
  return type === "heading" ? "heading" : "text";
}
