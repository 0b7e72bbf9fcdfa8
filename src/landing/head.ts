// Finds the commit that the merge queue's first entry goes on.

import { checkoutAt, requireBranch, withLandingLock } from "../git/checkout.ts";
import { isAncestor } from "../git/git.ts";
import { finishInterruptedMoves } from "../git/move-branch.ts";
import { fetchUpstream, newerOf, requireUpstream } from "../git/upstream.ts";
import type { Obstacle, Submission } from "./model.ts";

type Destination = Pick<Submission, "push" | "env"> & {
  worktree: Pick<Submission["worktree"], "repo" | "target" | "branch">;
};

export function targetOf({ worktree: { target, branch } }: Pick<Destination, "worktree">): string {
  if (!target) throw new Error(`${branch} has no branch to land on. Name one with --target`);
  return target;
}

/** The target or, for work that is to be pushed, its upstream if that is ahead. */
export async function findHead(work: Destination, { fetch }: { fetch: boolean }): Promise<string | Obstacle> {
  const [repo, name] = [await checkoutAt(work.worktree.repo), targetOf(work)];
  const upstream = work.push ? await requireUpstream(repo, name) : null;
  const problem = upstream && fetch && (await fetchUpstream(repo, upstream, work.env));
  if (problem) return { obstacle: `${upstream.name} cannot be fetched (${problem})` };
  const target = await withLandingLock(repo, async () => {
    await finishInterruptedMoves(repo);
    return requireBranch(repo, name);
  });
  if (!upstream) return target.commit;
  const obstacle = `${name} has commits that are not pushed, and ${upstream.name} has moved. Run \`git pull --rebase\``;
  return (await newerOf(repo, target, upstream)) ?? { obstacle };
}

/** The name of the target's upstream, if that had this commit when it was last pushed to or fetched. */
export async function upstreamWith(commit: string, work: Pick<Destination, "worktree">): Promise<string | null> {
  const repo = await checkoutAt(work.worktree.repo);
  const { name, trackingRef } = await requireUpstream(repo, targetOf(work));
  return (await isAncestor(repo, commit, trackingRef)) ? name : null;
}
