// Turns files into git trees and back, and compares trees. None of it changes a checkout's own index unless asked to.

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { RecentResults } from "../os/recent-results.ts";
import { readObject, requireId } from "./cat-file.ts";
import { identity } from "./config.ts";
import { type Checkout, type GitOptions, git, gitFields, LITERAL_PATHS, write } from "./git.ts";
import { isPlainText, joinFields, removeFiles, splitFields } from "./paths.ts";

/** The mode of a tree's entry for a submodule. */
export const GITLINK = "160000";
export const ABSENT = "000000";
export const FOLDER = "040000";
/** git compares each file with each path that it is given. With more paths than this, it is better given none. */
export const MOST_PATHS = 100;

/** Several steps of a task ask about the same two trees. */
const comparisons = new RecentResults<Difference[]>({ most: 16, forMs: 5000 });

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
  const entries = await gitFields(checkout, ["status", "--porcelain", "-z", "--no-renames", ...flags], LITERAL_PATHS);
  return entries.map((entry) => ({
    path: entry.slice(3).replace(/\/$/, ""),
    code: entry.slice(0, 2),
    isFolder: entry.endsWith("/"),
  }));
}

/** The arguments that limit a git command to these paths, or none if a command line cannot well hold them. */
export function limitTo(paths: string[]): string[] {
  return paths.length <= MOST_PATHS && paths.every((path) => isPlainText(path)) ? ["--", ...paths] : [];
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

/** The files and folders at the top of a tree, or of a commit. */
async function listTree(checkout: Checkout, tree: string): Promise<TreeEntry[]> {
  const { id, content } = await readObject(checkout, `${tree}^{tree}`);
  const entries: TreeEntry[] = [];
  // An entry is "MODE NAME", a NUL, and the bytes of an id.
  for (let at = 0; at < content.length; ) {
    const [nameAt, idAt] = [content.indexOf(" ", at) + 1, content.indexOf(0, at) + 1];
    const mode = content.toString("latin1", at, nameAt - 1).padStart(6, "0");
    const [path = ""] = splitFields(content.subarray(nameAt, idAt));
    at = idAt + id.length / 2;
    entries.push({ path, mode, id: content.toString("hex", idAt, at) });
  }
  return entries;
}

/** What a tree or a commit has at `path`, if anything. */
export async function entryAt(checkout: Checkout, tree: string, path: string): Promise<TreeEntry | null> {
  let entry: TreeEntry | undefined = { path, mode: FOLDER, id: tree };
  for (const name of path.split("/"))
    entry = entry?.mode === FOLDER ? (await listTree(checkout, entry.id)).find((one) => one.path === name) : undefined;
  return entry ? { ...entry, path } : null;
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
  const entries = await listTree(checkout, tree);
  const old = entries.find(({ path }) => path === name);
  if (!old) throw new Error(`The tree ${tree} has no ${file.path}`);
  if (below.length > 0) old.id = await treeWithFile(checkout, old.id, { ...file, path: below.join("/") });
  else Object.assign(old, { mode: file.mode, id: file.id });
  const typeOf = (mode: string) => (mode === FOLDER ? "tree" : mode === GITLINK ? "commit" : "blob");
  const input = joinFields(entries.map(({ mode, id, path }) => `${mode} ${typeOf(mode)} ${id}\t${path}`));
  // A partial clone lacks some of the objects.
  return git(checkout, ["mktree", "-z", "--missing"], { input });
}

export interface Difference {
  path: string;
  before: TreeEntry;
  after: TreeEntry;
}

export async function differences(checkout: Checkout, from: string, to: string): Promise<Difference[]> {
  if (from === to) return [];
  const trees = await Promise.all([from, to].map((revision) => requireId(checkout, `${revision}^{tree}`)));
  return trees[0] === trees[1] ? [] : comparisons.get(trees.join(), () => compareTrees(checkout, trees));
}

async function compareTrees(checkout: Checkout, trees: string[]): Promise<Difference[]> {
  const fields = await gitFields(checkout, [
    "diff-tree",
    "-r",
    "-z",
    "--no-renames",
    "--ignore-submodules=none",
    ...trees,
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

/** Makes a commit that is on no branch. */
export async function commitTree(
  checkout: Checkout,
  tree: string,
  parents: string[],
  message: string,
): Promise<string> {
  const args = ["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent])];
  return git(checkout, args, { env: await identity(checkout), input: `${message.replaceAll("\0", "").trim()}\n` });
}
