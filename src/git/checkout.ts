// Finds the repository that a folder belongs to, and reads its branches.

import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import pLimit from "p-limit";
import { readIfThere } from "../os/files.ts";
import { idOf } from "./cat-file.ts";
import { ask, type Checkout, git, NO_REPOSITORY, tryGit } from "./git.ts";
import { realPath } from "./paths.ts";
import { awaitOrphans, entriesOf } from "./writers.ts";

/** Where refs are kept in a reftable, the file HEAD names this, which no branch can be called. */
export const REFTABLE_HEAD = ".invalid";

/** By root. A checkout whose `.git` has since been removed must not be taken for part of a repository above it. */
const known = new Map<string, Checkout>();
const queues = new Map<string, ReturnType<typeof pLimit>>();

/** Runs `work` once all earlier work with the same key has ended. */
export async function inTurn<T>(key: string, work: () => Promise<T>): Promise<T> {
  const queue = queues.get(key) ?? pLimit(1);
  queues.set(key, queue);
  try {
    return await queue(work);
  } finally {
    if (queue.activeCount + queue.pendingCount === 0 && queues.get(key) === queue) queues.delete(key);
  }
}

/** Runs `work` while this daemon makes no other landing or tick in the repository. */
export function withLandingLock<T>({ commonDir }: Checkout, work: () => Promise<T>): Promise<T> {
  return inTurn(`landing in ${commonDir}`, work);
}

export function rememberCheckout(checkout: Checkout): Checkout {
  known.set(checkout.root, checkout);
  return checkout;
}

export function forgetCheckout(root: string): void {
  known.delete(root);
}

/** The checkout whose root is exactly `root`. git is asked, so that its check of the folder's owner applies. */
export async function readCheckout(root: string): Promise<Checkout> {
  const { ok, stdout, problem } = await tryGit(
    { root, gitDir: "", commonDir: "" },
    ["rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir"],
    { env: { ...NO_REPOSITORY, GIT_CEILING_DIRECTORIES: dirname(root) } },
  );
  const [top, gitDir = "", commonDir = ""] = stdout.toString().split("\n");
  if (!ok || top !== root)
    throw new Error(`git cannot use ${root}: ${problem || "it is not the root of a repository"}`);
  return { root, gitDir, commonDir: realPath(resolve(root, commonDir)) };
}

/** The checkout at `path` itself, once no git of a dead daemon is at work in its repository. */
export async function checkoutAt(path: string): Promise<Checkout> {
  const root = realPath(path);
  const earlier = known.get(root);
  const checkout = earlier && existsSync(earlier.gitDir) ? earlier : rememberCheckout(await readCheckout(root));
  await awaitOrphans(checkout.commonDir);
  return checkout;
}

/** The checkout that holds `cwd`, or null outside git. */
export async function checkoutAround(cwd: string): Promise<Checkout | null> {
  for (let dir = realPath(cwd); ; dir = dirname(dir)) {
    const earlier = known.get(dir);
    if (existsSync(join(dir, ".git")) || (earlier && existsSync(earlier.gitDir))) return checkoutAt(dir);
    if (earlier || dir === dirname(dir)) return null;
  }
}

/** The worktrees that have been added to a repository, whether or not their folders are still there. */
export function linkedWorktrees({ commonDir }: Checkout): Checkout[] {
  return entriesOf(join(commonDir, "worktrees")).flatMap((gitDir) => {
    const link = readIfThere(join(gitDir, "gitdir"))?.trim();
    return link ? { root: realPath(dirname(resolve(gitDir, link))), gitDir, commonDir } : [];
  });
}

/** Null if HEAD is detached. */
export async function branchOf(checkout: Checkout): Promise<string | null> {
  const named = /^ref: refs\/heads\/(.+)/.exec(readIfThere(join(checkout.gitDir, "HEAD")) ?? "")?.[1];
  if (named && named !== REFTABLE_HEAD) return named;
  return (await ask(checkout, ["symbolic-ref", "--quiet", "HEAD"]))?.replace(/^refs\/heads\//, "") ?? null;
}

/** Null outside git, or if HEAD is detached. */
export async function currentBranch(cwd: string): Promise<string | null> {
  const checkout = await checkoutAround(cwd);
  return checkout && branchOf(checkout);
}

/** `origin`, or else the first remote. Null if there is none. */
export async function defaultRemote(checkout: Checkout): Promise<string | null> {
  const remotes = (await git(checkout, ["remote"])).split("\n");
  return remotes.includes("origin") ? "origin" : remotes[0] || null;
}

export interface Branch {
  name: string;
  ref: string;
  commit: string;
  /** The root of the checkout that has it checked out. */
  checkedOutAt: string | null;
}

/** Null if there is no such local branch. */
export async function findBranch(repo: Checkout, name: string): Promise<Branch | null> {
  const ref = `refs/heads/${name}`;
  if ((await branchOf(repo)) === name) {
    const commit = await idOf(repo, ref);
    return commit ? { name, ref, commit, checkedOutAt: repo.root } : null;
  }
  const format = "--format=%(refname)%00%(objectname)%00%(worktreepath)";
  const rows = (await git(repo, ["for-each-ref", format, ref])).split("\n").map((line) => line.split("\0"));
  const [, commit, elsewhere] = rows.find(([found]) => found === ref) ?? [];
  if (!commit) return null;
  const checkedOutAt = elsewhere && existsSync(join(elsewhere, ".git")) ? elsewhere : null;
  return { name, ref, commit, checkedOutAt };
}

export async function requireBranch(repo: Checkout, name: string): Promise<Branch> {
  const branch = await findBranch(repo, name);
  if (branch) return branch;
  if ((await branchOf(repo)) === name) throw new Error(`${repo.root} has no commit yet on ${name}. Make one`);
  throw new Error(`${repo.root} has no local branch named ${name}. Make it, or name another with --target`);
}

/** Throws unless `target` is a local branch. */
export async function checkTarget(cwd: string, target: string): Promise<void> {
  const repo = await checkoutAround(cwd);
  if (!repo) throw new Error(`The branch ${target} needs a git repository, and ${cwd} is in none. Run \`git init\``);
  await requireBranch(repo, target);
}

/** The git command that has been begun in a checkout and not finished, such as "merge". */
export function unfinishedCommand({ gitDir }: Checkout): string | null {
  const signs = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    MERGE_HEAD: "merge",
    CHERRY_PICK_HEAD: "cherry-pick",
    REVERT_HEAD: "revert",
  };
  return Object.entries(signs).find(([file]) => existsSync(join(gitDir, file)))?.[1] ?? null;
}
