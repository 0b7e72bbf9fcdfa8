// Takes a task's workspace back, once all that a person would miss is on a ref.

import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Cleaned } from "../contract/insight.ts";
import { messageOf } from "../contract/refusal.ts";
import { idOf } from "../git/cat-file.ts";
import { branchOf, checkoutAround, checkoutAt, findBranch, inTurn, linkedWorktrees } from "../git/checkout.ts";
import { ask, type Checkout, gitFields, isAncestor, write } from "../git/git.ts";
import { isWithin, realPath, removeFiles } from "../git/paths.ts";
import { saveFiles } from "../git/saved.ts";
import type { StatusEntry } from "../git/trees.ts";
import { differences } from "../git/trees.ts";
import { cacheFolderOf } from "./caches.ts";
import { ignoredWork } from "./ignored.ts";
import { leftOutTest, saveEdits } from "./leftovers.ts";
import type { NoteKeeper, Worktree, WorktreeNotes } from "./model.ts";
import { describeNestedWork, nestedWorktrees, statusWithIgnored } from "./nested.ts";
import { emptyPool, entryOf, giveBack, isHeldBy, listPool, noteSaved, type Saved } from "./pool.ts";
import { survey, surveyedCommit } from "./survey.ts";
import { hasFolder, type OpenWorktree, takeWorktree, unregister } from "./workspace.ts";

interface Removal {
  /** Where its uncommitted work was saved. */
  savedRef: string | null;
  /** All that was saved of it, now or earlier. */
  saved: Saved[];
  branchKept: boolean;
  /** False if the branch never had a commit of its own, so it has neither landed nor anything to land. */
  hadWork: boolean;
}

/**
 * Gives a task's workspace back to the pool, and deletes its branch if the target has its work. Throws, and keeps the workspace,
 * if no ref can hold all that is in it.
 */
export function removeWorktree(worktree: Worktree, mostIdle: number): Promise<Removal> {
  const { path, branch, keeper } = worktree;
  return inTurn(path, async () => {
    const repo = await checkoutAt(worktree.repo);
    const isWhole = hasFolder(worktree) && !keeper.read()?.incomplete;
    const savedRef = isWhole ? await saveAll(await takeWorktree(worktree)) : null;
    const saved = (isWhole && entryOf(path)?.saved) || [];
    const notes = keeper.read();
    if (isHeldBy(path, branch)) {
      await unregister(repo, path);
      await giveBack(repo, path, mostIdle);
    }

    const found = await findBranch(repo, branch);
    const hadWork = found?.commit !== (notes?.earlierBases[0] ?? notes?.base) || Boolean(notes?.landing);
    const target = worktree.target ?? notes?.target;
    const onto = target ? (await findBranch(repo, target))?.commit : await idOf(repo, "HEAD");
    const isSpent = found && onto && !found.checkedOutAt && (await hasLanded(repo, found.commit, onto, notes));
    if (isSpent) await write(repo, ["update-ref", "-d", found.ref, found.commit]);
    const branchKept = found !== null && !isSpent;
    if (!branchKept) keeper.write(null);
    return { savedRef, saved, branchKept, hadWork };
  });
}

async function saveAll(task: OpenWorktree): Promise<string | null> {
  const entries = await statusWithIgnored(task, await touchedPaths(task).catch(() => []));
  const nested = await describeNestedWork(task, entries);
  if (nested) throw new Error(`${task.root} is kept: ${nested}`);
  const name = String(Date.now());
  const isOnRef = async (checkout: Checkout) =>
    (await branchOf(checkout)) ??
    ask(checkout, ["for-each-ref", "--count=1", "--contains", "HEAD", "refs/heads", "refs/unwedge"]);
  for (const inner of nestedWorktrees(task).filter(({ commonDir }) => commonDir === task.commonDir))
    if (!(await isOnRef(inner))) await saveFiles(inner, `${basename(task.branch)}-${name}-nested`, [], true);
  await saveIgnored(task, entries);
  // A folder that was taken for a build is saved, in case it was not one.
  const isLeftOut = await leftOutTest(task, entries, []);
  const edits = entries.filter(
    ({ path, code }) => code !== "!!" && !isLeftOut(path) && !(code === "??" && cacheFolderOf(path)),
  );
  return saveEdits(task, name, edits, !(await isOnRef(task)));
}

