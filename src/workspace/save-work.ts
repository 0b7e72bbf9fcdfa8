import { checkoutAround } from "../git/checkout.ts";
import { saveFiles, saveTree } from "../git/saved.ts";
import { treeOfFiles } from "../git/trees.ts";
import { changedFiles } from "./in-place.ts";
import { uncommittedWork } from "./leftovers.ts";
import type { Worktree } from "./model.ts";
import { inWorktree } from "./workspace.ts";

/**
 * Saves uncommitted work, untracked files too, under `refs/unwedge/saved/`. The files, the index and the branch stay as they
 * are. Returns the ref, or null if there was nothing to save.
 */
export async function saveWork(
  cwd: string,
  worktree: Worktree | null,
  name: string,
  ownPaths: string[],
): Promise<string | null> {
  if (worktree) return inWorktree(worktree, async (task) => saveFiles(task, name, await uncommittedWork(task)));
  const checkout = await checkoutAround(cwd);
  return checkout && saveFiles(checkout, name, await changedFiles(checkout, ownPaths));
}

/** Saves the user's checkout as it is, even if all of that is committed. */
export async function saveCheckout(cwd: string, name: string, ownPaths: string[]): Promise<string> {
  const checkout = await checkoutAround(cwd);
  if (!checkout) throw new Error(`${cwd} is in no git repository`);
  return saveTree(checkout, name, await treeOfFiles(checkout, await changedFiles(checkout, ownPaths)));
}
