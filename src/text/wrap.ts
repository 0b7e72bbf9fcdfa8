import { wrapAnsi } from "fast-wrap-ansi";
import { plainText } from "./text.ts";

/** Breaks text into printable lines that fit, each indented as its paragraph is. Unless `hard`, a long word stays whole. */
export function wrapped(text: string, columns: number, { hard = true } = {}): string[] {
  const paragraphs = plainText(text).replaceAll("\t", "    ").split("\n");
  return paragraphs.flatMap((paragraph) => {
    const indent = " ".repeat(Math.min(paragraph.search(/[^ ]|$/), columns / 2));
    const lines = wrapAnsi(paragraph, columns - indent.length, { hard }).split("\n");
    return lines.map((line) => indent + line);
  });
}
