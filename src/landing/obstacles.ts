// What stands in the way of a landing, in the checkout where the user goes on working.

import { join } from "node:path";
import {
  type Branch,
  checkoutAt,
  linkedWorktrees,
  requireBranch,
  unfinishedCommand,
  withLandingLock,
} from "../git/checkout.ts";
import type { Checkout } from "../git/git.ts";
import { tryGit } from "../git/git.ts";
import { modifiedAmong, untrackedInTheWay } from "../git/in-the-way.ts";
import { awaitIndex, type EditedPlan } from "../git/move-branch.ts";
import { pathFrom, textOf } from "../git/paths.ts";
import { mergePlans, planAt, storePlan } from "../git/ticks.ts";
import { differences } from "../git/trees.ts";
import { readIfThere } from "../os/files.ts";
import { tickInText } from "../plan/plan.ts";
import { someOf } from "../text/text.ts";
import { candidateTree } from "./candidate.ts";
import { findHead, targetOf } from "./head.ts";
import type { Obstacle, Submission, Tick } from "./model.ts";

/** The checkout that has the target. */
export interface UsersCheckout {
  checkout: Checkout;
}

/** Null if no checkout has the target. */
export async function openTarget(repo: Checkout, target: Branch): Promise<UsersCheckout | Obstacle | null> {
  if (isBeingRebased(repo, target)) return { obstacle: `${target.name} is being rebased` };
  if (!target.checkedOutAt) return null;
  const checkout = await checkoutAt(target.checkedOutAt);
  const lock = join(checkout.gitDir, "index.lock");
  if (!(await awaitIndex(checkout))) return { obstacle: `${lock} is still there (remove it if no git is running)` };
  const unfinished = unfinishedCommand(checkout);
  if (unfinished) return { obstacle: `a ${unfinished} is in progress in ${checkout.root}` };
  return { checkout };
}

/** Whether the user's uncommitted work survives a move between two commits. An edited plan can take in what lands. */
export async function planMove(
  { checkout }: UsersCheckout,
  [from, to]: [string, string],
  ticks: Tick[],
): Promise<{ editedPlan: EditedPlan | null } | Obstacle> {
  const changed = await differences(checkout, from, to);
  const overlap = await modifiedAmong(
    checkout,
    changed.map(({ path }) => path),
  );
  const pathOf = ({ item }: Tick) => pathFrom(checkout.root, item.file);
  const plan = overlap.find((path) => ticks.some((tick) => pathOf(tick) === path));
  const others = overlap.filter((path) => path !== plan);
  if (others.length > 0) return { obstacle: `${checkout.root} has uncommitted changes to ${someOf(others)}` };
  const untracked = await untrackedInTheWay(checkout, changed);
  if (untracked.length > 0)
    return { obstacle: `it would overwrite untracked files in ${checkout.root} (${someOf(untracked)})` };
  if (!plan) return { editedPlan: null };
  const editedPlan = await keepPlanEdits(
    checkout,
    [from, to],
    plan,
    ticks.filter((tick) => pathOf(tick) === plan),
  );
  return editedPlan ? { editedPlan } : { obstacle: `the uncommitted changes to ${plan} conflict with the task's` };
}

/** What keeps this work from landing now, if it were alone in the queue. */
export async function findObstacle(work: Submission): Promise<string | null> {
  const head = await findHead(work, { fetch: true });
  if (typeof head !== "string") return head.obstacle;
  const repo = await checkoutAt(work.worktree.repo);
  const merged = await candidateTree(work, head);
  const tree = "tree" in merged && merged.tree;
  return withLandingLock(repo, async () => {
    const target = await requireBranch(repo, targetOf(work));
    const open = await openTarget(repo, target);
    const move = open && tree && "checkout" in open ? await planMove(open, [target.commit, tree], work.ticks) : open;
    return move && "obstacle" in move ? move.obstacle : null;
  });
}

/** Works out how the user's edited plan, on disk and in the index, takes in what lands. Null if it cannot. */
async function keepPlanEdits(checkout: Checkout, [from, to]: [string, string], path: string, ticks: Tick[]) {
  const [old, landed] = [await planAt(checkout, from, path), await planAt(checkout, to, path)];
  if (!old || !landed) return null;
  const update = async (text: string) => {
    let merged = await mergePlans(checkout, text, old.text, landed.text);
    for (const { item, checked } of ticks) merged &&= await tickInText(merged, item, checked, text);
    return merged;
  };
  const before = await textOf(checkout.root, path);
  const inIndex = await tryGit(checkout, ["cat-file", "blob", `:0:${path}`]);
  const [after, staged] = [await update(before), await update(inIndex.ok ? inIndex.stdout.toString() : old.text)];
  if (after === null || staged === null) return null;
  return { landed, staged: await storePlan(checkout, landed, staged), before, after };
}

/** A rebase detaches HEAD, and fails at its end if its branch has moved. */
function isBeingRebased(repo: Checkout, { ref }: Branch): boolean {
  return [repo.commonDir, ...linkedWorktrees(repo).map(({ gitDir }) => gitDir)].some((gitDir) =>
    ["rebase-merge", "rebase-apply"].some((dir) => readIfThere(join(gitDir, dir, "head-name"))?.trim() === ref),
  );
}
