// Turns files into git trees and back, and compares trees. None of it changes a checkout's own index unless asked to.

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { type Checkout, type GitOptions, git, gitFields, write } from "./git.ts";
import { joinFields, removeFiles } from "./paths.ts";

/** The mode of a tree's entry for a submodule. */
export const GITLINK = "160000";
export const ABSENT = "000000";

export interface StatusEntry {
  path: string;
  /** The two letters of `git status --porcelain`. */
  code: string;
  /** An ignored folder, or an untracked one that is a repository of its own. */
  isFolder: boolean;
}

export async function status(
  checkout: Checkout,
  flags = ["-uall", "--ignore-submodules=dirty"],
): Promise<StatusEntry[]> {
  const entries = await gitFields(checkout, ["status", "--porcelain", "-z", "--no-renames", ...flags]);
  return entries.map((entry) => ({
    path: entry.slice(3).replace(/\/$/, ""),
    code: entry.slice(0, 2),
    isFolder: entry.endsWith("/"),
  }));
}

export function isUnmerged({ code }: StatusEntry): boolean {
  return code.includes("U") || code === "AA" || code === "DD";
}

/** Brings these entries of the index up to date with their files. Unlike `git add`, it works outside a sparse checkout's patterns. */
export async function stage(checkout: Checkout, entries: StatusEntry[], { env }: GitOptions = {}): Promise<void> {
  const unstaged = entries.filter(({ code, isFolder }) => code[1] !== " " && code !== "!!" && !isFolder);
  const isGone = (entry: StatusEntry) => entry.code[1] === "D" && !isUnmerged(entry);
  const update = async (flags: string[], some: StatusEntry[]) => {
    const input = joinFields(some.map(({ path }) => path));
    if (some.length > 0) await write(checkout, ["update-index", ...flags, "-z", "--stdin"], { env, input });
  };
  await update(["--force-remove"], unstaged.filter(isGone));
  await update(
    ["--add", "--remove", "--replace"],
    unstaged.filter((entry) => !isGone(entry)),
  );
}

/** Gives `work` the options with which git uses an empty index of its own. */
export async function withScratchIndex<T>(checkout: Checkout, work: (options: GitOptions, file: string) => Promise<T>) {
  const file = join(checkout.gitDir, `index.unwedge-${randomUUID()}`);
  try {
    return await work({ env: { GIT_INDEX_FILE: file } }, file);
  } finally {
    await rm(file, { force: true });
  }
}

/** The copy keeps the index's own time, by which git tells which of its entries it cannot trust. */
export async function copyIndex(index: string, copy: string): Promise<void> {
  const { atime, mtime } = await stat(index);
  await copyFile(index, copy);
  await utimes(copy, atime, mtime);
}

/** The tree that a commit of the index and of these changed files would have. */
export function treeOfFiles(checkout: Checkout, entries: StatusEntry[]): Promise<string> {
  return withScratchIndex(checkout, async (options, copy) => {
    const index = join(checkout.gitDir, "index");
    if (existsSync(index)) await copyIndex(index, copy);
    await stage(checkout, entries, options);
    return git(checkout, ["write-tree"], options);
  });
}

export interface TreeEntry {
  path: string;
  mode: string;
  id: string;
}

/** `tree` with these entries in place of its own. */
export function treeWith(checkout: Checkout, tree: string, entries: TreeEntry[]): Promise<string> {
  return withScratchIndex(checkout, async (options) => {
    await git(checkout, ["read-tree", tree], options);
    const input = joinFields(entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}`));
    await git(checkout, ["update-index", "-z", "--index-info"], { ...options, input });
    return git(checkout, ["write-tree"], options);
  });
}

/** `tree` with new content for a file that it has. Only the folders on the way are read, however large the tree is. */
export async function treeWithFile(checkout: Checkout, tree: string, file: TreeEntry): Promise<string> {
  const [name, ...below] = file.path.split("/");
  const entries = await gitFields(checkout, ["ls-tree", "-z", tree]);
  const at = entries.findIndex((entry) => entry.slice(entry.indexOf("\t") + 1) === name);
  const [, , old] = entries[at]?.split(/\s/) ?? [];
  if (!old) throw new Error(`The tree ${tree} has no ${file.path}`);
  entries[at] =
    below.length > 0
      ? `040000 tree ${await treeWithFile(checkout, old, { ...file, path: below.join("/") })}\t${name}`
      : `${file.mode} blob ${file.id}\t${name}`;
  // A partial clone lacks some of the objects.
  return git(checkout, ["mktree", "-z", "--missing"], { input: joinFields(entries) });
}

export interface Difference {
  path: string;
  before: TreeEntry;
  after: TreeEntry;
}

export async function differences(checkout: Checkout, from: string, to: string): Promise<Difference[]> {
  if (from === to) return [];
  const fields = await gitFields(checkout, [
    "diff-tree",
    "-r",
    "-z",
    "--no-renames",
    "--ignore-submodules=none",
    from,
    to,
  ]);
  return fields.flatMap((field, at) => {
    if (at % 2) return [];
    const [oldMode = "", mode = "", oldId = "", id = ""] = field.slice(1).split(" ");
    const path = fields[at + 1] ?? "";
    return { path, before: { path, mode: oldMode, id: oldId }, after: { path, mode, id } };
  });
}

/** Undoes differences from `tree` in the files on disk. Submodules are left alone. */
export async function revertFiles(checkout: Checkout, tree: string, changed: Difference[]): Promise<void> {
  const files = changed.filter(({ before, after }) => before.mode !== GITLINK && after.mode !== GITLINK);
  await removeFiles(
    checkout.root,
    files.flatMap(({ path, before }) => (before.mode === ABSENT ? path : [])),
  );
  const paths = files.flatMap(({ path, before }) => (before.mode === ABSENT ? [] : path));
  if (paths.length === 0) return;
  await withScratchIndex(checkout, async (options) => {
    await git(checkout, ["read-tree", tree], options);
    await write(checkout, ["checkout-index", "--force", "-z", "--stdin"], { ...options, input: joinFields(paths) });
  });
}
