import { join, relative } from "node:path";
import type { Landing } from "../../machines/iteration/effects.ts";
import type { Job } from "../../machines/iteration/job.ts";
import { ask, changedPaths, git, identity, isAncestor, tryGit } from "./git.ts";
import { commitAll, type Worktree } from "./worktree.ts";

/** Undoes a merge of ours that a crash cut short. All work was committed before it began. */
export async function abortOwnMerge({ path }: Worktree): Promise<void> {
  const merging = await ask(path, ["rev-parse", "--verify", "--quiet", "MERGE_HEAD"]);
  if (merging && (await ask(path, ["rev-parse", "--verify", "--quiet", OUR_MERGE])) === merging)
    await git(path, ["merge", "--abort"]);
}

/** Per worktree. It names the commit that we are merging, which tells our merge from one of the agent's. */
const OUR_MERGE = "refs/worktree/unwedge-merge";

/**
 * One step towards landing a branch. The user's checkout only ever moves forward, to a commit that has been verified.
 * It can be repeated after a crash at any point.
 */
export async function merge(job: Job, worktree: Worktree): Promise<Landing> {
  const { path, repo, branch } = worktree;
  const target = `refs/heads/${worktree.target}`;
  if (await isAncestor(repo, `refs/heads/${branch}`, target)) return { result: "landed" };
  if (!(await isAncestor(repo, target, `refs/heads/${branch}`))) return catchUp(job, worktree, target);

  const checkedOut = (await ask(repo, ["symbolic-ref", "HEAD"])) === target;
  const dirty = checkedOut ? await changedPaths(repo, false) : [];
  const plan = job.planItem && relative(repo, job.planItem.file);
  const inTheWay = dirty.filter((file) => file !== plan);
  const kept = (why: string): Landing => ({ result: "dirty", detail: `${why}, so the work is kept on ${branch}` });
  if (inTheWay.length > 0) return kept(`the checkout has uncommitted changes (${inTheWay.slice(0, 5).join(", ")})`);

  // A plan that git tracks is ticked in the same move that lands the work, which keeps the checkout clean.
  if (job.planItem && plan && !dirty.includes(plan) && (await ask(path, ["ls-files", "--error-unmatch", "--", plan]))) {
    const { tick } = await import("../source/plan.ts");
    if (tick({ ...job.planItem, file: join(path, plan) })) {
      await git(path, ["commit", "-m", `Tick: ${job.title}`, "--", plan], await identity(path));
    }
  }
  const forward = checkedOut
    ? ["merge", "--ff-only", "--no-overwrite-ignore", branch]
    : ["fetch", ".", `refs/heads/${branch}:${target}`];
  const { ok, problem } = await tryGit(repo, forward);
  if (ok) return { result: "landed" };
  return (await isAncestor(repo, target, branch))
    ? kept(`git would not move ${worktree.target} (${problem})`)
    : catchUp(job, worktree, target);
}

async function catchUp(job: Job, worktree: Worktree, target: string): Promise<Landing> {
  const { path, branch } = worktree;
  await commitAll(worktree, job.title);
  await git(path, ["update-ref", OUR_MERGE, target]);
  const message = `Merge ${worktree.target} into ${branch}`;
  const { ok, problem } = await tryGit(path, ["merge", "--ff", "-m", message, OUR_MERGE], await identity(path));
  if (ok) return { result: "behind" };
  const files = (await git(path, ["diff", "--name-only", "--diff-filter=U"])).split("\n").slice(0, 5).join(", ");
  await abortOwnMerge(worktree);
  if (!files) throw new Error(`git merge failed: ${problem}`);
  return {
    result: "conflict",
    detail: `it conflicts with ${worktree.target} in ${files}, so the work is kept on ${branch}`,
  };
}
