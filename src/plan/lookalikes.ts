// Lines that look like open checkboxes, but that Markdown does not read as such.

import { oneLine } from "../text/text.ts";
import { BOX, type Checklist, linesOf } from "./checklist.ts";
import type { Block } from "./markdown.ts";
import { refusalAt, type Skipped } from "./model.ts";

const BULLET = "(?:(?:[-*+•◦▪·–—]|\\d+[.)]|#{1,6})\\s*)?";
const OPEN_BOX = new RegExp(`^\\s*${BULLET}(?:\\*\\*)?\\\\?\\[\\s{0,4}\\\\?\\](?![(:[])\\s*\\S`);
const LISTED_BOX = /^(?:[-*+]|\d+[.)])\s+\[ \]\s+\S/;
const UNKNOWN_MARK = /^(?:\[(?:[^\p{L}\d\s\]]{1,2}| [xX] ?|[xX] )\]|[☐⬜□])\s/u;
const IN_TABLE = /\|\s*(?:- )?\[ \]/;

const HIDDEN_BY = {
  fence: "it is in a code block",
  comment: "it is in a comment",
  "indented code": "it is indented so far that Markdown reads it as code",
};

/** Refuses a line that was surely meant as a task, and returns those that may have been. */
export function checkLookalikes({ source, markdown, boxOf }: Checklist, file: string): Skipped[] {
  const last = markdown.blocks.at(-1);
  const unclosed = last && isUnclosed(last, source) ? last : null;
  return markdown.blocks.flatMap((block) =>
    linesOf(block, source).flatMap((text, at) => {
      const { kind, item } = block;
      const leads = at === 0 && item?.lead?.start === block.start;
      if (leads && boxOf.has(item)) return [];
      const line = block.line + at;
      const skip = (reason: string) => ({ line, text: oneLine(text), reason });

      if (kind !== "text" && kind !== "heading") {
        if (!LISTED_BOX.test(text)) return [];
        if (block === unclosed)
          throw refusalAt(
            file,
            block.line,
            `opens a ${kind === "fence" ? "code block" : kind} that is never closed, and so hides the checkbox on line ${line}. Close it.`,
          );
        return skip(HIDDEN_BY[kind]);
      }
      if (OPEN_BOX.test(text))
        throw refusalAt(
          file,
          line,
          'looks like a task, but Markdown does not read it as one. Write it as "- [ ] text", with plain spaces.',
        );
      if (leads && BOX.test(text)) return skip("it has no text");
      if (leads && UNKNOWN_MARK.test(text)) return skip('its mark is not known; write "[ ]" or "[x]"');
      return IN_TABLE.test(text) ? skip("it is in a table") : [];
    }),
  );
}

function isUnclosed({ kind, start, end }: Block, source: string): boolean {
  const text = source.slice(start, end);
  if (kind === "comment") return !text.includes("-->");
  return kind === "fence" && !text.endsWith(/^(?:`+|~+)/.exec(text)?.[0] ?? "");
}
