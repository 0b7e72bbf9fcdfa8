// Finds work that a commit of the worktree cannot hold, because it is in a submodule, or in a repository or worktree within.

import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, relative } from "node:path";
import { idOf } from "../git/cat-file.ts";
import { linkedWorktrees } from "../git/checkout.ts";
import { ask, type Checkout, git } from "../git/git.ts";
import { withObjectsOf } from "../git/objects.ts";
import { digestOf, isWithin } from "../git/paths.ts";
import { gitlinks, repositoryAt, submoduleNames } from "../git/submodules.ts";
import { findFiles } from "../git/tree-search.ts";
import { differences, entryAt, GITLINK, limitTo, type StatusEntry, status, treeOfFiles } from "../git/trees.ts";
import { entriesOf } from "../git/writers.ts";
import { shortHash } from "../os/project.ts";
import { restingGitDir } from "./own-git.ts";
import type { OpenWorktree } from "./workspace.ts";

/** How far into an ignored folder a repository is looked for. Such folders can be huge. */
const DEEPEST = 4;

interface NestedWork {
  path: string;
  kind: "submodule" | "worktree" | "repository";
  /** Changes when the work does. */
  digest: string;
}

/** With `paths`, it need look at no others. */
export function statusWithIgnored(checkout: Checkout, paths: string[] = []): Promise<StatusEntry[]> {
  return status(checkout, ["-uall", "--ignored=matching", "--ignore-submodules=dirty", ...limitTo(paths)]);
}

/** Those that were added to the user's repository, and those that the agent added to the workspace's own. */
export function nestedWorktrees(task: Checkout): Checkout[] {
  const all = [task, { ...task, commonDir: restingGitDir(task.root) }].flatMap(linkedWorktrees);
  return all.filter(({ root }) => root.startsWith(`${task.root}/`) && existsSync(root));
}

/** `entries` are from `statusWithIgnored`. */
export async function nestedWork(task: OpenWorktree, entries: StatusEntry[]): Promise<NestedWork[]> {
  const found: NestedWork[] = [];
  const add = (path: string, kind: NestedWork["kind"], digest: string | null) =>
    digest && found.push({ path, kind, digest });
  const worktrees = nestedWorktrees(task);
  for (const nested of worktrees)
    add(
      relative(task.root, nested.root),
      "worktree",
      await worktreeWork(withObjectsOf(nested.commonDir, task), nested),
    );

  const names = await submoduleNames(task);
  for (const { path } of (await mayHaveGitlinks(task, entries)) ? await gitlinks(task) : []) {
    const atBase = (await entryAt(task, task.notes.merge?.commit ?? task.notes.base, path))?.id ?? null;
    const work = await repositoryWork(join(task.root, path), atBase);
    if (atBase || names.has(path)) add(path, "submodule", work);
    else add(path, "repository", work ?? "a link to nowhere");
  }

  for (const { path, code } of entries.filter(({ isFolder }) => isFolder)) {
    for (const root of await repositoriesIn(join(task.root, path), DEEPEST)) {
      if (worktrees.some((nested) => isWithin(root, nested.root))) continue;
      // An ignored clone with no work of its own is a dependency. One that is not ignored was meant to be part of the change.
      const work = await repositoryWork(root, null);
      add(relative(task.root, root), "repository", work ?? (code === "??" ? "a clone" : null));
    }
  }
  return found;
}

/** The index has one only if HEAD does, or something is staged. That is quicker to tell than to list a large index. */
async function mayHaveGitlinks(task: OpenWorktree, entries: StatusEntry[]): Promise<boolean> {
  if (entries.some(({ code }) => !["??", "!!", " M", " D"].includes(code))) return true;
  return (await findFiles(task, "HEAD", "gitlinks", ({ mode }) => mode === GITLINK)).size > 0;
}

/** Says what is in the way, leaving out what the setup left. Null if nothing is. */
export async function describeNestedWork(task: OpenWorktree, entries: StatusEntry[]): Promise<string | null> {
  const leftovers = new Map(task.notes.leftoverRepositories);
  const work = (await nestedWork(task, entries)).filter(({ path, digest }) => leftovers.get(path) !== digest);
  const places = work.map(({ path, kind }) => `the ${kind === "submodule" ? kind : `nested ${kind}`} ${path}`);
  return places.length > 0 ? `there is work in ${places.join(" and ")}, which ${task.branch} does not hold` : null;
}

async function repositoriesIn(dir: string, depth: number): Promise<string[]> {
  if (dir.endsWith("/node_modules")) return [];
  const children = await readdir(dir, { withFileTypes: true }).catch(() => []);
  if (children.some(({ name }) => name === ".git")) return [dir];
  const found: string[] = [];
  for (const child of children)
    if (depth > 0 && child.isDirectory()) found.push(...(await repositoriesIn(join(dir, child.name), depth - 1)));
  return found;
}

/** A digest of a repository's uncommitted files and unpushed commits, or null if it has none. `known` is a commit that is safe. */
export async function repositoryWork(root: string, known: string | null): Promise<string | null> {
  const repository = await repositoryAt(root);
  if (!repository) {
    // git does not see files in the folder of a submodule that is not checked out.
    const files = entriesOf(root).filter((file) => !file.endsWith("/.git"));
    return files.length > 0 ? shortHash(files.join()) : null;
  }
  const safe = ["--remotes", ...(known ? [known] : [])];
  const hasRemote = (await git(repository, ["remote"])) !== "";
  // A clone of one tag has no remote branch.
  if (hasRemote && !known) safe.push("--tags");
  const tips = ["HEAD", "--branches", "refs/stash"];
  const parts = [
    await git(repository, ["rev-list", "--ignore-missing", "--max-count=1", ...tips, "--not", ...safe, "--"]),
  ];
  for (const { path } of await status(repository, ["-uall", "--ignore-submodules=none"]))
    parts.push(path, await digestOf(root, path));
  return parts.join("") ? shortHash(parts.join("\0"), 16) : null;
}

/** A nested worktree's tree, or null if the task has taken in its work: by a merge, by cherry-picks, or by copying its files. */
async function worktreeWork(task: Checkout, nested: Checkout): Promise<string | null> {
  const [uncommitted, head] = [await status(nested), await idOf(nested, "HEAD")];
  const tree = await treeOfFiles(nested, uncommitted);
  const fork = head && (await ask(task, ["merge-base", "HEAD", head]));
  if (!fork || uncommitted.some(({ isFolder }) => isFolder)) return tree;
  if (uncommitted.length === 0 && !(await git(task, ["cherry", "HEAD", head])).includes("+")) return null;
  const changed = new Set((await differences(task, fork, tree)).map(({ path }) => path));
  const lacking = await differences(task, await treeOfFiles(task, await status(task)), tree);
  return lacking.some(({ path }) => changed.has(path)) ? tree : null;
}
