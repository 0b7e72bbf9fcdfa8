import { plainText } from "../../text/text.ts";

/** Roughly the characters that take two columns. Those beyond U+FFFF have a length of two anyway. */
const WIDE = /[\u1100-\u115f\u2600-\ud7ff\uf900-\uffff]/g;

/** Breaks text into printable lines that fit, at a space if there is one. */
export function wrapped(text: string, columns: number): string[] {
  const paragraphs = plainText(text).replaceAll("\t", "    ").split("\n");
  return paragraphs.flatMap((paragraph) => (widthOf(paragraph) <= columns ? paragraph : broken(paragraph, columns)));
}

function broken(paragraph: string, columns: number): string[] {
  const lines: string[] = [];
  let line = "";
  for (const character of paragraph) {
    if (widthOf(line + character) > columns) {
      const space = line.lastIndexOf(" ");
      const end = space > line.length / 2 ? space + 1 : line.length;
      lines.push(line.slice(0, end));
      line = line.slice(end);
    }
    line += character;
  }
  return [...lines, line];
}

function widthOf(text: string): number {
  return text.length + (text.match(WIDE)?.length ?? 0);
}
