// Gives a task a workspace from the pool, and pushes its branch.

import { existsSync, mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import { idOf } from "../git/cat-file.ts";
import { checkoutAround, checkoutAt, defaultRemote, inTurn, requireBranch } from "../git/checkout.ts";
import { pushRef } from "../git/exchange.ts";
import { type Checkout, write } from "../git/git.ts";
import { realPath } from "../git/paths.ts";
import { updateSubmodules } from "../git/submodules.ts";
import { copyIndex } from "../git/trees.ts";
import { entriesOf } from "../git/writers.ts";
import { shortHash, slug } from "../os/project.ts";
import { fill, includeFiles } from "./fill.ts";
import { beforeSetup, noteLeftovers } from "./leftovers.ts";
import type { NoteKeeper, Workspace, Worktree } from "./model.ts";
import { putOwnGitInPlace } from "./own-git.ts";
import { assignPorts, borrow, discard, type Entry, entryOf, listPool, updateEntry } from "./pool.ts";
import { type SetupSettings, setupAt } from "./setup.ts";
import { beginSetup, endSetup } from "./setup-state.ts";
import { indexOf } from "./survey.ts";
import { besideAgent, clearLocks, inWorktree, note, register, startOf, unregister, writeNotes } from "./workspace.ts";

interface WorktreeRequest {
  id: string;
  title: string;
  cwd: string;
  /** The branch to start from and land on. Null starts from HEAD. */
  target: string | null;
  /** The commit to start from instead. */
  start?: string;
  stateDir: string;
  /** Gives each lease on a shared queue a branch of its own. */
  salt: string;
  keeper: NoteKeeper;
  setup: Omit<SetupSettings, "folder">;
}

/** Finds a task's workspace again, or else lends it one, at its branch if it has one already. */
export async function openWorktree(request: WorktreeRequest, earlier?: Workspace["worktree"]): Promise<Workspace> {
  const { stateDir, target, keeper } = request;
  const repo = earlier ? await checkoutAt(earlier.repo) : await checkoutAround(request.cwd);
  if (!repo)
    throw new Error(
      `A worktree needs a git repository, and ${request.cwd} is in none. Run \`git init\`, or use --workspace inplace`,
    );
  const branch = earlier?.branch ?? `unwedge/${slug(request.title)}-${shortHash(request.id + request.salt)}`;
  const unpooled = join(realPath(stateDir), "worktrees", basename(branch));
  const held = listPool(stateDir).find(({ holder }) => holder === branch)?.root ?? unpooled;
  const notes = keeper.read();
  const isWhole = (notes ? !notes.incomplete : earlier) && entriesOf(held).length > 0;
  if (!isWhole && existsSync(unpooled)) await unregister(repo, unpooled).then(() => discard(repo, unpooled));
  const path = isWhole ? held : await lend(repo, branch, request, earlier?.path);
  const worktree = { path, repo: repo.root, branch, target };
  if (isWhole) await inWorktree({ ...worktree, keeper }, async (task) => note(task, { target }));
  const cwd = join(path, relative(repo.root, realPath(request.cwd)));
  mkdirSync(cwd, { recursive: true });
  return { cwd, worktree };
}

/** An agent's session belongs to its folder, so a task that is opened again gets its `lastPath` if that is idle. */
async function lend(repo: Checkout, branch: string, request: WorktreeRequest, lastPath?: string): Promise<string> {
  const { stateDir, target, keeper } = request;
  const tip = await idOf(repo, `refs/heads/${branch}`);
  const earlier = tip ? keeper.read() : null;
  const start = async () => (target ? (await requireBranch(repo, target)).commit : idOf(repo, "HEAD"));
  const base = earlier?.base ?? (tip ? await startOf(repo, branch, target) : (request.start ?? (await start())));
  if (!base) throw new Error(`${repo.root} has no commit yet to start a worktree from. Make one`);
  const notes = { ...earlier, target, base, beforeSetup: [], leftovers: [], leftoverRepositories: [] };
  // Before the task holds a folder, whose files are another task's until it has been filled.
  writeNotes(keeper, { ...notes, incomplete: true });
  const folder = relative(repo.root, realPath(request.cwd));
  const setup = (await setupAt(repo, tip ?? base, { ...request.setup, folder }))?.digest;
  const prefers = (idle: Entry & { root: string }) => (lastPath ? idle.root === lastPath : idle.setup === setup);
  const root = borrow({ stateDir, repo, kind: "agent", holder: branch, prefers });
  await inTurn(root, async () => {
    try {
      await unregister(repo, root);
      await rm(join(repo.commonDir, "refs/heads", `${branch}.lock`), { force: true }).catch(() => {});
      if (!tip) await write(repo, ["update-ref", "--create-reflog", `refs/heads/${branch}`, base, ""]);
      await fill(repo, root, tip ?? base, { setup });
      const linked = await register(repo, root, branch);
      await copyIndex(indexOf(root), join(linked.gitDir, "index"));
      await updateSubmodules(linked, repo.root);
    } catch (error) {
      await unregister(repo, root);
      await discard(repo, root);
      throw error;
    }
  });
  writeNotes(keeper, { ...notes, incomplete: false });
  return root;
}

/** Makes a workspace ready for an attempt. Resolves to the setup that has to run first, if any. `afterSetup` comes next. */
export function beforeAttempt(worktree: Worktree, settings: SetupSettings): Promise<string | null> {
  return inWorktree(worktree, async (task) => {
    const { repo, root, branch, notes } = task;
    if (!entryOf(root)) updateEntry(root, { repo: repo.root, holder: branch });
    // During a conflict the files have what the target brought, and the branch does not yet.
    const setup = setupAt(task, notes.merge?.commit ?? task.ref, settings);
    const [wanted] = await Promise.all([setup, includeFiles(repo, root), assignPorts(root)]);
    const command = await beginSetup(root, wanted);
    if (command) await beforeSetup(task);
    await putOwnGitInPlace(task);
    return command;
  });
}

/** Whatever the workspace has gained by now is not the agent's. `passed` is how the setup went, if one ran. */
export function afterSetup(worktree: Worktree, passed: boolean): Promise<void> {
  return besideAgent(worktree, async (task) => {
    const entry = entryOf(task.root);
    if (entry && !entry.pendingSetup && entry.setupOutput.length + entry.setupEdits.length === 0)
      note(task, { beforeSetup: null });
    await noteLeftovers(task);
    await endSetup(task.root, passed);
    if (entry && !entry.readyAt) updateEntry(task.root, { readyAt: Date.now() });
  });
}

/** Removes git's lock files. Call this only once the worktree's processes are gone, so that they belong to nobody. */
export function clearWorktreeLocks(worktree: Worktree): Promise<void> {
  return inWorktree(worktree, async (task) => clearLocks(task, task.branch));
}

/** Pushes the branch, so that another host or a person can pick it up. Without a remote there is nothing to do. */
export function pushBranch(worktree: Worktree): Promise<void> {
  return inWorktree(worktree, async (task) => {
    if (await defaultRemote(task)) await pushRef(task, task.ref, task.ref);
  });
}
