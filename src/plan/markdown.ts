// Finds the headings, list items and code of a Markdown text, by CommonMark's rules for blocks.
//
// It is one pass over the lines. The parsers that build a whole tree take seconds on a long list, and the watchdog
// shares this thread. Unlike them, it also sees a list that directly follows an HTML tag such as <details>.

import type { Steps } from "./steps.ts";

/** A range of the text. */
export interface Span {
  start: number;
  end: number;
}

/** `start` is past any indentation, quote marks and list markers. */
export interface Line extends Span {
  /** Counted from 1. */
  number: number;
  kind: "text" | "heading" | "fence" | "indented code" | "comment";
  /** The first line of its block, if that is another. */
  first: Line | null;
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
  /** The bullet, or the character after the number. */
  marker: string;
  parent: ListItem | null;
  /** The paragraph with which it begins. */
  lead: Span | null;
  /** What it holds directly: paragraphs, code, quotes and nested items. */
  blocks: (Span | ListItem)[];
}

export interface Markdown {
  /** Those that are not blank. */
  lines: Line[];
  headings: Heading[];
  items: ListItem[];
  /** The first line of a fence or comment that runs to the end of the text. */
  unclosed: Line | null;
}

/** An open list item, whose content is indented by `width`, or else an open quote. */
type Container = { span: ListItem; width: number } | { span: Span; width: null };

const MAX_DEPTH = 40;
const MARKER = /^(?:[-*+]|\d{1,9}[.)])(?=[ \t]|$)/;
const RULE = /^(?:-{3,}|\*{3,}|_{3,})$/;
const FENCE = /^(?:`{3,}(?=[^`]*$)|~{3,})/;
/** Also with a no-break space, as in text that was copied from a web page. */
const HEADING = /^#{1,6}(?=\s|$)/;
const UNDERLINE = /^(?:=+|-+)[ \t]*$/;
const FRONT_MATTER = /^\ufeff?---[ \t]*\r?\n[\w-]+:.*?\n---[ \t]*(?=\r?\n|$)/s;

export function* scanMarkdown(source: string): Steps<Markdown> {
  const scanner = new Scanner(source);
  const skipped = FRONT_MATTER.exec(source)?.[0].length ?? Number(source.startsWith("\ufeff"));
  let number = 0;
  for (const { index, 1: text = "" } of source.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)) {
    number++;
    yield;
    if (index + text.length >= skipped) scanner.take(number, Math.max(index, skipped), index + text.length);
  }
  return scanner.result();
}

class Scanner {
  readonly #source: string;
  readonly #found: Omit<Markdown, "unclosed"> = { lines: [], headings: [], items: [] };
  readonly #open: Container[] = [];
  /** The block that the next line may continue. One with a `closer` takes every line up to that. */
  #block: { first: Line; span: Span; closer: RegExp | null } | null = null;
  /** Within the current line: the next character, its column, and the column where its container's content begins. */
  #at = 0;
  #column = 0;
  #margin = 0;

  constructor(source: string) {
    this.#source = source;
  }

