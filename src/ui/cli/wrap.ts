import { plainText } from "../../text/text.ts";

const NARROWEST = 40;

/** Output that goes to a pipe is not wrapped, so that `grep` finds whole sentences, unless COLUMNS asks for it. */
export function lineWidth(): number {
  return Math.max(NARROWEST, process.stdout.columns || Number(process.env.COLUMNS) || Infinity);
}

/** Breaks text between words. `lead` starts the first line, and the others are indented as far. A long word stays whole. */
export function wrap(lead: string, text: string, width = lineWidth()): string[] {
  const lines: string[] = [];
  for (const paragraph of plainText(text).split("\n")) {
    const indent = /^ */.exec(paragraph)?.[0] ?? "";
    const [first = "", ...words] = paragraph.trim().split(/\s+/);
    let line = indent + first;
    for (const word of words) {
      const fits = lead.length + line.length + 1 + word.length <= width;
      if (!fits) lines.push(line);
      line = fits ? `${line} ${word}` : indent + word;
    }
    lines.push(line);
  }
  return lines.map((line, index) => ((index === 0 ? lead : " ".repeat(lead.length)) + line).trimEnd());
}
