import { ask, gitFields } from "../git/git.ts";
import { digestOf, textOf } from "../git/paths.ts";
import { isUnmerged, type StatusEntry } from "../git/trees.ts";
import type { OpenWorktree } from "./workspace.ts";

/** A conflicted file counts as resolved without `git add` if it has been edited, and has no markers left. */
export async function unresolvedAmong(task: OpenWorktree, entries: StatusEntry[]): Promise<string[]> {
  const asLeft = new Map(task.notes.merge?.conflicts);
  const unresolved: string[] = [];
  for (const { path, code } of entries.filter(isUnmerged)) {
    const text = await textOf(task.root, path);
    const couldHaveMarkers = (code === "UU" || code === "AA") && !text.includes("\0");
    const untouched = asLeft.has(path) ? asLeft.get(path) === (await digestOf(task.root, path)) : !couldHaveMarkers;
    if (untouched || countMarkers(text) > 0) unresolved.push(path);
  }
  return unresolved;
}

/** Staged files that have gained conflict markers. A new file may have them on purpose, unless our merge made it. */
export async function filesWithMarkers(task: OpenWorktree, base: string): Promise<string[]> {
  const filter = task.notes.merge ? "--diff-filter=AM" : "--diff-filter=M";
  const suspects = await gitFields(task, [
    "diff-index",
    "--cached",
    "--name-only",
    "-z",
    filter,
    "-G^(<{7}|>{7}) ",
    base,
    "--",
  ]);
  const marked: string[] = [];
  for (const path of suspects) {
    const before = await ask(task, ["cat-file", "blob", `${base}:${path}`]);
    if (before === null && !new Map(task.notes.merge?.conflicts).has(path)) continue;
    if (countMarkers(await textOf(task.root, path)) > countMarkers(before ?? "")) marked.push(path);
  }
  return marked;
}

function countMarkers(text: string): number {
  return text.match(/^(<{7}|>{7}) /gm)?.length ?? 0;
}
