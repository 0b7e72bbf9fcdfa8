// Lands a task's change on its target, as one commit.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { changesBetween } from "../git/change.ts";
import {
  type Branch,
  checkoutAround,
  checkoutAt,
  findBranch,
  linkedWorktrees,
  requireBranch,
  unfinishedCommand,
  withLandingLock,
} from "../git/checkout.ts";
import { type Checkout, complaint, isAncestor, tryGit, tryWrite } from "../git/git.ts";
import { awaitIndex, type EditedPlan, finishInterruptedMoves, moveCheckedOutBranch } from "../git/move-branch.ts";
import { pathFrom, textOf } from "../git/paths.ts";
import { mergePlans, planAt, storePlan } from "../git/ticks.ts";
import { status } from "../git/trees.ts";
import { readIfThere } from "../os/files.ts";
import type { PlanItem } from "../plan/item.ts";
import { tick, tickInText } from "../plan/plan.ts";
import { someOf } from "../text/text.ts";
import { commitAccepted } from "./commit-staged.ts";
import { type LandOptions, withTick } from "./landing-commit.ts";
import { earlierConflict, mergeTarget, standing } from "./merge-target.ts";
import type { Landing, Worktree } from "./model.ts";
import { inWorktree, note, type OpenWorktree, tipOf } from "./workspace.ts";

/** How often to start again when the target or its checkout changes under us. */
const MOST_TRIES = 20;

/** Tracked files, other than the plan, that are modified in the checkout which has `target` checked out. */
export async function uncommittedInTarget(cwd: string, target: string, planFile?: string): Promise<string[]> {
  const repo = await checkoutAround(cwd);
  if (!repo) return [];
  return withLandingLock(repo, async () => {
    await finishInterruptedMoves(repo);
    const root = (await findBranch(repo, target))?.checkedOutAt;
    const plan = pathFrom(repo.root, planFile);
    return root ? (await modifiedIn(await checkoutAt(root))).filter((path) => path !== plan) : [];
  });
}

async function modifiedIn(checkout: Checkout): Promise<string[]> {
  return (await status(checkout, ["-uno", "--ignore-submodules=all"])).map(({ path }) => path);
}

/** Takes one step towards landing. It can be repeated after a crash at any point. */
export function land(worktree: Worktree, options: LandOptions): Promise<Landing> {
  return inWorktree(worktree, (task) =>
    withLandingLock(task, async () => {
      if (!worktree.target) throw new Error(`${task.branch} has no branch to land on. Name one with --target`);
      await finishInterruptedMoves(task);
      const conflict = await earlierConflict(task, worktree.target);
      if (conflict) return conflict;
      const { landing } = task.notes;
      const [tip, target] = [await tipOf(task), await requireBranch(task.repo, worktree.target)];
      if (landing?.tip === tip && (await isAncestor(task, landing.commit, target.commit)))
        return { result: "landed", commit: landing.commit };
      if (tip !== options.passed) return { result: "behind" };
      for (let tries = 0; tries < MOST_TRIES; tries++) {
        const landing = await tryLanding(task, tries ? await requireBranch(task.repo, target.name) : target, options);
        if (landing) return landing;
      }
      return dirty(task, `git could not move ${worktree.target}, which is locked or keeps changing`);
    }),
  );
}

/** Ticks a landed item in a plan that git does not track, or that the user edited as it landed. Another branch's copy is left alone. */
export async function tickOnDisk({ repo: root, target: name }: Worktree, item: PlanItem): Promise<void> {
  const repo = await checkoutAt(root);
  await withLandingLock(repo, async () => {
    const target = await requireBranch(repo, name ?? "");
    if (target.checkedOutAt === repo.root || !(await planAt(repo, target.commit, pathFrom(repo.root, item.file))))
      await tick(item);
  });
}

function dirty(task: OpenWorktree, why: string): Landing {
  return { result: "dirty", detail: `${why}, so the work is kept on ${task.branch}` };
}

