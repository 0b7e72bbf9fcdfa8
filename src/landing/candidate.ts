// Makes the one commit with which a task would land. It needs no checkout.

import { requireId } from "../git/cat-file.ts";
import { checkoutAt, requireBranch } from "../git/checkout.ts";
import { type Checkout, isAncestor } from "../git/git.ts";
import { mergeTrees } from "../git/merge-trees.ts";
import { pathFrom } from "../git/paths.ts";
import { planAt, storePlan } from "../git/ticks.ts";
import { treeWithFile } from "../git/trees.ts";
import type { Build } from "../machines/merge-queue/model.ts";
import { tickInText } from "../plan/plan.ts";
import { withTicksAndSettingsOf } from "../plan/restore-settings.ts";
import { someOf } from "../text/text.ts";
import { commitAccepted } from "../workspace/commit-staged.ts";
import { targetOf } from "./head.ts";
import type { Submission, Tick } from "./model.ts";

/** Resolves to `landed` for work that the target had taken just before a crash. */
export async function buildCandidate(work: Submission, parent: string): Promise<Build | { landed: string }> {
  const { worktree, tip, ticks, checked } = work;
  const repo = await checkoutAt(worktree.repo);
  const notes = notesOf(work);
  const parentTree = await requireId(repo, `${parent}^{tree}`);
  const unchanged = { result: "built", parent, commit: parent, tree: parentTree } as const;
  const earlier = notes.landing?.tip === tip ? notes.landing.commit : null;
  if (earlier && (await isAncestor(repo, earlier, parent))) {
    const { commit } = await requireBranch(repo, targetOf(work));
    // If only the upstream has it, the target has yet to follow.
    return (await isAncestor(repo, earlier, commit))
      ? { landed: earlier }
      : { ...unchanged, own: earlier, wasChecked: true };
  }

  const merged = await candidateTree(work, parent);
  if ("conflicts" in merged)
    return { result: "conflict", parent, detail: `it conflicts in ${someOf(merged.conflicts)}` };
  const { tree } = merged;
  const wasChecked = checked !== null && tree === (await tickedTree(repo, checked, ticks));
  if (tree === parentTree) return { ...unchanged, own: null, wasChecked };
  const commit = await commitAccepted({ ...repo, notes }, tree, [parent], work);
  return { result: "built", parent, commit, tree, own: commit, wasChecked };
}

export async function candidateTree(work: Submission, parent: string): ReturnType<typeof mergeTrees> {
  const repo = await checkoutAt(work.worktree.repo);
  const plan = pathFrom(repo.root, work.ticks[0]?.item.file);
  const merged = await mergeTrees(repo, { base: notesOf(work).base, onto: parent, work: work.tip, plan });
  return "tree" in merged ? { tree: await withTicks(repo, merged.tree, parent, work.ticks) } : merged;
}

export function notesOf({ worktree: { keeper, branch } }: Submission) {
  const notes = keeper.read();
  if (!notes) throw new Error(`There is no record of the commit from which ${branch} started`);
  return notes;
}

/** A commit's tree as it would land. A check that runs before the queue is given this, since a check may read the plan. */
export async function tickedTree(repo: Checkout, commit: string, ticks: Tick[]): Promise<string> {
  return withTicks(repo, await requireId(repo, `${commit}^{tree}`), commit, ticks);
}

/** The merged tree with the parent's ticks and settings in its plan, and then the task's own ticks. */
async function withTicks(repo: Checkout, merged: string, parent: string, ticks: Tick[]): Promise<string> {
  let tree = merged;
  for (const file of new Set(ticks.map(({ item }) => item.file))) {
    const path = pathFrom(repo.root, file);
    const [plan, before] = await Promise.all([planAt(repo, tree, path), planAt(repo, parent, path)]);
    if (!plan) continue;
    let text = before && before.id !== plan.id ? await withTicksAndSettingsOf(plan.text, before.text) : plan.text;
    for (const { item, checked } of ticks)
      if (item.file === file) text = await tickInText(text, item, checked, before?.text);
    if (text !== plan.text) tree = await treeWithFile(repo, tree, await storePlan(repo, plan, text));
  }
  return tree;
}
