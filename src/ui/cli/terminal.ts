import { styleText } from "node:util";
import { plainText } from "../../text/text.ts";
import { type Tone, toneOf } from "../format/tone.ts";

export function paint(style: Tone, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb"
    ? styleText(style, text, { validateStream: false })
    : text;
}

/** Colours a state or an outcome. */
export function tone(word: string): string {
  const style = toneOf(word);
  return style ? paint(style, word) : word;
}

export function print(...lines: string[]): void {
  process.stdout.write(`${lines.join("\n")}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value));
}

/** Prints a message of our own. It goes to stderr, so that stdout holds only a run's output or a command's result. */
export function say(message: string, style: Tone = "dim"): void {
  process.stderr.write(`${paint(style, `unwedge: ${plainText(message)}`, process.stderr)}\n`);
}

export function complain(message: string): void {
  say(message, "red");
}

/** Aligned columns. On a terminal, the last column is cut to fit. */
export function table(head: string[], rows: string[][], cut = true): string[] {
  const cells = [head, ...rows].map((row) => row.map((cell) => plainText(cell).replace(/\s+/g, " ")));
  const widths = head.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const used = widths.slice(0, -1).reduce((sum, width) => sum + width + 2, 0);
  const room = Math.max(20, ((cut && process.stdout.columns) || Infinity) - used - 1);
  return cells.map((row, index) => {
    const last = row.at(-1) ?? "";
    const lead = row
      .slice(0, -1)
      .map((cell, column) => tone(cell) + " ".repeat((widths[column] ?? 0) - cell.length + 2));
    const line = (lead.join("") + (last.length > room ? `${last.slice(0, room - 1)}…` : last)).trimEnd();
    return index === 0 ? paint("dim", line) : line;
  });
}

/** Waits while the reader is behind, so that a flood is held in the run's file and not in memory. */
export function write(stream: NodeJS.WriteStream, data: string | Uint8Array): Promise<void> | undefined {
  return stream.write(data) ? undefined : new Promise((drained) => stream.once("drain", drained));
}
