// Brings a target that has moved into a task's branch.

import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { requireId } from "../git/cat-file.ts";
import type { Branch } from "../git/checkout.ts";
import { identity } from "../git/config.ts";
import { complaint, isAncestor, tryWrite, write } from "../git/git.ts";
import { mergeIfEncrypted } from "../git/merge-encrypted.ts";
import { resolveByRule, unmergedFiles } from "../git/merge-trees.ts";
import { digestsOf, pathFrom } from "../git/paths.ts";
import { saveFiles } from "../git/saved.ts";
import { updateSubmodules } from "../git/submodules.ts";
import { commitTree, differences, stage } from "../git/trees.ts";
import { someOf } from "../text/text.ts";
import { discardUncommitted, dropLeftovers, saveEdits, uncommittedWork } from "./leftovers.ts";
import type { CaughtUp, Conflict, Worktree } from "./model.ts";
import { clearLocks, inWorktree, moveBase, note, type OpenWorktree, tipOf, updateBase } from "./workspace.ts";

export function isMerging({ gitDir }: OpenWorktree): boolean {
  return existsSync(join(gitDir, "MERGE_HEAD"));
}

export function conflictIn(task: OpenWorktree, target: string, files: string[], isRepeat = false): Conflict {
  return {
    result: "conflict",
    files,
    isRepeat,
    detail: `it conflicts with ${target} in ${someOf(files)}, so the work is kept on ${task.branch}`,
  };
}

/** Clears away what a crash left of a merge. One that had got as far as its conflicts is still in progress, and is returned. */
async function earlierConflict(task: OpenWorktree, target: string): Promise<Conflict | null> {
  clearLocks(task, task.branch);
  await undoInterruptedMerge(task);
  const files = isMerging(task) && task.notes.merge?.conflicts?.map(([path]) => path);
  return files ? conflictIn(task, target, files) : null;
}

/** Takes `head` of the target into the task's branch: for a check there, or for its agent to see. */
export function catchUp(worktree: Worktree, head: string, planFile?: string): Promise<CaughtUp> {
  return inWorktree(worktree, async (task) => {
    const target = { name: worktree.target ?? head, commit: head };
    const conflict = await earlierConflict(task, target.name);
    if (conflict) return conflict;
    const tip = await tipOf(task);
    const { base, landing } = task.notes;
    const hasLanded = landing?.tip === tip && (await isAncestor(task, landing.commit, head));
    const isCurrent = head === base || hasLanded || !(await isBehind(task, tip, head));
    const merged = isCurrent ? null : await mergeTarget(task, tip, target, pathFrom(task.repo.root, planFile));
    return merged ?? { result: "current", commit: await tipOf(task) };
  });
}

/** A branch with no change of its own is never behind. */
async function isBehind(task: OpenWorktree, tip: string, head: string): Promise<boolean> {
  await updateBase(task, tip, head);
  const trees = [tip, task.notes.base, head].map((commit) => requireId(task, `${commit}^{tree}`));
  const [tipTree, baseTree, headTree] = await Promise.all(trees);
  return tipTree !== baseTree && baseTree !== headTree;
}

/** Merges the target into the branch. On a conflict, the merge is left in progress. */
export async function mergeTarget(
  task: OpenWorktree,
  tip: string,
  target: Pick<Branch, "name" | "commit">,
  plan: string | null,
): Promise<Conflict | null> {
  const { base } = task.notes;
  const message = `Merge ${target.name} into ${task.branch}`;
  const uncommitted = await uncommittedWork(task);
  await saveEdits(task, "before-merge", uncommitted);
  if (task.notes.leftovers.length > 0)
    await dropLeftovers(task, new Set((await differences(task, base, target.commit)).map(({ path }) => path)));
  if (uncommitted.length + task.notes.leftovers.length > 0) await discardUncommitted(task);

  // git merges from the last commit that both sides share. That must be the base, or a commit which the user has dropped
  // or amended would come back with the task. So a side whose history has lost the base is given it as a parent.
  const withBase = async (commit: string) =>
    (await isAncestor(task, base, commit)) ? commit : commitTree(task, `${commit}^{tree}`, [commit, base], message);
  const [ours, theirs] = [await withBase(tip), await withBase(target.commit)];
  note(task, { merge: { commit: theirs, conflicts: null } });
  if (ours !== tip) await write(task, ["update-ref", task.ref, ours, tip]);

  const env = await identity(task);
  const flags = [
    "--quiet",
    "--no-ff",
    "--no-commit",
    "--no-verify-signatures",
    "--no-autostash",
    "--no-rerere-autoupdate",
  ];
  const { ok, output } = await tryWrite(task, ["merge", ...flags, "-m", message, theirs], { env });
  if (!ok && !isMerging(task)) {
    await undoInterruptedMerge(task);
    throw new Error(`git merge failed: ${complaint(output)}`);
  }
  const files: string[] = [];
  for (const file of ok ? [] : await unmergedFiles(task)) {
    const text = await resolveByRule(task, file, "theirs", plan);
    if (text !== null) await writeFile(join(task.root, file.path), text);
    if (text !== null || (await mergeIfEncrypted(task, file)))
      await stage(task, [{ path: file.path, code: "UU", isFolder: false }]);
    else files.push(file.path);
  }
  await updateSubmodules(task, task.repo.root);
  if (files.length > 0) {
    const isRepeat = task.notes.conflictedAt === base;
    note(task, { merge: { commit: theirs, conflicts: await digestsOf(task.root, files) }, conflictedAt: base });
    return conflictIn(task, target.name, files, isRepeat);
  }
  if (isMerging(task)) await write(task, ["commit", "--quiet", "--allow-empty", "-m", message], { env });
  moveBase(task, theirs, { merge: null });
  return null;
}

/** Undoes a merge of ours that a crash cut short. All work was committed before it began. */
export async function undoInterruptedMerge(task: OpenWorktree): Promise<void> {
  if (task.notes.merge && !task.notes.merge.conflicts) await undoMerge(task, task.notes.merge.commit);
}

async function undoMerge(task: OpenWorktree, merging: string): Promise<void> {
  clearLocks(task, task.branch);
  await saveFiles(task, `${basename(task.branch)}-merge`, await uncommittedWork(task));
  note(task, { merge: { commit: merging, conflicts: null } });
  await discardUncommitted(task, true);
  if (await isAncestor(task, merging, "HEAD")) moveBase(task, merging, { merge: null });
  else note(task, { merge: null });
}

/** Undoes our merge when no agent is to resolve it. What one has done towards that is saved to a ref first. */
export function abortMerge(worktree: Worktree): Promise<void> {
  return inWorktree(worktree, async (task) => {
    const { merge } = task.notes;
    if (merge && (isMerging(task) || !merge.conflicts)) await undoMerge(task, merge.commit);
    note(task, { conflictedAt: null });
  });
}
