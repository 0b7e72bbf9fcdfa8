// A task's change as a person or a reviewing agent reads it.

import { existsSync, mkdirSync } from "node:fs";
import { join, relative } from "node:path";
import { checkoutAround, checkoutAt, inTurn } from "../git/checkout.ts";
import { type Checkout, commitTree, git, idOf } from "../git/git.ts";
import { realPath } from "../git/paths.ts";
import { treeOfFiles } from "../git/trees.ts";
import { shortHash } from "../os/project.ts";
import { uncommittedWork } from "./leftovers.ts";
import type { Change, Workspace, Worktree } from "./model.ts";
import { addWorktree, inWorktree, readNotes, startOf, tipOf } from "./workspace.ts";
import { deleteCheckout, fill } from "./worktree.ts";

/** Two git trees or commits. */
type Range = Pick<Change, "from" | "to">;

/** A patch or, with `stat`, a line for each file. No diff program or filter of the repository's is run. */
export async function diffBetween(workspace: Workspace, { from, to }: Range, stat = false): Promise<string> {
  const flags = ["--no-color", "--no-ext-diff", "--no-textconv", "--find-renames", stat ? "--stat=100" : "--patch"];
  return git(await repositoryOf(workspace), ["diff-tree", "-r", ...flags, from, to]);
}

/** The change in a worktree as it is now, committed or not. `commit` is null if some of it is not committed. */
export async function presentWork(worktree: Worktree): Promise<Range & { commit: string | null }> {
  if (!existsSync(worktree.path)) {
    const repo = await checkoutAt(worktree.repo);
    const commit = await idOf(repo, `refs/heads/${worktree.branch}`);
    if (!commit) throw new Error(`Its worktree and its branch ${worktree.branch} are both gone`);
    const from = readNotes(repo, worktree.path)?.base ?? (await startOf(repo, worktree.branch, worktree.target));
    return { from, to: commit, commit };
  }
  return inWorktree(worktree, async (task) => {
    const uncommitted = await uncommittedWork(task);
    const from = task.notes.base;
    if (uncommitted.length > 0) return { from, to: await treeOfFiles(task, uncommitted), commit: null };
    const commit = await git(task, ["rev-parse", "--verify", "HEAD"]);
    return { from, to: commit, commit };
  });
}

export function branchTip(worktree: Worktree): Promise<string> {
  return inWorktree(worktree, tipOf);
}

/** Checks the work out in a folder of its own, on no branch, and returns the directory to work in. */
export async function openCopy(workspace: Workspace, { to }: Range, stateDir: string): Promise<string> {
  const repo = await repositoryOf(workspace);
  const root = copyFolder(workspace, stateDir);
  await inTurn(root, async () => {
    await deleteCheckout(repo, root);
    const commit = await commitTree(repo, `${to}^{tree}`, [], "The work under review");
    await fill(await addWorktree(repo, root, ["--detach", commit]), repo);
  });
  const cwd = join(root, relative(realPath(workspace.worktree?.path ?? repo.root), realPath(workspace.cwd)));
  mkdirSync(cwd, { recursive: true });
  return cwd;
}

export async function closeCopy(workspace: Workspace, stateDir: string): Promise<void> {
  const root = copyFolder(workspace, stateDir);
  await inTurn(root, async () => deleteCheckout(await repositoryOf(workspace), root));
}

function copyFolder({ cwd }: Workspace, stateDir: string): string {
  return join(realPath(stateDir), "reviews", shortHash(cwd));
}

async function repositoryOf({ cwd, worktree }: Workspace): Promise<Checkout> {
  const repo = worktree ? await checkoutAt(worktree.repo) : await checkoutAround(cwd);
  if (!repo) throw new Error(`${cwd} is in no git repository`);
  return repo;
}
