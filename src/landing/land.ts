// Moves the target to a candidate that has passed its check. All of its entries land, or none does.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { idOf } from "../git/cat-file.ts";
import { type Branch, checkoutAt, requireBranch, withLandingLock } from "../git/checkout.ts";
import { type Checkout, complaint, tryWrite } from "../git/git.ts";
import { awaitIndex, moveCheckedOutBranch } from "../git/move-branch.ts";
import { pathFrom } from "../git/paths.ts";
import { planAt } from "../git/ticks.ts";
import { pushUpstream, requireUpstream } from "../git/upstream.ts";
import type { Exit, News } from "../machines/merge-queue/model.ts";
import { tick } from "../plan/plan.ts";
import type { Worktree } from "../workspace/model.ts";
import { surveyAhead } from "../workspace/survey.ts";
import { notesOf } from "./candidate.ts";
import { findHead, targetOf } from "./head.ts";
import type { Obstacle, Submission, Tick } from "./model.ts";
import { openTarget, planMove, type UsersCheckout } from "./obstacles.ts";

/** `commit` is its candidate, on top of `parent`. `own` is null if it changes nothing. */
export type Ready = Submission & { parent: string; commit: string; own: string | null };

const LOOK_AGAIN: News = { head: null };

export function exitsFor(works: Pick<Submission, "id">[], exit: Exit): News {
  return { exits: Object.fromEntries(works.map(({ id }) => [id, exit])) };
}

export const blockedBy = ({ obstacle }: Obstacle): Exit => ({ why: "blocked", detail: obstacle });

/** It can be repeated after a crash at any point. Throws if git refuses for a reason that will not pass by itself. */
export async function landCandidate(batch: [Ready, ...Ready[]]): Promise<News> {
  const [first, last] = [batch[0], batch.at(-1) ?? batch[0]];
  const repo = await checkoutAt(first.worktree.repo);
  const pusher = batch.find(({ push }) => push);
  const target = await requireBranch(repo, targetOf(first));
  if (target.commit !== first.parent && (await findHead(pusher ?? first, { fetch: false })) !== first.parent)
    return LOOK_AGAIN;
  for (const work of batch)
    if ((await idOf(repo, `refs/heads/${work.worktree.branch}`)) !== work.tip)
      return exitsFor([work], { why: "outdated" });

  const exits = Object.fromEntries(batch.map(({ id, own }) => [id, { why: "landed", commit: own } as const]));
  const landed = { head: last.commit, exits };
  if (last.commit === target.commit) return landed;
  // Their workspaces go back to the pool next.
  for (const { worktree } of batch) void surveyAhead(repo, worktree.path);
  return withLandingLock(repo, async () => {
    const open = await openTarget(repo, target);
    if (open && "obstacle" in open) return exitsFor(batch, blockedBy(open));
    const plan = () =>
      open &&
      planMove(
        open,
        [target.commit, last.commit],
        batch.flatMap(({ ticks }) => ticks),
      );
    const move = await plan();
    if (move && "obstacle" in move)
      return (open && (await firstInTheWay(open, batch))) ?? exitsFor(batch, blockedBy(move));

    for (const work of batch)
      if (work.own) work.worktree.keeper.write({ ...notesOf(work), landing: { commit: work.own, tip: work.tip } });
    const refusal =
      pusher && (await pushUpstream(repo, await requireUpstream(repo, target.name), last.commit, pusher.env));
    if (refusal) return { refusal };
    // A push takes time, and the user may have begun to edit meanwhile.
    if (pusher && !isDeepStrictEqual(await plan(), move)) return LOOK_AGAIN;
    const hasMoved = open
      ? await moveCheckedOutBranch(open.checkout, target, last.commit, move?.editedPlan ?? null)
      : await moveBranch(repo, target, last.commit);
    return hasMoved ? landed : LOOK_AGAIN;
  }).then((outcome) => ("refusal" in outcome ? afterRefusedPush(batch, pusher ?? first, outcome.refusal) : outcome));
}

/** Moves the target forward to its upstream. Throws if anything is in the way. */
export async function followUpstream(repo: Checkout, name: string, env: NodeJS.ProcessEnv): Promise<void> {
  const head = await findHead(
    { worktree: { repo: repo.root, target: name, branch: name }, push: true, env },
    { fetch: true },
  );
  if (typeof head !== "string") throw new Error(head.obstacle);
  await withLandingLock(repo, async () => {
    const target = await requireBranch(repo, name);
    if (target.commit === head) return;
    const open = await openTarget(repo, target);
    const move = open && "checkout" in open ? await planMove(open, [target.commit, head], []) : open;
    if (move && "obstacle" in move) throw new Error(move.obstacle);
    const hasMoved =
      open && "checkout" in open
        ? await moveCheckedOutBranch(open.checkout, target, head, null)
        : await moveBranch(repo, target, head);
    if (!hasMoved) throw new Error(`${name} has moved meanwhile`);
  });
}

/** Only the entry whose own files the user is editing has to wait. */
async function firstInTheWay(open: UsersCheckout, batch: Ready[]): Promise<News | null> {
  for (const work of batch) {
    const move = await planMove(open, [work.parent, work.commit], work.ticks);
    if ("obstacle" in move) return exitsFor([work], blockedBy(move));
  }
  return null;
}

/** The remote may have moved, or be out of reach. Otherwise it does not want the push. */
async function afterRefusedPush(batch: [Ready, ...Ready[]], pusher: Ready, refusal: string): Promise<News> {
  const head = await findHead(pusher, { fetch: true });
  if (head !== batch[0].parent) return LOOK_AGAIN;
  throw new Error(`git could not push ${targetOf(pusher)} (${refusal})`);
}

/** Moves a branch that no checkout has. Resolves to false if the user did something meanwhile. */
async function moveBranch(repo: Checkout, { name, ref, commit }: Branch, to: string): Promise<boolean> {
  const isUnchanged = async () => {
    const now = await requireBranch(repo, name);
    return now.commit === commit && !now.checkedOutAt;
  };
  // A `git switch` to the target may be under way, and would finish with the old commit's files.
  if (existsSync(join(repo.gitDir, "index.lock"))) await awaitIndex(repo);
  if (!(await isUnchanged())) return false;
  // Unlike update-ref, a fetch refuses to move a branch that has just been checked out.
  const flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune"];
  const { ok, output } = await tryWrite(repo, ["fetch", ...flags, ".", `${to}:${ref}`], {
    env: { GIT_ALLOW_PROTOCOL: "file" },
  });
  if (!ok && (await isUnchanged())) throw new Error(`git would not move ${name} (${complaint(output)})`);
  return ok;
}

/** Ticks a landed item in a plan that git does not track, or that the user edited as it landed. Another branch's copy is left alone. */
export async function tickOnDisk({ repo: root, target: name }: Worktree, { item, checked }: Tick): Promise<void> {
  const repo = await checkoutAt(root);
  await withLandingLock(repo, async () => {
    const target = await requireBranch(repo, name ?? "");
    if (target.checkedOutAt === repo.root || !(await planAt(repo, target.commit, pathFrom(repo.root, item.file))))
      await tick(item, checked);
  });
}
