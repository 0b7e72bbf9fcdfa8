// A patch as files and numbered lines, for reading.

import { diffWordsWithSpace, parsePatch, type StructuredPatch } from "diff";
import { plainText } from "../../../text/text.ts";

const GENERATED_PATH =
  /(^|\/)([\w.-]*[.-]lock(\.json|\.yaml|b)?|go\.sum|npm-shrinkwrap\.json)$|\.(min\.\w+|map|snap|pb\.go)$|(^|\/)(dist|vendor|__generated__)\//;
const GENERATED_MARK = /@generated|do not edit/i;
/** Longer lines are not compared word by word, which takes time that grows with the square of their length. */
const LONGEST_COMPARED = 600;

export interface DiffFile {
  path: string;
  /** Such as "new", or "renamed from old.ts". Empty for a plain edit. */
  how: string;
  added: number;
  removed: number;
  isGenerated: boolean;
  lines: DiffLine[];
}

export interface DiffLine {
  kind: "hunk" | "added" | "removed" | "context";
  /** In the new file, or for a removed line in the old one. */
  number: number;
  text: string;
  /** The line that it replaces, or that replaces it. */
  other?: string;
}

export function filesOf(patch: string): DiffFile[] {
  return (patch.trim() ? parsePatch(patch) : []).map((file) => {
    const [from, to] = [file.oldFileName, file.newFileName].map((name = "") => plainText(name.replace(/^[ab]\//, "")));
    const path = (file.isDelete ? from : to) ?? "";
    const lines = file.hunks.flatMap(linesOf);
    const count = (kind: DiffLine["kind"]) => lines.filter((line) => line.kind === kind).length;
    const isMarked = lines.slice(0, 6).some(({ number, text }) => number <= 5 && GENERATED_MARK.test(text));
    const isGenerated = GENERATED_PATH.test(path) || isMarked;
    return { path, how: howOf(file, from), added: count("added"), removed: count("removed"), isGenerated, lines };
  });
}

function howOf({ isCreate, isDelete, isRename, isBinary, oldMode, newMode }: StructuredPatch, from = ""): string {
  const mode = oldMode && newMode && oldMode !== newMode && `mode ${oldMode} to ${newMode}`;
  return [isCreate && "new", isDelete && "deleted", isRename && `renamed from ${from}`, isBinary && "binary", mode]
    .filter(Boolean)
    .join(", ");
}

function linesOf({ oldStart, newStart, lines: raw }: StructuredPatch["hunks"][number]): DiffLine[] {
  const lines: DiffLine[] = [{ kind: "hunk", number: newStart, text: "" }];
  let [oldNumber, newNumber] = [oldStart, newStart];
  let unpaired: DiffLine[] = [];
  for (const line of raw.filter((one) => !one.startsWith("\\"))) {
    const kind = line.startsWith("+") ? "added" : line.startsWith("-") ? "removed" : "context";
    const shown: DiffLine = { kind, number: kind === "removed" ? oldNumber : newNumber, text: line.slice(1) };
    if (kind !== "added") oldNumber++;
    if (kind !== "removed") newNumber++;
    if (kind === "context") unpaired = [];
    if (kind === "removed") unpaired.push(shown);
    const replaced = kind === "added" ? unpaired.shift() : undefined;
    if (replaced) [shown.other, replaced.other] = [replaced.text, shown.text];
    lines.push(shown);
  }
  return lines;
}

/** A line's text, split where it differs from its other version. A carriage return shows only if it is what changed. */
export function wordsOf({ text, other }: DiffLine): { text: string; isChanged: boolean }[] {
  const endingChanged = other !== undefined && other.endsWith("\r") !== text.endsWith("\r");
  const shown = (line: string) => plainText(line.replace(/\r$/, endingChanged ? "␍" : ""));
  const whole = [{ text: shown(text), isChanged: false }];
  if (other === undefined || text.length + other.length > LONGEST_COMPARED) return whole;
  const words = diffWordsWithSpace(shown(other), shown(text)).filter(({ removed }) => !removed);
  // Marks help only in a line that is mostly as it was.
  const kept = words.reduce((sum, { added, value }) => sum + (added ? 0 : value.trim().length), 0);
  return kept * 3 < text.trim().length ? whole : words.map(({ value, added }) => ({ text: value, isChanged: added }));
}
