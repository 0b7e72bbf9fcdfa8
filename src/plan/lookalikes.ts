// Lines that look like open checkboxes, but that Markdown does not read as such.

import { oneLine } from "../text/text.ts";
import { BOX, type Checklist } from "./checklist.ts";
import type { Line } from "./markdown.ts";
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
  return markdown.lines.flatMap((line) => {
    const { kind, item, number } = line;
    const leads = item?.lead?.start === line.start;
    if (leads && boxOf.has(item)) return [];
    const text = source.slice(line.start, line.end);
    const skip = (reason: string) => ({ line: number, text: oneLine(text), reason });

    if (kind !== "text" && kind !== "heading") {
      if (!LISTED_BOX.test(text)) return [];
      if (isInBlock(line, markdown.unclosed))
        throw refusalAt(
          file,
          markdown.unclosed?.number ?? number,
          `opens a ${kind === "fence" ? "code block" : kind} that is never closed, and so hides the checkbox on line ${number}. Close it.`,
        );
      return skip(HIDDEN_BY[kind]);
    }
    if (OPEN_BOX.test(text))
      throw refusalAt(
        file,
        number,
        'looks like a task, but Markdown does not read it as one. Write it as "- [ ] text", with plain spaces.',
      );
    if (leads && BOX.test(text)) return skip("it has no text");
    if (leads && UNKNOWN_MARK.test(text)) return skip('its mark is not known; write "[ ]" or "[x]"');
    return IN_TABLE.test(text) ? skip("it is in a table") : [];
  });
}

function isInBlock(line: Line, blockStart: Line | null): boolean {
  return blockStart !== null && line.first === blockStart;
}
