// For tasks that work in the user's own checkout: what they changed, and what it held before.

import { constants } from "node:fs";
import { cp } from "node:fs/promises";
import { join, resolve } from "node:path";
import { idOf } from "../git/cat-file.ts";
import { compare } from "../git/change.ts";
import { checkoutAround, linkedWorktrees } from "../git/checkout.ts";
import { type Checkout, git } from "../git/git.ts";
import { isWithin, pathFrom, realPath } from "../git/paths.ts";
import { gitlinks } from "../git/submodules.ts";
import {
  ABSENT,
  commitTree,
  differences,
  GITLINK,
  type StatusEntry,
  status,
  type TreeEntry,
  treeOfFiles,
  treeWith,
} from "../git/trees.ts";
import { ignoredPaths } from "./include.ts";
import type { Change } from "./model.ts";
import { repositoryWork } from "./nested.ts";

const COPY_LIMIT_MS = 120_000;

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

/** A commit of the snapshot `before`. A snapshot has a digest in place of a changed submodule's commit, which is put back. */
export async function commitOfSnapshot(checkout: Checkout, before: string): Promise<string> {
  const head = await idOf(checkout, "HEAD");
  const links = (head ? await differences(checkout, head, before) : []).filter(({ after }) => after.mode === GITLINK);
  const entries = links.map(({ before }) => (before.mode === ABSENT ? { ...before, mode: "0" } : before));
  const tree = entries.length > 0 ? await treeWith(checkout, before, entries) : before;
  return commitTree(checkout, tree, head ? [head] : [], "The files before the task");
}

/** A check in place may need any file that git ignores there. They are copied, since it could write through a link. */
export async function copyIgnored(checkout: Checkout, to: string, stateDir: string): Promise<void> {
  const skipped = [realPath(stateDir), ...linkedWorktrees(checkout).map(({ root }) => root)].filter(
    (dir) => !isWithin(checkout.root, dir),
  );
  const deadline = Date.now() + COPY_LIMIT_MS;
  const filter = (path: string) => Date.now() < deadline && !skipped.some((dir) => isWithin(path, dir));
  const options = {
    recursive: true,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
  };
  // A socket cannot be copied, and a file may have gone.
  for (const path of await ignoredPaths(checkout))
    await cp(resolve(checkout.root, path), resolve(to, path), { ...options, filter }).catch(() => {});
  if (Date.now() >= deadline) throw new Error(`The ignored files in ${checkout.root} are too large to copy`);
}
