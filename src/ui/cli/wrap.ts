import { wrapped } from "../../text/wrap.ts";

const NARROWEST = 40;

/** Output that goes to a pipe is not wrapped, so that `grep` finds whole sentences, unless COLUMNS asks for it. */
export function lineWidth(): number {
  return Math.max(NARROWEST, process.stdout.columns || Number(process.env.COLUMNS) || Infinity);
}

/** Breaks text between words. `lead` starts the first line, and the others are indented as far. A long word stays whole. */
export function wrap(lead: string, text: string, width = lineWidth()): string[] {
  const lines = wrapped(text, width - lead.length, { hard: false });
  return lines.map((line, index) => ((index === 0 ? lead : " ".repeat(lead.length)) + line).trimEnd());
}
