// A task's change as a person or a reviewing agent reads it.

import { idOf, requireId } from "../git/cat-file.ts";
import { compare } from "../git/change.ts";
import { checkoutAround, checkoutAt } from "../git/checkout.ts";
import { type Checkout, git, gitBytes } from "../git/git.ts";
import { differences, treeOfFiles } from "../git/trees.ts";
import { shortHash } from "../os/project.ts";
import { uncommittedWork } from "./leftovers.ts";
import type { Change, Workspace, Worktree } from "./model.ts";
import { besideAgent, hasFolder, startOf } from "./workspace.ts";

/** Two git trees or commits. */
type Range = Pick<Change, "from" | "to">;

/** A patch or, with `stat`, a line for each file. No diff program or filter of the repository's is run. */
export async function diffBetween(workspace: Workspace, { from, to }: Range, stat = false): Promise<string> {
  const flags = ["--no-color", "--no-ext-diff", "--no-textconv", "--find-renames", stat ? "--stat=100" : "--patch"];
  return git(await repositoryOf(workspace), ["-c", "core.quotePath=false", "diff-tree", "-r", ...flags, from, to]);
}

/** The change in a worktree as it is now, committed or not. `commit` is null if some of it is not committed. */
export async function presentWork(worktree: Worktree): Promise<Range & { commit: string | null }> {
  if (!hasFolder(worktree)) {
    const repo = await checkoutAt(worktree.repo);
    const commit = await idOf(repo, `refs/heads/${worktree.branch}`);
    if (!commit) throw new Error(`Its worktree and its branch ${worktree.branch} are both gone`);
    const from = worktree.keeper.read()?.base ?? (await startOf(repo, worktree.branch, worktree.target));
    return { from, to: commit, commit };
  }
  return besideAgent(worktree, async (task) => {
    const uncommitted = await uncommittedWork(task);
    const from = task.notes.base;
    if (uncommitted.length > 0) return { from, to: await treeOfFiles(task, uncommitted), commit: null };
    const commit = await requireId(task, "HEAD");
    return { from, to: commit, commit };
  });
}

/**
 * Names a change by the files and lines that it adds and removes. It stays the same when the target is merged in, unless
 * the merge changes those.
 */
export async function idOfChange(workspace: Workspace, { from, to }: Range): Promise<string> {
  const repo = await repositoryOf(workspace);
  const changed = await differences(repo, from, to);
  const whole = changed.filter(({ before, after }) => before.mode !== after.mode).map(({ after }) => after);
  const flags = ["-r", "-U0", "--full-index", "--no-ext-diff", "--no-textconv", "--no-renames", "--diff-filter=M"];
  const patch =
    whole.length < changed.length ? await gitBytes(repo, ["diff-tree", ...flags, from, to]) : Buffer.alloc(0);
  // The ids of a text file's versions, and the numbers of its lines, depend on the target.
  const lines = patch.toString("latin1").replace(/^(index .*\n(?!Binary )|@@ .*)/gm, "");
  return shortHash(JSON.stringify(whole) + lines, 20);
}

export async function describeChange(workspace: Workspace, { from, to }: Range): Promise<Change> {
  return (await compare(await repositoryOf(workspace), from, to, null)).change;
}

export async function repositoryOf({ cwd, worktree }: Workspace): Promise<Checkout> {
  const repo = worktree ? await checkoutAt(worktree.repo) : await checkoutAround(cwd);
  if (!repo) throw new Error(`${cwd} is in no git repository`);
  return repo;
}
