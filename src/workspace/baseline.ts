// A scratch checkout without a task's change, in which the check shows whether it fails anyway.

import { constants, mkdirSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join, relative } from "node:path";
import { checkoutAround, checkoutAt, inTurn, linkedWorktrees } from "../git/checkout.ts";
import { type Checkout, commitTree, idOf } from "../git/git.ts";
import { isWithin, realPath } from "../git/paths.ts";
import { ABSENT, differences, GITLINK, treeWith } from "../git/trees.ts";
import { shortHash } from "../os/project.ts";
import { checkoutOfSnapshot } from "./in-place.ts";
import { untouchedLeftovers } from "./leftovers.ts";
import type { Workspace, Worktree } from "./model.ts";
import { statusWithIgnored } from "./nested.ts";
import { addWorktree, inWorktree } from "./workspace.ts";
import { deleteCheckout, fill } from "./worktree.ts";

const COPY_LIMIT_MS = 120_000;

function folderFor(cwd: string, before: string | null, stateDir: string): string {
  return join(realPath(stateDir), "baselines", shortHash(`${cwd} ${before}`));
}

/** Checks out the worktree's base, or the snapshot `before`, and returns the folder to run the check in. */
export async function openBaseline(
  from: string,
  worktree: Worktree | null,
  before: string | null,
  stateDir: string,
): Promise<string> {
  const { source, commit, leftovers } = worktree
    ? await inWorktree(worktree, async (task) => ({
        source: task,
        commit: task.notes.base,
        leftovers: await untouchedLeftovers(task),
      }))
    : { ...(await commitSnapshot(from, before)), leftovers: [] };
  const root = folderFor(from, before, stateDir);
  await inTurn(root, async () => {
    await deleteCheckout(source, root);
    try {
      await fill(await addWorktree(source, root, ["--detach", commit]), source);
      const ignored = (await statusWithIgnored(source)).flatMap(({ path, code }) => (code === "!!" ? path : []));
      await copyFiles(source, root, [...ignored, ...leftovers], realPath(stateDir));
    } catch (error) {
      await deleteCheckout(source, root);
      throw error;
    }
  });
  const cwd = join(root, relative(source.root, realPath(from)));
  mkdirSync(cwd, { recursive: true });
  return cwd;
}

/** Removes what `openBaseline` made. */
export async function closeBaseline(workspace: Workspace, before: string | null, stateDir: string): Promise<void> {
  const repo = workspace.worktree ? await checkoutAt(workspace.worktree.repo) : await checkoutAround(workspace.cwd);
  const root = folderFor(workspace.cwd, before, stateDir);
  if (repo) await inTurn(root, () => deleteCheckout(repo, root));
}

async function commitSnapshot(cwd: string, before: string | null) {
  if (!before) throw new Error(`There is no record of the files in ${cwd} as they were before the task`);
  const source = await checkoutOfSnapshot(cwd, before);
  const head = await idOf(source, "HEAD");
  // A snapshot has a digest in place of a changed submodule's commit, and that cannot be checked out.
  const links = (head ? await differences(source, head, before) : []).filter(({ after }) => after.mode === GITLINK);
  const entries = links.map(({ before }) => (before.mode === ABSENT ? { ...before, mode: "0" } : before));
  const tree = entries.length > 0 ? await treeWith(source, before, entries) : before;
  return { source, commit: await commitTree(source, tree, head ? [head] : [], "The files before the task") };
}

/** A check needs the dependencies that git ignores. They are copied, since it could write through a link. */
async function copyFiles(source: Checkout, to: string, paths: string[], stateDir: string): Promise<void> {
  const skipped = [stateDir, ...linkedWorktrees(source).map(({ root }) => root)].filter(
    (dir) => !isWithin(source.root, dir),
  );
  const deadline = Date.now() + COPY_LIMIT_MS;
  const filter = (path: string) => Date.now() < deadline && !skipped.some((dir) => isWithin(path, dir));
  const options = {
    recursive: true,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
    filter,
  };
  // A socket cannot be copied, and a file may have gone.
  for (const path of paths) await cp(join(source.root, path), join(to, path), options).catch(() => {});
  if (Date.now() >= deadline) throw new Error(`The ignored files in ${source.root} are too large to copy`);
}
