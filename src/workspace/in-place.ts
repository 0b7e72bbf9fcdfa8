// For tasks that work in the user's own checkout: what they changed, and how to take it back.

import { basename, join } from "node:path";
import { compare } from "../git/change.ts";
import { checkoutAround, unfinishedCommand } from "../git/checkout.ts";
import { type Checkout, git, idOf, resetPaths, write } from "../git/git.ts";
import { awaitIndex } from "../git/move-branch.ts";
import { isWithin, pathFrom } from "../git/paths.ts";
import { savedRef, saveTree } from "../git/saved.ts";
import { gitlinks } from "../git/submodules.ts";
import {
  differences,
  GITLINK,
  revertFiles,
  type StatusEntry,
  status,
  type TreeEntry,
  treeOfFiles,
  treeWith,
} from "../git/trees.ts";
import type { Change } from "./model.ts";
import { repositoryWork } from "./nested.ts";

export interface InPlaceOptions {
  /** Our own files and folders, as given to `snapshot`. */
  ownPaths?: string[];
  planFile?: string;
}

/** Tests whether a path from the checkout's root is among our own, or is the temporary file that replaces one. */
function ownPathTest({ root }: Checkout, ownPaths: string[] = []): (path: string) => boolean {
  const own = ownPaths.flatMap((path) => pathFrom(root, path) || []);
  return (path) => own.some((folder) => isWithin(path, folder) || path === `${folder}.tmp`);
}

export async function changedFiles(checkout: Checkout, ownPaths?: string[]): Promise<StatusEntry[]> {
  const isOwn = ownPathTest(checkout, ownPaths);
  return (await status(checkout)).filter(({ path }) => !isOwn(path));
}

/** The id of a git tree of the files as they are, untracked ones too. Null outside git. */
export async function snapshot(cwd: string, ownPaths: string[]): Promise<string | null> {
  const checkout = await checkoutAround(cwd);
  return checkout && snapshotOf(checkout, ownPaths);
}

/** A tree cannot hold the work in a submodule or nested repository, so a digest of that work stands where its commit would. */
async function snapshotOf(checkout: Checkout, ownPaths?: string[]): Promise<string> {
  const entries = await changedFiles(checkout, ownPaths);
  const tree = await treeOfFiles(checkout, entries);
  const nested = [
    ...(await gitlinks(checkout)),
    ...entries.flatMap(({ path, isFolder }) => (isFolder ? { path, id: null } : [])),
  ];
  const digests: TreeEntry[] = [];
  for (const { path, id } of nested) {
    const input = await repositoryWork(join(checkout.root, path), id);
    if (input) digests.push({ path, mode: GITLINK, id: await git(checkout, ["hash-object", "--stdin"], { input }) });
  }
  return digests.length > 0 ? treeWith(checkout, tree, digests) : tree;
}

/** The checkout in which the snapshot `before` was taken. */
export async function checkoutOfSnapshot(cwd: string, before: string): Promise<Checkout> {
  const checkout = await checkoutAround(cwd);
  if (checkout && (await idOf(checkout, `${before}^{tree}`))) return checkout;
  throw new Error(
    `The repository at ${cwd} no longer has the files as they were before the task: it was removed, replaced or pruned`,
  );
}

/** What has changed since the snapshot `before`. */
export async function describeInPlace(cwd: string, before: string, options: InPlaceOptions = {}): Promise<Change> {
  const checkout = await checkoutOfSnapshot(cwd, before);
  const plan = pathFrom(checkout.root, options.planFile);
  const { change } = await compare(checkout, before, await snapshotOf(checkout, options.ownPaths), plan);
  return change;
}

/**
 * Saves the files to a ref, and puts them back to the snapshot `before`. The plan, our own paths, ignored files, nested
 * repositories and commits stay. Returns the ref, or null if there was nothing to put back.
 */
export async function restoreInPlace(
  cwd: string,
  before: string,
  name: string,
  options: InPlaceOptions = {},
): Promise<string | null> {
  const checkout = await checkoutOfSnapshot(cwd, before);
  const plan = pathFrom(checkout.root, options.planFile);
  const isOwn = ownPathTest(checkout, options.ownPaths);
  const look = async () => {
    const tree = await treeOfFiles(checkout, await changedFiles(checkout, options.ownPaths));
    const changed = (await differences(checkout, before, tree)).filter(
      ({ path, before, after }) => path !== plan && !isOwn(path) && before.mode !== GITLINK && after.mode !== GITLINK,
    );
    return { tree, changed };
  };
  let now = await look();
  // If a crash cut an earlier call short, its ref is the one that has all of the work.
  const earlier = (await idOf(checkout, savedRef(name))) && savedRef(name);
  if (now.changed.length === 0) return earlier;
  const ref = await saveTree(checkout, name, now.tree);
  // The rules for ignoring go back first, so that a file which they hid before the task is not taken for a new one.
  const rules = now.changed.filter(({ path }) => basename(path) === ".gitignore");
  const paths = new Set(now.changed.map(({ path }) => path));
  if (rules.length > 0) {
    await revertFiles(checkout, before, rules);
    now = await look();
    if (now.changed.some(({ path }) => !paths.has(path))) await saveTree(checkout, name, now.tree);
  }
  await revertFiles(checkout, before, now.changed);
  await unstage(checkout, paths);
  return earlier ?? ref;
}

/** What the task staged would otherwise be in the next commit that anyone makes. */
async function unstage(checkout: Checkout, paths: Set<string>): Promise<void> {
  const staged = (await status(checkout, ["-uno"])).filter(({ path, code }) => paths.has(path) && code[0] !== " ");
  if (staged.length === 0 || !(await awaitIndex(checkout))) return;
  await resetPaths(
    checkout,
    "HEAD",
    staged.map(({ path }) => path),
  );
  // A merge that was concluded without its files would count as merged.
  if (unfinishedCommand(checkout) === "merge") await write(checkout, ["merge", "--quit"]);
}