/** Null if the branch, the target or its checkout has changed, and needs another look. */
async function tryLanding(task: OpenWorktree, target: Branch, options: LandOptions): Promise<Landing | null> {
  const tip = await tipOf(task);
  const plan = pathFrom(task.repo.root, options.planItem?.file);
  const { tipTree, isEmpty, isBehind } = await standing(task, tip, target);
  if (isBehind) {
    const merged = await mergeTarget(task, tip, target, plan);
    if (merged.result === "conflict") return merged;
    // If the target brought ticks at most, these are still the files that have passed the check.
    return options.hasCheck && (await changesBetween(task, tip, task.ref, plan)).length > 0 ? merged : null;
  }
  const tree = await withTick(task, isEmpty ? target.tree : tipTree, target, plan, options.planItem);
  if (tree === target.tree) return { result: "landed", commit: null };

  if (isBeingRebased(task.repo, target)) return dirty(task, `${target.name} is being rebased`);
  const checkout = target.checkedOutAt ? await checkoutAt(target.checkedOutAt) : null;
  let editedPlan: EditedPlan | null = null;
  if (checkout) {
    const lock = join(checkout.gitDir, "index.lock");
    if (existsSync(lock))
      return (await awaitIndex(checkout))
        ? null
        : dirty(task, `${lock} is still there (remove it if no git is running)`);
    const unfinished = unfinishedCommand(checkout);
    if (unfinished) return dirty(task, `a ${unfinished} is in progress in ${checkout.root}`);
    const modified = await modifiedIn(checkout);
    const others = modified.filter((path) => path !== plan);
    // A git that is at work in the checkout makes files look modified.
    if (others.length > 0 && existsSync(lock)) return null;
    if (others.length > 0) return dirty(task, `the checkout has uncommitted changes (${someOf(others)})`);
    if (plan && modified.includes(plan)) {
      const kept = await keepPlanEdits(checkout, target, tree, plan, options.planItem);
      if (kept === "conflict") return dirty(task, `the uncommitted changes to ${plan} conflict with the task's`);
      editedPlan = kept;
    }
  }

  const commit = await commitAccepted(task, tree, [target.commit], options);
  note(task, { landing: { commit, tip } });
  if (!checkout) {
    // Unlike update-ref, a fetch refuses to move a branch that has just been checked out.
    const flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune"];
    const now = await requireBranch(task.repo, target.name);
    if (now.commit !== target.commit) return null;
    // A `git switch` to the target may be under way, and would finish with the old commit's files.
    if (existsSync(join(task.repo.gitDir, "index.lock")) && (await awaitIndex(task.repo))) return null;
    const { ok, output } = await tryWrite(task.repo, ["fetch", ...flags, ".", `${commit}:${target.ref}`], {
      env: { GIT_ALLOW_PROTOCOL: "file" },
    });
    if (ok) return { result: "landed", commit };
    const after = await requireBranch(task.repo, target.name);
    return after.commit !== target.commit || after.checkedOutAt
      ? null
      : dirty(task, `git would not move ${target.name} (${complaint(output)})`);
  }
  const outcome = await moveCheckedOutBranch(checkout, target, commit, editedPlan);
  return outcome === "moved"
    ? { result: "landed", commit }
    : outcome === "changed"
      ? null
      : dirty(task, outcome.refused);
}

/** Works out how the user's edited plan, on disk and in the index, takes in what lands. */
async function keepPlanEdits(checkout: Checkout, target: Branch, tree: string, path: string, item?: PlanItem) {
  const [old, landed] = [await planAt(checkout, target.commit, path), await planAt(checkout, tree, path)];
  if (!old || !landed) return "conflict";
  const update = async (text: string) => {
    const merged = await mergePlans(checkout, text, old.text, landed.text);
    return merged !== null && item ? tickInText(merged, item, true, text) : merged;
  };
  const before = await textOf(checkout.root, path);
  const inIndex = await tryGit(checkout, ["cat-file", "blob", `:0:${path}`]);
  const [after, staged] = [await update(before), await update(inIndex.ok ? inIndex.stdout.toString() : old.text)];
  if (after === null || staged === null) return "conflict";
  return { landed, staged: await storePlan(checkout, landed, staged), before, after };
}

/** A rebase detaches HEAD, and fails at its end if its branch has moved. */
function isBeingRebased(repo: Checkout, { ref }: Branch): boolean {
  return [repo.commonDir, ...linkedWorktrees(repo).map(({ gitDir }) => gitDir)].some((gitDir) =>
    ["rebase-merge", "rebase-apply"].some((dir) => readIfThere(join(gitDir, dir, "head-name"))?.trim() === ref),
  );
}