/** Every path that `git status` could list. Empty if that is not known. */
async function touchedPaths(task: OpenWorktree): Promise<string[]> {
  const filled = surveyedCommit(task.repo, task.root);
  if (!filled) return [];
  const [{ modified, untracked }, changed, staged] = await Promise.all([
    survey(task.repo, task.root),
    differences(task, filled, "HEAD"),
    gitFields(task, ["diff-index", "--cached", "--name-only", "--ignore-submodules=none", "-z", "HEAD", "--"]),
  ]);
  return [...new Set([...modified, ...untracked, ...changed.map(({ path }) => path), ...staged])];
}

/** Ignored files stay in a workspace, so those that the agent wrote are removed. What it wrote over the setup's output stays. */
async function saveIgnored(task: OpenWorktree, entries: StatusEntry[]): Promise<void> {
  const { files } = await ignoredWork(task, entries);
  const untracked = files.map((path) => ({ path, code: "??", isFolder: false }));
  const ref = await saveFiles(task, `${basename(task.branch)}-ignored`, untracked);
  if (ref) noteSaved(task.root, { kind: "ignored", ref, files });
  const ofSetup = entryOf(task.root)?.setupOutput ?? [];
  await removeFiles(
    task.root,
    files.filter((path) => !ofSetup.some((output) => isWithin(path, output))),
  );
}

async function hasLanded(repo: Checkout, tip: string, target: string, notes: WorktreeNotes | null): Promise<boolean> {
  return isAncestor(repo, notes?.landing?.tip === tip ? notes.landing.commit : tip, target);
}

/** Deletes the workspaces, other than those whose holder is `inUse`: a task's branch, or its id. */
export async function cleanWorktrees(
  root: string,
  stateDir: string,
  inUse: (holder: string) => boolean,
  keeperOf: (branch: string) => NoteKeeper,
): Promise<Cleaned[]> {
  const repo = await checkoutAround(root);
  if (!repo) return [];
  const results: Cleaned[] = [];
  for (const [path, branch] of branchesByWorkspace(repo, stateDir)) {
    try {
      if (inUse(branch)) throw new Error("its task has not ended");
      const worktree = { path, repo: entryOf(path)?.repo ?? repo.root, branch, target: null, keeper: keeperOf(branch) };
      const { savedRef, saved, branchKept, hadWork } = await removeWorktree(worktree, 0);
      const ignored = saved.findLast(({ kind }) => kind === "ignored")?.ref ?? null;
      results.push({ path, branch, savedRef: savedRef ?? ignored, branchKept, hadWork, removed: true, problem: null });
    } catch (error) {
      const problem = messageOf(error);
      results.push({ path, branch, removed: false, branchKept: true, hadWork: true, savedRef: null, problem });
    }
  }
  await emptyPool(repo, stateDir, (holder) => !isBranch(holder) && !inUse(holder));
  return results;
}

function branchesByWorkspace(repo: Checkout, stateDir: string): Map<string, string> {
  const unpooled = linkedWorktrees(repo).filter(
    ({ root }) => dirname(root) === join(realPath(stateDir), "worktrees") && existsSync(root),
  );
  const branches = new Map(unpooled.map(({ root }) => [root, `unwedge/${basename(root)}`]));
  for (const { root, holder } of listPool(stateDir)) if (holder && isBranch(holder)) branches.set(root, holder);
  return branches;
}

/** A task's id has no slash. */
function isBranch(holder: string): boolean {
  return holder.startsWith("unwedge/");
}
