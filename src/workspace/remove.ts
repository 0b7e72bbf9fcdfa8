// Removes worktrees, once all that a person would miss is on a ref.

import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Cleaned } from "../contract/insight.ts";
import { messageOf } from "../contract/refusal.ts";
import { checkoutAround, checkoutAt, findBranch, inTurn, linkedWorktrees } from "../git/checkout.ts";
import { ask, type Checkout, idOf, isAncestor, write } from "../git/git.ts";
import { realPath } from "../git/paths.ts";
import { saveFiles } from "../git/saved.ts";
import { uncommittedWork } from "./leftovers.ts";
import type { NoteKeeper, Worktree, WorktreeNotes } from "./model.ts";
import { describeNestedWork, nestedWorktrees, statusWithIgnored } from "./nested.ts";
import { discardSpares, keepAsSpare } from "./spares.ts";
import { loadWorktree, type OpenWorktree } from "./workspace.ts";
import { deleteCheckout } from "./worktree.ts";

interface Removal {
  /** Where its uncommitted work was saved. */
  savedRef: string | null;
  branchKept: boolean;
  /** False if the branch never had a commit of its own, so it has neither landed nor anything to land. */
  hadWork: boolean;
}

/**
 * Removes a worktree, and its branch too if the target has its work. Throws, and keeps it, if no ref can hold all that is in
 * it. With `stateDir`, its files wait there for a moment, in case the next worktree can use them.
 */
export function removeWorktree(worktree: Worktree, stateDir?: string): Promise<Removal> {
  const { path, branch, keeper } = worktree;
  return inTurn(path, async () => {
    const repo = await checkoutAt(worktree.repo);
    const isWhole = existsSync(path) && !keeper.read()?.incomplete;
    const task = isWhole ? await loadWorktree(worktree) : null;
    const savedRef = task && (await saveAll(task));
    // A folder that cannot be kept is deleted like any other.
    if (task && stateDir) await keepAsSpare(task, realPath(stateDir)).catch(() => {});
    const notes = keeper.read();
    await deleteCheckout(repo, path);

    const found = await findBranch(repo, branch);
    const hadWork = found?.commit !== (notes?.earlierBases[0] ?? notes?.base) || Boolean(notes?.landing);
    const target = worktree.target ?? notes?.target;
    const onto = target ? (await findBranch(repo, target))?.commit : await idOf(repo, "HEAD");
    const isSpent = found && onto && !found.checkedOutAt && (await hasLanded(repo, found.commit, onto, notes));
    if (isSpent) await write(repo, ["update-ref", "-d", found.ref, found.commit]);
    const branchKept = found !== null && !isSpent;
    if (!branchKept) keeper.write(null);
    return { savedRef, branchKept, hadWork };
  });
}

async function saveAll(task: OpenWorktree): Promise<string | null> {
  const entries = await statusWithIgnored(task);
  const nested = await describeNestedWork(task, entries);
  if (nested) throw new Error(`${task.root} is kept: ${nested}`);
  const name = `${basename(task.root)}-${Date.now()}`;
  const isOnRef = (checkout: Checkout) =>
    ask(checkout, ["for-each-ref", "--count=1", "--contains", "HEAD", "refs/heads", "refs/unwedge"]);
  for (const inner of nestedWorktrees(task))
    if (!(await isOnRef(inner))) await saveFiles(inner, `${name}-nested`, [], true);
  const changed = entries.every(({ code }) => code === "!!") ? [] : await uncommittedWork(task);
  return saveFiles(task, name, changed, !(await isOnRef(task)));
}

async function hasLanded(repo: Checkout, tip: string, target: string, notes: WorktreeNotes | null): Promise<boolean> {
  return isAncestor(repo, notes?.landing?.tip === tip ? notes.landing.commit : tip, target);
}

/** Removes our worktrees, other than those `inUse`. */
export async function cleanWorktrees(
  root: string,
  stateDir: string,
  inUse: (path: string) => boolean,
  keeperOf: (path: string) => NoteKeeper,
): Promise<(Cleaned & Removal)[]> {
  const repo = await checkoutAround(root);
  if (!repo) return [];
  await discardSpares(realPath(stateDir));
  const ours = join(realPath(stateDir), "worktrees");
  const paths = linkedWorktrees(repo).flatMap(({ root }) => (dirname(root) === ours && existsSync(root) ? root : []));
  const results: (Cleaned & Removal)[] = [];
  for (const path of paths) {
    const branch = `unwedge/${basename(path)}`;
    try {
      if (inUse(path)) throw new Error("its task has not ended");
      const removal = await removeWorktree({ path, repo: repo.root, branch, target: null, keeper: keeperOf(path) });
      results.push({ path, branch, ...removal, removed: true, problem: null });
    } catch (error) {
      results.push({
        path,
        branch,
        removed: false,
        branchKept: true,
        hadWork: true,
        savedRef: null,
        problem: messageOf(error),
      });
    }
  }
  return results;
}
