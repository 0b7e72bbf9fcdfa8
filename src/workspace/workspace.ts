// A task's worktree as the git steps use it.

import { existsSync, lstatSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { z } from "zod";
import { checkoutAt, findBranch, inTurn, linkedWorktrees, rememberCheckout } from "../git/checkout.ts";
import { ask, type Checkout, git, isAncestor, write } from "../git/git.ts";
import { realPath } from "../git/paths.ts";
import { type NoteKeeper, type Worktree, WorktreeNotes } from "./model.ts";

export interface OpenWorktree extends Checkout {
  /** The user's checkout. */
  repo: Checkout;
  branch: string;
  ref: string;
  notes: WorktreeNotes;
  keeper: NoteKeeper;
}

export function writeNotes(keeper: NoteKeeper, given: z.input<typeof WorktreeNotes>): WorktreeNotes {
  const notes = WorktreeNotes.parse(given);
  keeper.write(notes);
  return notes;
}

export function note(task: OpenWorktree, changes: Partial<WorktreeNotes>): void {
  task.notes = writeNotes(task.keeper, { ...task.notes, ...changes });
}

/** The latest commit of the task's branch. */
export function tipOf(task: OpenWorktree): Promise<string> {
  return git(task, ["rev-parse", "--verify", task.ref]);
}

export function moveBase(task: OpenWorktree, base: string, changes: Partial<WorktreeNotes> = {}): void {
  note(task, { base, earlierBases: [...task.notes.earlierBases, task.notes.base], ...changes });
}

/** The arguments with which `git log` lists the task's own commits. */
export function ownCommits({ base, earlierBases }: WorktreeNotes, tip: string): string[] {
  return ["--ignore-missing", tip, ...[base, ...earlierBases].map((commit) => `^${commit}`), "--"];
}

/** Moves the base forward if the branch has taken in more of the target, through our merge or the agent's own. */
export async function updateBase(task: OpenWorktree, tip: string, target: string | undefined): Promise<void> {
  const { merge } = task.notes;
  if (merge && (await isAncestor(task, merge.commit, tip))) moveBase(task, merge.commit, { merge: null });
  const { base } = task.notes;
  if (!target || target === base) return;
  const shared = await ask(task, ["merge-base", tip, target]);
  if (!shared || (await isAncestor(task, shared, base))) return;
  if ((await isAncestor(task, base, shared)) || !(await isAncestor(task, base, tip))) moveBase(task, shared);
}

/** Runs one step on a worktree, after any other. A worktree that has lost its link to the repository is mended first. */
export function inWorktree<T>(worktree: Worktree, step: (task: OpenWorktree) => Promise<T>): Promise<T> {
  return inTurn(worktree.path, async () => step(await loadWorktree(worktree)));
}

export async function loadWorktree(worktree: Worktree): Promise<OpenWorktree> {
  const { path, branch, target, keeper } = worktree;
  const repo = await checkoutAt(worktree.repo);
  if (!existsSync(path)) throw new Error(`The worktree ${path} has been removed. What was committed is on ${branch}`);
  const root = realPath(path);
  const checkout = rememberCheckout(
    linkedWorktrees(repo).find((linked) => linked.root === root) ?? (await register(repo, root, branch)),
  );
  if (!existsSync(join(checkout.gitDir, "index"))) {
    clearLocks(checkout, branch);
    await write(checkout, ["read-tree", "HEAD"]);
  }
  relink(checkout);
  const notes = keeper.read() ?? writeNotes(keeper, { target, base: await startOf(repo, branch, target) });
  return { ...checkout, repo, branch, ref: `refs/heads/${branch}`, notes, keeper };
}

/** As `clearWorktreeLocks`, from within a step. */
export function clearLocks({ gitDir, commonDir }: Checkout, branch: string): void {
  const locks = ["index", "HEAD", "ORIG_HEAD"].map((name) => join(gitDir, name));
  for (const lock of [...locks, join(commonDir, "refs/heads", branch)])
    if (existsSync(`${lock}.lock`)) rmSync(`${lock}.lock`, { force: true });
}

/** Adds a worktree with no files. One at a time, since git reads all of them to add one, and fails on one that is half made. */
export function addWorktree(repo: Checkout, root: string, args: string[]): Promise<Checkout> {
  return inTurn(`worktrees of ${repo.commonDir}`, async () => {
    await write(repo, ["worktree", "add", "--quiet", "--no-checkout", "--force", "--force", root, ...args]);
    const added = linkedWorktrees(repo).find((linked) => linked.root === root);
    if (!added) throw new Error(`git did not make the worktree ${root}`);
    return added;
  });
}

/** Makes a folder a worktree again after `git worktree prune` forgot it. git only adds empty ones, so one is added and repointed. */
async function register(repo: Checkout, root: string, branch: string): Promise<Checkout> {
  const scratch = `${root}.new`;
  rmSync(scratch, { recursive: true, force: true });
  const added = await addWorktree(repo, scratch, [branch]);
  writeFileSync(join(added.gitDir, "gitdir"), `${join(root, ".git")}\n`);
  rmSync(scratch, { recursive: true, force: true });
  return { ...added, root };
}

/** Restores a worktree's `.git` file. A repository that was made in its place is moved into the git folder, not deleted. */
function relink({ root, gitDir, commonDir }: Checkout): void {
  const link = join(root, ".git");
  const stat = lstatSync(link, { throwIfNoEntry: false });
  const pointsAt = stat?.isFile() && /^gitdir: (.*)/.exec(readFileSync(link, "utf8"))?.[1];
  if (pointsAt && realPath(resolve(root, pointsAt)) === realPath(gitDir)) return;
  if (stat?.isDirectory()) {
    const kept = join(commonDir, "unwedge", "replaced", `${basename(root)}-${Date.now()}.git`);
    mkdirSync(dirname(kept), { recursive: true });
    try {
      renameSync(link, kept);
    } catch {
      // The repository is on another file system.
      renameSync(link, `${root}.${Date.now()}.git`);
    }
  }
  rmSync(link, { force: true });
  writeFileSync(link, `gitdir: ${gitDir}\n`);
}

/** The commit at which a branch was made or, without a reflog, at which it left its target. */
export async function startOf(repo: Checkout, branch: string, target: string | null): Promise<string> {
  const ref = `refs/heads/${branch}`;
  const oldest = (await ask(repo, ["rev-list", "--walk-reflogs", ref, "--"]))?.split("\n").at(-1);
  const onto = (target && (await findBranch(repo, target))?.commit) ?? "HEAD";
  const created = (await ask(repo, ["log", "--walk-reflogs", "--format=%gs", ref, "--"]))?.split("\n").at(-1);
  if (oldest && created?.startsWith("branch: Created from HEAD")) return oldest;
  return (await ask(repo, ["merge-base", ref, onto])) ?? git(repo, ["rev-parse", "--verify", ref]);
}
