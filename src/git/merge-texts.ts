import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Checkout, tryGit } from "./git.ts";

/** Long enough that no text has such a line of its own. */
const MARKER_SIZE = 41;
/** A conflict whose base is not empty: a side has changed or removed lines there. */
const EDITED = new RegExp(`^\\|{${MARKER_SIZE}} .*\\r?\\n(?!={${MARKER_SIZE}})`, "m");

/** Null on a conflict. With `keepBothAdditions`, lines that both sides add in one place are no conflict: ours come first. */
export async function mergeTexts(
  checkout: Checkout,
  texts: [ours: string, base: string, theirs: string],
  { keepBothAdditions = false } = {},
): Promise<string | null> {
  const dir = await mkdtemp(join(tmpdir(), "unwedge-"));
  const files = texts.map((_, at) => join(dir, `${at}`));
  const merge = (...flags: string[]) =>
    tryGit(checkout, ["merge-file", "--stdout", "--diff3", `--marker-size=${MARKER_SIZE}`, ...flags, ...files]);
  try {
    await Promise.all(texts.map((text, at) => writeFile(join(dir, `${at}`), text)));
    let merged = await merge();
    if (!merged.ok && keepBothAdditions && !EDITED.test(merged.stdout.toString())) merged = await merge("--union");
    return merged.ok ? merged.stdout.toString() : null;
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

/** `ours` without the one run of lines that `theirs` removes from `base`. Null if it does more, or `ours` has them not just once. */
export function mergeRemoval(texts: [ours: string, base: string, theirs: string]): string | null {
  const [ours = [], base = [], theirs = []] = texts.map((text) => text.split(/(?<=\n)/).filter(Boolean));
  const start = base.findIndex((line, at) => line !== theirs[at]);
  const removed = base.slice(start, start + base.length - theirs.length);
  if (base.length <= theirs.length || base.toSpliced(start, removed.length).join("") !== texts[2]) return null;
  const places = [...ours.keys()].filter((at) => removed.every((line, below) => ours[at + below] === line));
  return places.length === 1 ? ours.toSpliced(places[0] ?? 0, removed.length).join("") : null;
}
