// Small changes to a plan that leave the rest of it as it was written.

import { closeSync, existsSync, openSync, realpathSync, renameSync, statSync, writeFileSync, writeSync } from "node:fs";
import { LIMITS } from "../contract/limits.ts";
import { readUserFileSync } from "../os/files.ts";
import type { Span } from "./markdown.ts";

export interface Edit extends Span {
  mark: string;
}

/** Applies what `editsFor` makes of the file as it is now. Returns false if that is nothing, or the file is gone. */
export async function rewrite(file: string, editsFor: (source: string) => Promise<Edit[]>): Promise<boolean> {
  const read = () => (existsSync(file) ? readUserFileSync(file, LIMITS.planBytes, true) : null);
  const source = read();
  if (source === null) return false;
  const edits = await editsFor(source);
  // The file may have been saved while it was parsed, which would move the edits' places.
  if (read() !== source) return rewrite(file, editsFor);
  if (edits.length === 0) return false;
  if (edits.every(({ start, end, mark }) => end - start === 1 && mark.length === 1)) overwrite(file, source, edits);
  else replace(realpathSync(file), edited(source, edits));
  return true;
}

export function edited(source: string, edits: Edit[]): string {
  let [text, from] = ["", 0];
  for (const { start, end, mark } of edits.toSorted((a, b) => a.start - b.start)) {
    text += source.slice(from, start) + mark;
    from = end;
  }
  return text + source.slice(from);
}

/** Writes only the marks, so that a crash or another writer cannot damage the file. */
function overwrite(file: string, source: string, edits: Edit[]): void {
  const fd = openSync(file, "r+");
  try {
    let [from, bytes] = [0, 0];
    for (const { start, mark } of edits) {
      bytes += Buffer.byteLength(source.slice(from, start));
      from = start;
      writeSync(fd, mark, bytes);
    }
  } finally {
    closeSync(fd);
  }
}

function replace(file: string, text: string): void {
  writeFileSync(`${file}.tmp`, text, { mode: statSync(file).mode });
  renameSync(`${file}.tmp`, file);
}
