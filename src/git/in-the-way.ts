// Finds what a checkout would lose if its files were moved to another commit.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Checkout, gitFields, LITERAL_PATHS, tryGit } from "./git.ts";
import { awaitIndex } from "./move-branch.ts";
import { isWithin, statOf } from "./paths.ts";
import { ABSENT, type Difference, GITLINK, limitTo, status } from "./trees.ts";

/** The files among these that the user has changed. */
export async function modifiedAmong(checkout: Checkout, paths: string[]): Promise<string[]> {
  const [entries, hidden] = await Promise.all([
    status(checkout, ["-uno", "--ignore-submodules=all", ...limitTo(paths)]),
    hiddenEdits(checkout, paths),
  ]);
  // A git that is at work in the checkout makes files look modified.
  const isBusy = entries.length > 0 && existsSync(join(checkout.gitDir, "index.lock"));
  if (isBusy && (await awaitIndex(checkout))) return modifiedAmong(checkout, paths);
  const modified = new Set([...entries.map(({ path }) => path), ...hidden]);
  return paths.filter((path) => modified.has(path));
}

/** Edits to files that are marked assume-unchanged or skip-worktree, which `git status` does not show. */
async function hiddenEdits(checkout: Checkout, paths: string[]): Promise<string[]> {
  const [wanted, edited] = [new Set(paths), [] as string[]];
  // An entry is "TAG MODE ID STAGE<tab>PATH".
  for (const entry of await gitFields(
    checkout,
    ["ls-files", "--stage", "-v", "-z", ...limitTo(paths)],
    LITERAL_PATHS,
  )) {
    const path = entry.slice(entry.indexOf("\t") + 1);
    if (!/^[hSs]/.test(entry) || !wanted.has(path) || !(await statOf(checkout.root, path))?.isFile()) continue;
    const { stdout } = await tryGit(checkout, ["hash-object", "--", path]);
    if (stdout.toString().trim() !== entry.split(" ")[2]) edited.push(path);
  }
  return edited;
}

/** git refuses to overwrite an untracked file, but deletes an ignored one. */
export async function untrackedInTheWay(checkout: Checkout, changed: Difference[]): Promise<string[]> {
  const removed = new Set(changed.flatMap(({ path, after }) => (after.mode === ABSENT ? path : [])));
  const found = new Set<string>();
  for (const { path, after } of changed.filter(({ before }) => before.mode === ABSENT)) {
    const taken = await whatIsAt(checkout, path, after.mode === GITLINK);
    for (const file of taken) if (!removed.has(file)) found.add(file);
  }
  return [...found];
}

/** The files that have to go for `path` to be written: one that is there or on the way there, or all in a folder of that name. */
async function whatIsAt(checkout: Checkout, path: string, isSubmodule: boolean): Promise<string[]> {
  const names = path.split("/");
  for (const step of names.map((_, at) => names.slice(0, at + 1).join("/"))) {
    const stat = await statOf(checkout.root, step);
    if (!stat?.isDirectory()) return stat ? [step] : [];
  }
  if (isSubmodule) return [];
  const flags = ["--cached", "--others", "--directory", "--no-empty-directory", "-z"];
  const within = await gitFields(checkout, ["ls-files", ...flags, ...limitTo([path])], LITERAL_PATHS);
  return within.filter((file) => isWithin(file, path));
}
