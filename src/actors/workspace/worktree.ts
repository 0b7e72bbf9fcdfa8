import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join, relative, resolve } from "node:path";
import type { Cleaned } from "../../contract/insight.ts";
import { messageOf } from "../../contract/refusal.ts";
import type { Job } from "../../machines/iteration/job.ts";
import type { Workspace } from "../../machines/iteration/workspace.ts";
import { gitRoot } from "../../os/files.ts";
import { shortHash, slug } from "../../os/project.ts";
import { ask, changedPaths, git, identity, isAncestor } from "./git.ts";
import { rescue } from "./rescue.ts";

export type Worktree = NonNullable<Workspace["worktree"]>;

/** Git reads all worktrees to add or remove one, and fails on one that is half made. */
let turn: Promise<unknown> = Promise.resolve();

function inTurn<T>(work: () => Promise<T>): Promise<T> {
  const result = turn.then(work);
  turn = result.catch(() => {});
  return result;
}

/** Makes a task's worktree, or finds it again. `salt` gives each lease on a shared queue a branch of its own. */
export async function openWorktree(
  job: Job,
  stateDir: string,
  salt: string,
  earlier?: Worktree | null,
): Promise<Workspace> {
  const repo = gitRoot(job.cwd);
  if (!repo)
    throw new Error(
      `A worktree needs a git repository, and ${job.cwd} is in none. Run \`git init\`, or use --workspace inplace`,
    );
  if (!(await ask(repo, ["rev-parse", "--verify", "HEAD"])))
    throw new Error(`${repo} has no commit yet to start a worktree from. Make one`);
  const target = earlier?.target ?? (await ask(repo, ["symbolic-ref", "--short", "HEAD"]));
  if (!target && job.land === "merge")
    throw new Error("--land merge needs a branch to land on, and HEAD is detached. Check one out");

  const name = `${slug(job.title)}-${shortHash(job.id + salt)}`;
  const { path, branch } = earlier ?? {
    path: join(realpathSync(stateDir), "worktrees", name),
    branch: `unwedge/${name}`,
  };
  await inTurn(async () => {
    if (existsSync(join(path, ".git"))) return;
    const exists = await ask(repo, ["rev-parse", "--verify", `refs/heads/${branch}`]);
    await git(repo, ["worktree", "add", "--force", ...(exists ? [path, branch] : ["-b", branch, path, "HEAD"])]);
  });
  const cwd = join(path, relative(repo, job.cwd));
  mkdirSync(cwd, { recursive: true });
  return { cwd, worktree: { path, repo, branch, target } };
}

/** Call this only once the worktree's processes are gone: a lock that is left then belongs to nobody. */
export async function clearLock({ path }: Worktree): Promise<void> {
  await rm(resolve(path, await git(path, ["rev-parse", "--git-path", "index.lock"])), { force: true });
}

export async function commitAll(worktree: Worktree, message: string): Promise<void> {
  const { path, branch } = worktree;
  await clearLock(worktree);
  const changed = await changedPaths(path, true);
  // Git lists a repository within another as a folder, and would commit only a pointer to it.
  const nested = changed.find((entry) => entry.endsWith("/"));
  if (nested)
    throw new Error(`${nested} is a repository of its own, which cannot be committed. The work is kept in ${path}`);
  if (changed.length > 0) {
    await git(path, ["add", "--all"]);
    if ((await changedPaths(path, false)).length > 0) await git(path, ["commit", "-m", message], await identity(path));
  }
  // An agent may have moved to a branch of its own. Its work is what HEAD holds.
  const current = await ask(path, ["symbolic-ref", "--short", "HEAD"]);
  if (current !== branch && (await isAncestor(path, branch, "HEAD"))) await git(path, ["checkout", "-B", branch]);
  else if (current !== branch)
    throw new Error(`the agent left ${branch} for ${current ?? "a detached HEAD"}, which lacks its commits`);
}

/** Pushes the branch, so that another host or a person can pick it up. Without a remote there is nothing to do. */
export async function pushBranch({ path, branch }: Worktree): Promise<void> {
  const remotes = (await git(path, ["remote"])).split("\n");
  const remote = remotes.includes("origin") ? "origin" : remotes[0];
  if (remote) await git(path, ["push", remote, `refs/heads/${branch}:refs/heads/${branch}`]);
}

/** Removes a worktree once its uncommitted work is saved, and its branch too if `target` has all of it. */
export async function removeWorktree({ path, repo, branch, target }: Worktree) {
  const there = existsSync(join(path, ".git"));
  const nested = there && (await nestedRepository(path));
  if (nested) throw new Error(`${path} is kept: no ref can hold the repository at ${nested} in it`);
  const savedRef = there ? await rescue(path, `${basename(path)}-${Date.now()}`) : null;
  const onBranch = !there || (await ask(path, ["for-each-ref", "--count=1", "--contains", "HEAD"]));
  if (!onBranch) throw new Error("its HEAD has commits that are on no branch");
  const merged = await isAncestor(repo, `refs/heads/${branch}`, target ?? "HEAD");
  await inTurn(async () => {
    if (there) await git(repo, ["worktree", "remove", "--force", path]);
    if (merged) await git(repo, ["branch", "-D", branch]);
  });
  return { savedRef, branchKept: !merged };
}

async function nestedRepository(path: string): Promise<string | undefined> {
  const entries = (await git(path, ["ls-files", "--stage", "-z"])).split("\0");
  const links = entries.flatMap((entry) => (entry.startsWith("160000") ? entry.slice(entry.indexOf("\t") + 1) : []));
  return [...links, ...(await changedPaths(path, true))].find((entry) => existsSync(join(path, entry, ".git")));
}

/** Removes our worktrees, other than those `inUse`. */
export async function cleanWorktrees(
  repo: string,
  stateDir: string,
  inUse: (path: string) => boolean,
): Promise<Cleaned[]> {
  const ours = `${join(realpathSync(stateDir), "worktrees")}/`;
  const listed = (gitRoot(repo) ? await git(repo, ["worktree", "list", "--porcelain"]) : "").split("\n");
  const paths = listed.flatMap((line) => (line.startsWith(`worktree ${ours}`) ? line.slice("worktree ".length) : []));
  const results: Cleaned[] = [];
  for (const path of paths.filter(existsSync)) {
    const branch = `unwedge/${basename(path)}`;
    const kept = { path, branch, removed: false, branchKept: true, savedRef: null };
    try {
      if (inUse(path)) throw new Error("its task has not ended");
      results.push({
        ...kept,
        ...(await removeWorktree({ path, repo, branch, target: null })),
        removed: true,
        problem: null,
      });
    } catch (error) {
      results.push({ ...kept, problem: messageOf(error) });
    }
  }
  return results;
}
