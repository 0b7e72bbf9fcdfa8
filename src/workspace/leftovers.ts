// Keeps out of a task's commits what is not its work: the setup's leftovers, included files, caches and builds.

import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { gitFields, write } from "../git/git.ts";
import { digestOf, digestsOf, isWithin, joinFields, onDisk, removeFiles, samePlaceIn } from "../git/paths.ts";
import { saveFiles } from "../git/saved.ts";
import { updateSubmodules } from "../git/submodules.ts";
import { entryAt, type StatusEntry, status } from "../git/trees.ts";
import { buildFoldersAmong, cacheFolderOf } from "./caches.ts";
import { movedCopies } from "./include.ts";
import { nestedWork, statusWithIgnored } from "./nested.ts";
import { entryOf, noteSaved } from "./pool.ts";
import { note, type OpenWorktree } from "./workspace.ts";

/** The files that are still as the setup hook left them. */
export async function untouchedLeftovers(task: OpenWorktree): Promise<Set<string>> {
  const untouched = new Set<string>();
  for (const [path, digest] of task.notes.leftovers)
    if ((await digestOf(task.root, path)) === digest) untouched.add(path);
  return untouched;
}

/** The folders of caches and builds that the task has made. `staged` are paths that differ between the index and the base. */
export async function generatedFolders(task: OpenWorktree, entries: StatusEntry[], staged: string[] = []) {
  const untracked = entries.flatMap(({ path, code }) => (code === "??" ? path : []));
  const caches = [...untracked, ...staged].flatMap((path) => cacheFolderOf(path) ?? []);
  const folders = [...new Set([...caches, ...buildFoldersAmong(untracked.filter((path) => !cacheFolderOf(path)))])];
  if (folders.length === 0) return [];
  const base = task.notes.merge?.commit ?? task.notes.base;
  const tracked = new Set(await gitFields(task, ["ls-tree", "-r", "-d", "-z", "--name-only", base]));
  const paths = new Set([...entries.map(({ path }) => path), ...staged]);
  // Fixtures, say, that the project tracks in a folder of such a name, and that the work has moved.
  const wasMoved = (folder: string) =>
    [...paths].some((path) => {
      const now = !isWithin(path, folder) && samePlaceIn(folder, path);
      return now && paths.has(now) && !existsSync(onDisk(task.root, path));
    });
  return folders.filter((folder) => !tracked.has(folder) && !wasMoved(folder)).sort();
}

/** Resolves to a test of whether a path is kept out of the task's commits. Included files that have moved are looked for among `changed`. */
export async function leftOutTest(task: OpenWorktree, changed: { path: string }[], generated: string[]) {
  const included = entryOf(task.root)?.included ?? [];
  const moved: string[] = [];
  for (const path of await movedCopies(
    task.repo,
    task.root,
    included,
    changed.map(({ path }) => path),
  ))
    if (!(await entryAt(task, task.notes.merge?.commit ?? task.notes.base, path))) moved.push(path);
  const paths = new Set([...(await untouchedLeftovers(task)), ...generated, ...included, ...moved]);
  const isLeftOut = (path: string): boolean => path !== "." && (paths.has(path) || isLeftOut(dirname(path)));
  return isLeftOut;
}

/** The uncommitted changes that are the task's work. */
export async function uncommittedWork(task: OpenWorktree, known?: StatusEntry[]): Promise<StatusEntry[]> {
  const entries = (known ?? (await status(task))).filter(({ code }) => code !== "!!");
  if (entries.length === 0) return [];
  const isLeftOut = await leftOutTest(task, entries, await generatedFolders(task, entries));
  return entries.filter(({ path }) => !isLeftOut(path));
}

/** Saves edits that are about to be removed, and notes that, so that the task names them when it ends. */
export async function saveEdits(task: OpenWorktree, name: string, edits: StatusEntry[], evenIfNone = false) {
  const ref = await saveFiles(task, `${basename(task.branch)}-${name}`, edits, evenIfNone);
  if (ref) noteSaved(task.root, { kind: "uncommitted", ref, files: edits.map(({ path }) => path) });
  return ref;
}

/** Call this before the setup runs, so that an earlier attempt's work is not taken for the setup's. */
export async function beforeSetup(task: OpenWorktree): Promise<void> {
  if (task.notes.beforeSetup) return;
  const leftovers = new Map(task.notes.leftoverRepositories);
  const entries = await statusWithIgnored(task);
  const nested = (await nestedWork(task, entries)).filter(({ path, digest }) => leftovers.get(path) !== digest);
  note(task, { beforeSetup: [...(await uncommittedWork(task, entries)), ...nested].map(({ path }) => path) });
}

/** Call this once the setup has run. What it left is committed only if the agent then changes it. */
export async function noteLeftovers(task: OpenWorktree): Promise<void> {
  if (!task.notes.beforeSetup) return;
  const earlier = new Set(task.notes.beforeSetup);
  const entries = await statusWithIgnored(task);
  const isInCache = (path: string, code: string) => code === "??" && cacheFolderOf(path) !== null;
  const files = entries.filter(({ path, code }) => code !== "!!" && !earlier.has(path) && !isInCache(path, code));
  const nested = (await nestedWork(task, entries)).filter(({ path }) => !earlier.has(path));
  note(task, {
    beforeSetup: null,
    leftovers: await digestsOf(
      task.root,
      files.map(({ path }) => path),
    ),
    leftoverRepositories: nested.map(({ path, digest }) => [path, digest]),
  });
}

/** Puts the task's own files back to HEAD, which ends any merge. */
export async function discardUncommitted(task: OpenWorktree, endMerge = false): Promise<void> {
  const kept = new Set(task.notes.leftovers.map(([path]) => path));
  let entries = await statusWithIgnored(task);
  const isLeftOut = await leftOutTest(task, entries, await generatedFolders(task, entries));
  const unwanted = () =>
    entries.filter(({ path, code, isFolder }) => code !== "!!" && !isFolder && !kept.has(path) && !isLeftOut(path));
  if (endMerge || entries.some(({ code }) => !" ?!".includes(code.charAt(0)))) {
    await write(task, ["reset", "--quiet"]);
    entries = await statusWithIgnored(task);
  }
  // Tracked files come first, since a changed .gitignore may have exposed files that are to stay.
  const tracked = unwanted().flatMap(({ path, code }) => (code === "??" ? [] : path));
  if (tracked.length > 0) {
    await write(task, ["checkout-index", "--force", "--index", "-z", "--stdin"], { input: joinFields(tracked) });
    entries = await statusWithIgnored(task);
    // Only a submodule that has moved to another commit can still differ.
    if (unwanted().some(({ code }) => code === " M")) await updateSubmodules(task, task.repo.root);
  }
  await removeFiles(
    task.root,
    unwanted().flatMap(({ path, code }) => (code === "??" ? path : [])),
  );
}

/** Gives up the leftovers of setup at these paths, which a merge is about to change. */
export async function dropLeftovers(task: OpenWorktree, paths: Set<string>): Promise<void> {
  const dropped = task.notes.leftovers.filter(([path]) => paths.has(path));
  if (dropped.length === 0) return;
  for (const [path, digest] of dropped) if (digest !== "folder") await rm(onDisk(task.root, path), { force: true });
  note(task, { leftovers: task.notes.leftovers.filter(([path]) => !paths.has(path)) });
}
