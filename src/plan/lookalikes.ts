// Lines that look like open checkboxes, but that Markdown does not read as such.

import { oneLine } from "../text/text.ts";
import { BOX, type Checklist } from "./checklist.ts";
import { whyNoSetting } from "./item-settings.ts";
import { linesOf } from "./lines.ts";
import type { Block } from "./markdown.ts";
import { refusalAt, type Skipped } from "./model.ts";

const BULLET = "(?:(?:[-*+•◦▪·–—]|\\d+[.)]|#{1,6})\\s*)?";
/** A colour code whose escape character was lost or spelled out in the copy, such as "[32m" or "^[[32m". */
const BROKEN_COLOUR = /(?:\^\[|␛|\\e|\\033|\\x1b|\\u001b)?\[[\d;]{1,40}m(?!\])/g;
const OPEN_BOX = new RegExp(`^\\s*${BULLET}(\\*\\*)?\\\\?\\[\\s{0,4}\\\\?\\](?![(:[])\\s*(\\S.*)`);
const LISTED_BOX = /^(?:[-*+]|\d+[.)])\s+\[ \]\s+\S/;
const UNKNOWN_MARK = /^(?:\[(?:[^\p{L}\d\s\]]{1,2}| [xX] ?|[xX] )\]|[☐⬜□])\s/u;
const IN_TABLE = /\|\s*(?:- )?\[ \]/;

const HIDDEN_BY = {
  fence: "it is in a code block",
  comment: "it is in a comment",
  "indented code": "it is indented so far that Markdown reads it as code",
};

/** Refuses a line that was surely meant as a task, and returns those that may have been. */
export function checkLookalikes({ source, markdown, boxOf, sections }: Checklist, file: string): Skipped[] {
  const doneLines = new Set(sections.map(({ doneLine, marks }) => doneLine && marks[0]?.start));
  const last = markdown.blocks.at(-1);
  const unclosed = last && isUnclosed(last, source) ? last : null;
  return markdown.blocks.flatMap((block) =>
    linesOf(block, source).flatMap(({ text, number: line }, at) => {
      const { kind, item } = block;
      const leads = at === 0 && item?.lead?.start === block.start;
      if (leads && (boxOf.has(item) || doneLines.has(block.start + 1))) return [];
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
      const [lookalike, bold = "", task] = OPEN_BOX.exec(text.replace(BROKEN_COLOUR, "")) ?? [];
      if (lookalike) {
        const found = oneLine(text.replaceAll("\u00a0", "<no-break space>"), 60);
        const problem = `looks like a task, but Markdown does not read "${found}" as one`;
        throw refusalAt(file, line, `${problem}. Write it as "- [ ] ${oneLine(bold + task, 60)}", with plain spaces.`);
      }
      if (leads && BOX.test(text)) return skip("it has no text");
      if (leads && UNKNOWN_MARK.test(text)) return skip('its mark is not known; write "[ ]" or "[x]"');
      const reason = IN_TABLE.test(text) ? "it is in a table" : whyNoSetting(text);
      return reason ? skip(reason) : [];
    }),
  );
}

function isUnclosed({ kind, start, end }: Block, source: string): boolean {
  const text = source.slice(start, end);
  if (kind === "comment") return !text.includes("-->");
  return kind === "fence" && !text.endsWith(/^(?:`+|~+)/.exec(text)?.[0] ?? "");
}
