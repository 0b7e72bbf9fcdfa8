// A task's worktree as the git steps use it.

import { existsSync, lstatSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type * as z from "zod";
import { requireId } from "../git/cat-file.ts";
import { checkoutAt, findBranch, forgetCheckout, inTurn, linkedWorktrees, rememberCheckout } from "../git/checkout.ts";
import { ask, type Checkout, git, isAncestor, write } from "../git/git.ts";
import { addWorktree, forgetWorktree } from "../git/linked-worktree.ts";
import { ownRepositoryAt } from "../git/own-repository.ts";
import { isWithin, realPath } from "../git/paths.ts";
import { commitTree } from "../git/trees.ts";
import { newestContained } from "./base.ts";
import { type NoteKeeper, type Worktree, WorktreeNotes } from "./model.ts";
import { bringWorkHome, restingGitDir } from "./own-git.ts";
import { isHeldBy } from "./pool.ts";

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
  return requireId(task, task.ref);
}

export function moveBase(task: OpenWorktree, base: string, changes: Partial<WorktreeNotes> = {}): void {
  note(task, { base, earlierBases: [...task.notes.earlierBases, task.notes.base], ...changes });
}

/** The arguments with which `git log` lists the task's own commits. */
export function ownCommits({ base, earlierBases }: WorktreeNotes, tip: string): string[] {
  return ["--ignore-missing", tip, ...[base, ...earlierBases].map((commit) => `^${commit}`), "--"];
}

/**
 * Moves the base forward if the work has taken in more of the target, through our merge or the agent's own. Resolves to the
 * branch's tip, which is a new commit if the old one descends from commits whose changes it lacks.
 */
export async function updateBase(task: OpenWorktree, tip: string, target?: string, plan: string | null = null) {
  const { merge } = task.notes;
  if (merge && (await isAncestor(task, merge.commit, tip))) moveBase(task, merge.commit, { merge: null });
  const { base } = task.notes;
  const shared = await sharedWith(task, tip, target);
  if (shared === base) return tip;
  const contained = await newestContained(task, base, shared, tip, plan);
  let newTip = tip;
  if (contained !== shared) {
    const message = await git(task, ["log", "-1", "--no-show-signature", "--format=%B", tip, "--"]);
    newTip = await commitTree(task, `${tip}^{tree}`, [contained], message);
    await write(task, ["update-ref", task.ref, newTip, tip]);
  }
  if (contained !== base) moveBase(task, contained);
  return newTip;
}

/** The newest commit of the target in the history of `tip`, if that is later than the base. Otherwise the base. */
export async function sharedWith(task: OpenWorktree, tip: string, target: string | undefined): Promise<string> {
  const { base } = task.notes;
  const shared = target && target !== base && (await ask(task, ["merge-base", tip, target]));
  if (!shared || (await isAncestor(task, shared, base))) return base;
  return (await isAncestor(task, base, shared)) || !(await isAncestor(task, base, tip)) ? shared : base;
}

/** Whether a task still has its workspace. Once its work has landed, the same folder may be another task's. */
export function hasFolder({ path, branch }: Pick<Worktree, "path" | "branch">): boolean {
  return existsSync(path) && isHeldBy(path, branch);
}

/** Runs one step on a worktree, after any other. Call it only while no agent is at work there. */
export function inWorktree<T>(worktree: Worktree, step: (task: OpenWorktree) => Promise<T>): Promise<T> {
  return inTurn(worktree.path, async () => step(await takeWorktree(worktree)));
}

/** As `inWorktree`, for a step that only reads the files. It does not see what an agent at work has committed or staged. */
export function besideAgent<T>(worktree: Worktree, step: (task: OpenWorktree) => Promise<T>): Promise<T> {
  return inTurn(worktree.path, async () => step(await loadWorktree(worktree)));
}

/** Opens a worktree with all that its agent did. One that has lost its link to the repository is mended. */
export async function takeWorktree(worktree: Worktree): Promise<OpenWorktree> {
  const task = await loadWorktree(worktree);
  if (ownRepositoryAt(task.root)) clearLocks(task, task.branch);
  await bringWorkHome(task);
  relink(task);
  return task;
}

async function loadWorktree(worktree: Worktree): Promise<OpenWorktree> {
  const { path, branch, target, keeper } = worktree;
  const repo = await checkoutAt(worktree.repo);
  if (!hasFolder(worktree))
    throw new Error(`The worktree ${path} has been removed. What was committed is on ${branch}`);
  const root = realPath(path);
  const checkout = rememberCheckout(
    linkedWorktrees(repo).find((linked) => linked.root === root) ?? (await register(repo, root, branch)),
  );
  if (!existsSync(join(checkout.gitDir, "index"))) {
    clearLocks(checkout, branch);
    await write(checkout, ["read-tree", "HEAD"]);
  }
  const notes = keeper.read() ?? writeNotes(keeper, { target, base: await startOf(repo, branch, target) });
  return { ...checkout, repo, branch, ref: `refs/heads/${branch}`, notes, keeper };
}

/** As `clearWorktreeLocks`, from within a step. */
export function clearLocks({ gitDir, commonDir }: Checkout, branch: string): void {
  const locks = ["index", "HEAD", "ORIG_HEAD"].map((name) => join(gitDir, name));
  for (const lock of [...locks, join(commonDir, "refs/heads", branch)])
    if (existsSync(`${lock}.lock`)) rmSync(`${lock}.lock`, { force: true });
}

/** Makes a folder of files a linked worktree, with no index yet. */
export async function register(repo: Checkout, root: string, branch: string): Promise<Checkout> {
  await requireId(repo, `refs/heads/${branch}`);
  const added = await addWorktree(repo, root, branch);
  // Without a `.git` there, `git worktree prune` would forget it again.
  if (!existsSync(join(root, ".git"))) relink(added);
  return added;
}

/** Makes the user's repository forget a worktree, and those within it. The files stay. */
export async function unregister(repo: Checkout, root: string): Promise<void> {
  for (const linked of linkedWorktrees(repo)) if (isWithin(linked.root, root)) await forgetWorktree(linked);
  await Promise.all([join(root, ".git"), restingGitDir(root)].map((dir) => rm(dir, { recursive: true, force: true })));
  forgetCheckout(root);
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
  return (await ask(repo, ["merge-base", ref, onto])) ?? requireId(repo, ref);
}
