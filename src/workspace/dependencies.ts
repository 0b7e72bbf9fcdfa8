// Brings the work of the tasks that a task comes after into its new worktree.

import { idOf, requireId } from "../git/cat-file.ts";
import { defaultRemote } from "../git/checkout.ts";
import { identity } from "../git/config.ts";
import { complaint, isAncestor, tryWrite, write } from "../git/git.ts";
import { updateSubmodules } from "../git/submodules.ts";
import { isUnmerged, status } from "../git/trees.ts";
import { someOf } from "../text/text.ts";
import type { Dependency, Worktree } from "./model.ts";
import { clearLocks, inWorktree, note, type OpenWorktree } from "./workspace.ts";

interface DependencyOptions {
  /** The task is to land, so work that its dependencies kept on their branches must land with it. */
  lands: boolean;
  /** The dependencies may have run on other hosts, which pushed their branches. */
  shared: boolean;
}

/** Call this only before anything has run in the worktree. It can be repeated after a crash. */
export function mergeDependencies(worktree: Worktree, dependencies: Dependency[], options: DependencyOptions) {
  return inWorktree(worktree, async (task) => {
    clearLocks(task, task.branch);
    const start = task.notes.base;
    const undo = () => write(task, ["reset", "--quiet", "--hard", start]);
    if (!(await isAt(task, start)) || (await idOf(task, "MERGE_HEAD"))) await undo();
    try {
      for (const dependency of dependencies) {
        const commit = await missingWork(task, dependency, options);
        if (commit) await merge(task, commit, dependency);
      }
    } catch (error) {
      await undo();
      throw error;
    }
    if (await isAt(task, start)) return;
    await updateSubmodules(task, task.repo.root);
    // The task's own change is measured from its base.
    if (!options.lands) note(task, { base: await requireId(task, "HEAD") });
  });
}

async function isAt(task: OpenWorktree, commit: string): Promise<boolean> {
  return (await idOf(task, "HEAD")) === commit;
}

/** The commit that holds a dependency's work, unless the worktree has that work already. */
async function missingWork(
  task: OpenWorktree,
  dependency: Dependency,
  { shared }: DependencyOptions,
): Promise<string | null> {
  const { id, branch, landed, commit, target, changes } = dependency;
  if (!branch || (landed && (!commit || (await isAncestor(task, commit, "HEAD"))))) return null;
  if (landed && target !== task.notes.target)
    throw new Error(
      `It comes after ${id}, whose work is on ${target} and not here. Merge that, or give --target ${target}`,
    );
  // Here, a branch is gone once it has landed, or a person has merged or discarded it.
  const local = await idOf(task, `refs/heads/${branch}`);
  if (local || !shared) return landed ? null : local;
  if (changes?.files === 0) return null;
  const remote = await defaultRemote(task);
  if (!remote)
    throw new Error(
      `It comes after ${id}, whose branch ${branch} is not on this host. Add a git remote that all hosts share`,
    );
  // FETCH_HEAD belongs to this worktree alone.
  await write(task, ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", remote, `refs/heads/${branch}`]);
  return requireId(task, "FETCH_HEAD");
}

async function merge(task: OpenWorktree, commit: string, { id, branch }: Dependency): Promise<void> {
  const flags = ["--quiet", "--ff", "--commit", "--no-squash", "--no-edit", "--no-verify-signatures", "--no-autostash"];
  const { ok, output } = await tryWrite(task, ["merge", ...flags, "-m", `Merge ${branch}`, commit], {
    env: await identity(task),
  });
  if (ok) return;
  const files = (await status(task)).filter(isUnmerged).map(({ path }) => path);
  if (files.length === 0) throw new Error(`git could not merge ${branch}, the work of ${id}: ${complaint(output)}`);
  throw new Error(
    `It comes after ${id}, whose branch ${branch} conflicts in ${someOf(files)} with the target or with another task that it comes after. Merge the other into that branch, in its worktree, and retry this task`,
  );
}