  result(): Markdown {
    return { ...this.#found, unclosed: this.#block?.closer ? this.#block.first : null };
  }

  take(number: number, start: number, end: number): void {
    this.#at = start;
    this.#column = this.#margin = 0;
    this.#advance(0);
    const depth = this.#continueContainers(end);
    const block = this.#block;
    const inside = depth === this.#open.length;
    const rest = this.#source.slice(this.#at, end);

    if (block?.closer && inside) {
      if (rest) this.#addLine(number, end, block.first.kind);
      if ((this.#indent < 4 || block.first.kind === "comment") && block.closer.test(rest)) this.#block = null;
      return;
    }
    if (block?.first.kind === "text" && rest) {
      if (inside && this.#indent < 4 && UNDERLINE.test(rest) && depth === 0) {
        const text = this.#source.slice(block.span.start, block.span.end).trim();
        this.#found.headings.push({
          line: block.first.number,
          level: rest[0] === "=" ? 1 : 2,
          text,
          ...block.span,
          end,
        });
        this.#block = null;
        return;
      }
      if (this.#indent >= 4 || !interruptsParagraph(rest, inside)) return void this.#addLine(number, end, "text");
    }
    this.#open.length = depth;
    this.#block = null;
    this.#openContainers(number, end);
    if (this.#at < end) this.#openBlock(number, end);
  }

  get #indent(): number {
    return this.#column - this.#margin;
  }

  /** Moves past some characters, and the white space after them. */
  #advance(characters: number): void {
    this.#at += characters;
    this.#column += characters;
    for (let next = this.#source[this.#at]; next === " " || next === "\t"; next = this.#source[++this.#at])
      this.#column += next === " " ? 1 : 4 - (this.#column % 4);
  }

  #enterQuote(): void {
    const after = this.#column + 1;
    this.#advance(1);
    this.#margin = Math.min(after + 1, this.#column);
  }

  /** Returns how many of the open containers the line is in. */
  #continueContainers(end: number): number {
    for (const [depth, { width }] of this.#open.entries()) {
      if (width === null && this.#indent < 4 && this.#source[this.#at] === ">") this.#enterQuote();
      else if (width !== null && (this.#at === end || this.#indent >= width)) this.#margin += width;
      else return depth;
    }
    return this.#open.length;
  }

  #openContainers(line: number, end: number): void {
    while (this.#indent < 4 && this.#open.length < MAX_DEPTH) {
      const [start, margin] = [this.#at, this.#margin];
      const rest = this.#source.slice(start, end);
      if (rest[0] === ">") {
        this.#open.push({ span: this.#adopt({ start, end }), width: null });
        this.#enterQuote();
        continue;
      }
      const marker = isRule(rest) ? undefined : MARKER.exec(rest)?.[0];
      if (!marker) return;
      const after = this.#column + marker.length;
      this.#advance(marker.length);
      this.#margin = this.#at === end || this.#column - after > 4 ? after + 1 : this.#column;
      const item = { start, end, line, marker: marker.slice(-1), parent: this.#item, lead: null, blocks: [] };
      this.#found.items.push(item);
      this.#open.push({ span: this.#adopt(item), width: this.#margin - margin });
    }
  }

  #openBlock(number: number, end: number): void {
    const rest = this.#source.slice(this.#at, end);
    const span = this.#adopt({ start: this.#at, end });
    if (this.#indent >= 4) return void this.#addLine(number, end, "indented code");
    const hashes = HEADING.exec(rest)?.[0];
    if (hashes) {
      const text = rest.slice(hashes.length).trim().replace(/ #+$/, "");
      if (this.#open.length === 0) this.#found.headings.push({ ...span, line: number, level: hashes.length, text });
      return void this.#addLine(number, end, "heading");
    }
    if (isRule(rest)) return;

    const fence = FENCE.exec(rest)?.[0];
    const isComment = rest.startsWith("<!--");
    const first = this.#addLine(number, end, fence ? "fence" : isComment ? "comment" : "text");
    if (isComment && rest.includes("-->")) return;
    const closer = fence ? new RegExp(`^${fence[0]}{${fence.length},}[ \\t]*$`) : isComment ? /-->/ : null;
    this.#block = { first, span, closer };
    if (!closer && first.item?.blocks[0] === span) first.item.lead = span;
  }

  get #item(): ListItem | null {
    return this.#open.findLast((container) => container.width !== null)?.span ?? null;
  }

  /** Adds a new block to the item that directly holds it, if one does. */
  #adopt<Block extends Span>(block: Block): Block {
    const holder = this.#open.at(-1);
    if (holder && holder.width !== null) holder.span.blocks.push(block);
    for (const { span } of this.#open) span.end = block.end;
    return block;
  }

  #addLine(number: number, end: number, kind: Line["kind"]): Line {
    const line = { number, start: this.#at, end, kind, first: this.#block?.first ?? null, item: this.#item };
    this.#found.lines.push(line);
    if (this.#block) this.#block.span.end = end;
    for (const { span } of this.#open) span.end = end;
    return line;
  }
}

/** In a paragraph's own container, only a list that has text and starts at 1 ends the paragraph. */
function interruptsParagraph(text: string, sameContainer: boolean): boolean {
  const marker = MARKER.exec(text)?.[0];
  if (marker && (!sameContainer || (text.trimEnd() !== marker && /^(?:\D|1\D)/.test(marker)))) return true;
  return text[0] === ">" || text.startsWith("<!--") || HEADING.test(text) || FENCE.test(text) || isRule(text);
}

function isRule(text: string): boolean {
  return /^[-*_][-*_ \t]*$/.test(text) && RULE.test(text.replace(/[ \t]/g, ""));
}
