// Keeps a task's branch in step with its copy on the remote. Nothing is ever force-pushed.

import { join } from "node:path";
import { requireId } from "../git/cat-file.ts";
import { checkoutAt, findBranch } from "../git/checkout.ts";
import { identity } from "../git/config.ts";
import { ask, complaint, git, isAncestor, tryWrite, write } from "../git/git.ts";
import { updateSubmodules } from "../git/submodules.ts";
import { commitTree } from "../git/trees.ts";
import { entriesOf } from "../git/writers.ts";
import type { Env } from "../secrets/environments.ts";
import { Secrets } from "../secrets/secrets.ts";
import { conflictIn, isMerging, mergeTarget, undoInterruptedMerge } from "../workspace/merge-target.ts";
import type { Conflict, Worktree } from "../workspace/model.ts";
import { clearLocks, inWorktree, note, type OpenWorktree, tipOf, updateBase } from "../workspace/workspace.ts";
import { ForgeRefusal, ForgeUnavailable } from "./errors.ts";

const FETCH_TIMEOUT_MS = 180_000;

/** How git, ssh and curl word trouble that passes by itself. */
const PASSING =
  /could(n't| not) (resolve|connect)|failed to connect|connection (refused|reset|closed|timed out)|timed out|is unreachable|no route to host|temporar(y|ily)|(error:?|HTTP) (408|429|5\d\d)|internal server error|service unavailable|bad gateway|empty reply|early EOF|unexpected eof|rate limit|was stopped after/i;

/** Of git's own variables, only those that say how to reach a remote are taken from the task's environment. */
const FOR_REMOTES = /^GIT_(CONFIG_|SSH|SSL_|HTTP_|PROXY_|LFS_|ASKPASS)/;

/** What git is given for each repository, a remote's name or a URL, and the environment in which it reaches them. */
export interface Remotes {
  /** Gets the task's branch. */
  head: string;
  /** Has the target. It differs from `head` for a fork. */
  base: string;
  env: Env;
}

/** Starts new work from the remote's target, if the local one has only fallen behind it. */
export function startFromRemote(worktree: Worktree, remotes: Remotes): Promise<void> {
  return inWorktree(worktree, async (task) => {
    const theirs = await fetch(task, worktree.target, remotes);
    if (!theirs || !(await isAncestor(task, task.ref, theirs))) return;
    await write(task, ["merge", "--quiet", "--ff-only", "--no-verify-signatures", theirs]);
    await updateSubmodules(task, task.repo.root);
    await updateBase(task, theirs, theirs);
  });
}

/** Whether `commit` comes before `later` on the branch. */
export async function isEarlier(worktree: Worktree, commit: string, later: string): Promise<boolean> {
  return commit !== later && isAncestor(await checkoutAt(worktree.repo), commit, later);
}

export function remoteTip(worktree: Worktree, remotes: Remotes): Promise<string | null> {
  return inWorktree(worktree, (task) => fetch(task, task.branch, remotes));
}

/** How many commits the branch has from the local target that the remote's target lacks. */
export function unpushedInTarget(worktree: Worktree, remotes: Remotes): Promise<number> {
  return inWorktree(worktree, async (task) => {
    const theirs = await fetch(task, worktree.target, remotes);
    const ours = worktree.target && (await findBranch(task.repo, worktree.target));
    const shared = ours && (await ask(task, ["merge-base", task.ref, ours.commit]));
    return theirs && shared ? Number(await git(task, ["rev-list", "--count", shared, `^${theirs}`, "--"])) : 0;
  });
}

/**
 * Pushes the commit that has passed the gates, and resolves to it. Resolves to null, with nothing pushed, if the branch
 * has more than that, or has had to take in other people's commits: it must then pass the gates again.
 */
export function push(
  worktree: Worktree,
  passed: string | null,
  title: string,
  lastPushed: string | null,
  remotes: Remotes,
): Promise<string | null> {
  return inWorktree(worktree, async (task) => {
    let tip = await tipOf(task);
    if (tip !== passed) return null;
    const theirs = await fetch(task, task.branch, remotes);
    if (theirs === tip) return tip;
    const diverged = theirs !== null && !(await isAncestor(task, theirs, tip));
    if (diverged && theirs !== lastPushed) return mergeTheirs(task, theirs, worktree.target, remotes).then(() => null);
    // The agent has rewritten commits that are pushed already, or its commits hold files that the setup hook left.
    if (diverged || task.notes.hasLeftovers) tip = await squashOnto(task, theirs, title);

    const { head: remote, env } = remotes;
    // Git LFS sends its files from a pre-push hook, and our push runs no hooks.
    if (entriesOf(join(task.commonDir, "lfs/objects")).length > 0)
      await withRemote(task, ["lfs", "push", remote, tip], env);
    await withRemote(task, ["push", "--quiet", "--no-follow-tags", "--", remote, `${tip}:${task.ref}`], env);
    return tip;
  });
}

/** Takes in what people have pushed to the branch, so that the agent sees what the checks and the reviewers saw. */
export function pullBranch(worktree: Worktree, remotes: Remotes): Promise<void> {
  return inWorktree(worktree, async (task) => {
    const theirs = await fetch(task, task.branch, remotes);
    if (theirs && !(await isAncestor(task, theirs, task.ref)))
      await mergeTheirs(task, theirs, worktree.target, remotes);
  });
}

/** Merges the remote's `base` into the branch. Null if the branch has it already. */
export function mergeRemoteBase(
  worktree: Worktree,
  base: string,
  remotes: Remotes,
): Promise<Conflict | { result: "merged" } | null> {
  return inWorktree(worktree, async (task) => {
    await undoInterruptedMerge(task);
    const conflicts = isMerging(task) && task.notes.merge?.conflicts?.map(([path]) => path);
    if (conflicts) return conflictIn(task, base, conflicts);
    const [commit, tip] = [await fetch(task, base, remotes), await tipOf(task)];
    if (!commit || (await isAncestor(task, commit, tip))) return null;
    // The task may have started from local commits that were never pushed. They are part of its pull request.
    note(task, { base: await git(task, ["merge-base", tip, commit]) });
    return (await mergeTarget(task, tip, { name: base, commit }, null)) ?? { result: "merged" };
  });
}

async function mergeTheirs(task: OpenWorktree, theirs: string, target: string | null, remotes: Remotes): Promise<void> {
  const targetTip = await fetch(task, target, remotes);
  clearLocks(task, task.branch);
  const flags = ["--quiet", "--ff", "--no-verify-signatures", "--no-autostash"];
  const message = `Merge what was pushed to ${task.branch}`;
  const { ok, output } = await tryWrite(task, ["merge", ...flags, "-m", message, theirs], {
    env: await identity(task),
  });
  if (!ok) {
    if (isMerging(task)) await write(task, ["merge", "--abort"]);
    throw new ForgeRefusal(
      `someone has pushed commits to ${task.branch} that do not merge with the task's (${complaint(output)}). Merge them in ${task.root}, and retry`,
    );
  }
  await updateSubmodules(task, task.repo.root);
  // A forge's "Update branch" brings in the target's commits, which are not the task's change.
  await updateBase(task, await tipOf(task), targetTip ?? undefined);
}

/** Replaces the commits that have not been pushed with one that has the same files. */
async function squashOnto(task: OpenWorktree, pushed: string | null, title: string): Promise<string> {
  const { base } = task.notes;
  const tip = await tipOf(task);
  const parents = !pushed ? [base] : (await isAncestor(task, base, pushed)) ? [pushed] : [pushed, base];
  const commit = await commitTree(task, `${tip}^{tree}`, parents, title);
  await write(task, ["update-ref", task.ref, commit, tip]);
  note(task, { hasLeftovers: false });
  return commit;
}

/** Null if the remote has no such branch. It goes to a ref of this worktree's own, so none of the user's refs moves. */
async function fetch(task: OpenWorktree, branch: string | null, remotes: Remotes): Promise<string | null> {
  if (!branch) return null;
  const ref = "refs/worktree/unwedge-fetched";
  const flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune", "--refmap="];
  const remote = branch === task.branch ? remotes.head : remotes.base;
  const args = ["fetch", ...flags, "--", remote, `+refs/heads/${branch}:${ref}`];
  try {
    await withRemote(task, args, remotes.env, FETCH_TIMEOUT_MS);
  } catch (error) {
    if (error instanceof ForgeRefusal && /couldn't find remote ref/i.test(error.message)) return null;
    throw error;
  }
  return requireId(task, ref);
}

async function withRemote(task: OpenWorktree, args: string[], taskEnv: Env, timeoutMs?: number): Promise<void> {
  const kept = Object.entries(taskEnv).filter(([name]) => !name.startsWith("GIT_") || FOR_REMOTES.test(name));
  const { ok, output } = await tryWrite(task, args, { env: { ...Object.fromEntries(kept), LC_ALL: "C" }, timeoutMs });
  if (ok) return;
  const message = `git ${args[0]} failed: ${complaint(new Secrets(taskEnv).mask(output))}`;
  // The branch is named after the task's title, which may have any of those words in it.
  throw PASSING.test(output.replaceAll(task.branch, "")) ? new ForgeUnavailable(message) : new ForgeRefusal(message);
}
