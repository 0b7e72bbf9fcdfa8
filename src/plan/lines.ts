import { plainText } from "../text/text.ts";
import type { Block } from "./markdown.ts";

export interface Line {
  number: number;
  start: number;
  /** Without its indentation, quote marks and colours. */
  text: string;
}

export function linesOf({ start, end, line }: Block, source: string): Line[] {
  return [...source.slice(start, end).matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)]
    .filter(([whole]) => whole)
    .map(({ 1: text = "", index }, at) => ({
      number: line + at,
      start: start + index,
      text: plainText(text).replace(/^[ \t>]+/, ""),
    }));
}

/** Where the line before the one that holds `at` ends, short of its line break. */
export function endOfPreviousLine(source: string, at: number): number {
  let end = at;
  while (end > 0 && source[end] !== "\n" && source[end] !== "\r") end--;
  return source[end] === "\n" && source[end - 1] === "\r" ? end - 1 : end;
}

export function endOfLine(source: string, at: number): number {
  return at + source.slice(at).search(/[\r\n]|$/);
}
