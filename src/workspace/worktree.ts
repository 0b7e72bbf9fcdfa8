// Makes a task's worktree, and pushes its branch.

import { existsSync, mkdirSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import {
  checkoutAround,
  checkoutAt,
  defaultRemote,
  forgetCheckout,
  inTurn,
  linkedWorktrees,
  requireBranch,
} from "../git/checkout.ts";
import { type Checkout, complaint, idOf, runScript, write } from "../git/git.ts";
import { isWithin, realPath } from "../git/paths.ts";
import { updateSubmodules } from "../git/submodules.ts";
import { entriesOf } from "../git/writers.ts";
import { shortHash, slug } from "../os/project.ts";
import type { NoteKeeper, Workspace, Worktree } from "./model.ts";
import { DELETE_FOLDER, noteFreshFiles, takeFromSpare } from "./spares.ts";
import { addWorktree, clearLocks, inWorktree, loadWorktree, note, startOf, writeNotes } from "./workspace.ts";

interface WorktreeRequest {
  id: string;
  title: string;
  cwd: string;
  /** The branch to start from and land on. Null starts from HEAD. */
  target: string | null;
  stateDir: string;
  /** Gives each lease on a shared queue a branch of its own. */
  salt: string;
  keeper: NoteKeeper;
}

/** Makes a task's worktree, finds it again, or remakes it from its branch. */
export async function openWorktree(request: WorktreeRequest, earlier?: Workspace["worktree"]): Promise<Workspace> {
  const repo = earlier ? await checkoutAt(earlier.repo) : await checkoutAround(request.cwd);
  if (!repo)
    throw new Error(
      `A worktree needs a git repository, and ${request.cwd} is in none. Run \`git init\`, or use --workspace inplace`,
    );
  const name = `${slug(request.title)}-${shortHash(request.id + request.salt)}`;
  const worktree = {
    path: earlier?.path ?? join(realPath(request.stateDir), "worktrees", name),
    repo: repo.root,
    branch: earlier?.branch ?? `unwedge/${name}`,
    target: request.target,
  };
  await inTurn(worktree.path, async () => {
    const { keeper } = request;
    const notes = keeper.read();
    const isWhole = (notes ? !notes.incomplete : earlier) && entriesOf(worktree.path).length > 0;
    if (isWhole) note(await loadWorktree({ ...worktree, keeper }), { target: worktree.target });
    else await create(repo, { ...worktree, keeper });
  });
  const cwd = join(worktree.path, relative(repo.root, realPath(request.cwd)));
  mkdirSync(cwd, { recursive: true });
  return { cwd, worktree };
}

async function create(repo: Checkout, { path, branch, target, keeper }: Worktree): Promise<void> {
  const exists = await idOf(repo, `refs/heads/${branch}`);
  const earlier = exists ? keeper.read() : null;
  const tip = async () => (target ? (await requireBranch(repo, target)).commit : idOf(repo, "HEAD"));
  const base = earlier?.base ?? (exists ? await startOf(repo, branch, target) : await tip());
  if (!base) throw new Error(`${repo.root} has no commit yet to start a worktree from. Make one`);
  const notes = { ...earlier, target, base, beforeSetup: [], leftovers: [], leftoverRepositories: [] };
  writeNotes(keeper, { ...notes, incomplete: true });
  await deleteCheckout(repo, path);
  try {
    await rm(join(repo.commonDir, "refs/heads", `${branch}.lock`), { force: true }).catch(() => {});
    if (!exists) await write(repo, ["update-ref", "--create-reflog", `refs/heads/${branch}`, base, ""]);
    const checkout = await addWorktree(repo, realPath(path), [branch]);
    await takeFromSpare(checkout);
    await fill(checkout, repo);
    await noteFreshFiles(checkout);
  } catch (error) {
    await deleteCheckout(repo, path);
    throw error;
  }
  writeNotes(keeper, { ...notes, incomplete: false });
}

/** Writes the files of a worktree that was added without them. */
export async function fill(checkout: Checkout, repo: Checkout): Promise<void> {
  await write(checkout, ["reset", "--quiet", "--hard"]);
  await updateSubmodules(checkout, repo.root);
}

/** Deletes a worktree and those within it. It is renamed first, so that a crash cannot leave what looks like deleted files. */
export async function deleteCheckout(repo: Checkout, path: string): Promise<void> {
  const root = realPath(path);
  await deleteFolder(repo, `${root}.removed`);
  if (existsSync(root)) await rename(root, `${root}.removed`);
  await inTurn(`worktrees of ${repo.commonDir}`, async () => {
    for (const linked of linkedWorktrees(repo))
      if (isWithin(linked.root, root)) await rm(linked.gitDir, { recursive: true, force: true, maxRetries: 3 });
  });
  await deleteFolder(repo, `${root}.removed`);
  forgetCheckout(root);
}

/** `rm` is several times as quick as Node, and leaves our threads free. */
async function deleteFolder(repo: Checkout, folder: string): Promise<void> {
  if (!existsSync(folder)) return;
  const { exitCode, output } = await runScript({ ...repo, root: dirname(folder) }, DELETE_FOLDER, [folder]);
  if (exitCode !== 0) throw new Error(`${folder} could not be deleted: ${complaint(output)}`);
}

/** Removes git's lock files. Call this only once the worktree's processes are gone, so that they belong to nobody. */
export function clearWorktreeLocks(worktree: Worktree): Promise<void> {
  return inWorktree(worktree, async (task) => clearLocks(task, task.branch));
}

/** Pushes the branch, so that another host or a person can pick it up. Without a remote there is nothing to do. */
export function pushBranch(worktree: Worktree): Promise<void> {
  return inWorktree(worktree, async (task) => {
    const remote = await defaultRemote(task);
    if (!remote) return;
    // Git LFS sends its files from a pre-push hook, and our push runs no hooks.
    if (entriesOf(join(task.commonDir, "lfs/objects")).length > 0) await write(task, ["lfs", "push", remote, task.ref]);
    await write(task, ["push", "--quiet", "--no-follow-tags", remote, `${task.ref}:${task.ref}`]);
  });
}
