// Brings a target that has moved into a task's branch.

import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { type Branch, findBranch } from "../git/checkout.ts";
import { commitTree, complaint, git, identity, isAncestor, tryWrite, write } from "../git/git.ts";
import { pathFrom } from "../git/paths.ts";
import { saveFiles } from "../git/saved.ts";
import { updateSubmodules } from "../git/submodules.ts";
import { mergePlans, planAt } from "../git/ticks.ts";
import { differences, isUnmerged, stage, status } from "../git/trees.ts";
import { someOf } from "../text/text.ts";
import { digestsOf, discardUncommitted, dropLeftovers, saveEdits, uncommittedWork } from "./leftovers.ts";
import type { CaughtUp, Conflict, Landing, Worktree } from "./model.ts";
import { clearLocks, inWorktree, moveBase, note, type OpenWorktree, tipOf, updateBase } from "./workspace.ts";

export function isMerging({ gitDir }: OpenWorktree): boolean {
  return existsSync(join(gitDir, "MERGE_HEAD"));
}

export function conflictIn(task: OpenWorktree, target: string, files: string[]): Conflict {
  return {
    result: "conflict",
    files,
    detail: `it conflicts with ${target} in ${someOf(files)}, so the work is kept on ${task.branch}`,
  };
}

/** Clears away what a crash left of a merge. One that had got as far as its conflicts is still in progress, and is returned. */
export async function earlierConflict(task: OpenWorktree, target: string): Promise<Conflict | null> {
  clearLocks(task, task.branch);
  await undoInterruptedMerge(task);
  const files = isMerging(task) && task.notes.merge?.conflicts?.map(([path]) => path);
  return files ? conflictIn(task, target, files) : null;
}

/** How the branch stands to its target. One with no change of its own is never behind. */
export async function standing(task: OpenWorktree, tip: string, target: Branch) {
  await updateBase(task, tip, target.commit);
  const trees = await git(task, ["rev-parse", `${tip}^{tree}`, `${task.notes.base}^{tree}`]);
  const [tipTree = "", baseTree] = trees.split("\n");
  const isEmpty = tipTree === baseTree;
  return { tipTree, isEmpty, isBehind: !isEmpty && baseTree !== target.tree };
}

/** Takes in what has landed since the task began, so that its first check can be its last. */
export function catchUp(worktree: Worktree, planFile?: string): Promise<CaughtUp> {
  return inWorktree(worktree, async (task) => {
    const target = worktree.target ? await findBranch(task.repo, worktree.target) : null;
    const conflict = target && (await earlierConflict(task, target.name));
    if (conflict) return conflict;
    const tip = await tipOf(task);
    const { base, landing } = task.notes;
    if (!target || target.commit === base || landing?.tip === tip || !(await standing(task, tip, target)).isBehind)
      return { result: "current", commit: tip };
    const merged = await mergeTarget(task, tip, target, pathFrom(task.repo.root, planFile));
    return merged.result === "conflict" ? merged : { result: "current", commit: await tipOf(task) };
  });
}

/** Merges the target into the branch. On a conflict, the merge is left in progress. */
export async function mergeTarget(
  task: OpenWorktree,
  tip: string,
  target: Branch,
  plan: string | null,
): Promise<Landing> {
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
  for (const entry of ok ? [] : (await status(task)).filter(isUnmerged)) {
    if (entry.path === plan && (await resolvePlan(task, plan, ours, theirs))) await stage(task, [entry]);
    else files.push(entry.path);
  }
  await updateSubmodules(task, task.repo.root);
  if (files.length > 0) {
    note(task, { merge: { commit: theirs, conflicts: await digestsOf(task.root, files) } });
    return conflictIn(task, target.name, files);
  }
  if (isMerging(task)) await write(task, ["commit", "--quiet", "--allow-empty", "-m", message], { env });
  moveBase(task, theirs, { merge: null });
  return { result: "behind" };
}

/** git sees a conflict where one side ticks an item and the other edits that line or the next. */
async function resolvePlan(task: OpenWorktree, plan: string, branch: string, target: string): Promise<boolean> {
  const [ticked, base, edited] = await Promise.all(
    [target, task.notes.base, branch].map((commit) => planAt(task, commit, plan)),
  );
  const merged = ticked && base && edited ? await mergePlans(task, ticked.text, base.text, edited.text) : null;
  if (merged !== null) await writeFile(join(task.root, plan), merged);
  return merged !== null;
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
  });
}
