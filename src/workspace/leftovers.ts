// Keeps what the setup hook and the check leave in a worktree out of its commits.

import { rm } from "node:fs/promises";
import { basename } from "node:path";
import { git, write } from "../git/git.ts";
import { digestOf, joinFields, onDisk, removeFiles } from "../git/paths.ts";
import { saveFiles } from "../git/saved.ts";
import { updateSubmodules } from "../git/submodules.ts";
import { type StatusEntry, status } from "../git/trees.ts";
import type { Worktree } from "./model.ts";
import { nestedWork, statusWithIgnored } from "./nested.ts";
import { clearLocks, inWorktree, note, type OpenWorktree } from "./workspace.ts";

export async function digestsOf(root: string, paths: Iterable<string>): Promise<[string, string][]> {
  const digests: [string, string][] = [];
  for (const path of paths) digests.push([path, await digestOf(root, path)]);
  return digests;
}

/** The files that are still as the setup hook left them. */
export async function untouchedLeftovers(task: OpenWorktree): Promise<Set<string>> {
  const untouched = new Set<string>();
  for (const [path, digest] of task.notes.leftovers)
    if ((await digestOf(task.root, path)) === digest) untouched.add(path);
  return untouched;
}

/** Uncommitted changes, other than setup's leftovers. */
export async function uncommittedWork(task: OpenWorktree): Promise<StatusEntry[]> {
  const leftovers = await untouchedLeftovers(task);
  return (await status(task)).filter(({ path }) => !leftovers.has(path));
}

/** Call this before the setup hook runs, so that an earlier attempt's work is not taken for the hook's. */
export function beforeSetup(worktree: Worktree): Promise<void> {
  return inWorktree(worktree, async (task) => {
    if (task.notes.beforeSetup) return;
    const leftovers = new Map(task.notes.leftoverRepositories);
    const nested = (await nestedWork(task, await statusWithIgnored(task))).filter(
      ({ path, digest }) => leftovers.get(path) !== digest,
    );
    note(task, { beforeSetup: [...(await uncommittedWork(task)), ...nested].map(({ path }) => path) });
  });
}

/** Call this once the setup hook has succeeded. What it left is committed only if the agent then changes it. */
export function noteSetup(worktree: Worktree): Promise<void> {
  return inWorktree(worktree, async (task) => {
    if (!task.notes.beforeSetup) return;
    const earlier = new Set(task.notes.beforeSetup);
    const entries = await statusWithIgnored(task);
    const files = entries.filter(({ path, code }) => code !== "!!" && !earlier.has(path));
    const nested = (await nestedWork(task, entries)).filter(({ path }) => !earlier.has(path));
    note(task, {
      beforeSetup: null,
      leftovers: await digestsOf(
        task.root,
        files.map(({ path }) => path),
      ),
      leftoverRepositories: nested.map(({ path, digest }) => [path, digest]),
    });
  });
}

/** Puts the files back to the committed work after a check. Ignored files and setup's leftovers stay. */
export function discardCheckLeftovers(worktree: Worktree, committed: string): Promise<void> {
  return inWorktree(worktree, async (task) => {
    const { leftovers } = task.notes;
    clearLocks(task, task.branch);
    if ((await git(task, ["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"])) !== `${committed}\n${task.ref}`) {
      await saveFiles(task, `${basename(task.root)}-check`, await status(task), true);
      await write(task, ["symbolic-ref", "HEAD", task.ref]);
      await write(task, ["reset", "--quiet", committed, "--"]);
    }
    const entries = await discardUncommitted(task);
    note(task, {
      leftovers: await digestsOf(
        task.root,
        leftovers.map(([path]) => path),
      ),
      leftoverRepositories: (await nestedWork(task, entries)).map(({ path, digest }) => [path, digest]),
    });
  });
}

/** Puts all but setup's leftovers and nested repositories back to HEAD, which ends any merge. Returns the status after that. */
export async function discardUncommitted(task: OpenWorktree, endMerge = false): Promise<StatusEntry[]> {
  const kept = new Set(task.notes.leftovers.map(([path]) => path));
  let entries = await statusWithIgnored(task);
  const unwanted = () => entries.filter(({ path, code, isFolder }) => code !== "!!" && !isFolder && !kept.has(path));
  if (endMerge || entries.some(({ code }) => !" ?!".includes(code.charAt(0)))) {
    await write(task, ["reset", "--quiet"]);
    entries = await statusWithIgnored(task);
  }
  // Tracked files come first, since a changed .gitignore may have exposed files that are to stay.
  const tracked = unwanted().flatMap(({ path, code }) => (code === "??" ? [] : path));
  if (tracked.length > 0) {
    await write(task, ["checkout-index", "--force", "--index", "-z", "--stdin"], { input: joinFields(tracked) });
    entries = await statusWithIgnored(task);
    // Only a submodule that has moved to another commit can still differ.
    if (unwanted().some(({ code }) => code === " M")) await updateSubmodules(task, task.repo.root);
  }
  await removeFiles(
    task.root,
    unwanted().flatMap(({ path, code }) => (code === "??" ? path : [])),
  );
  return entries;
}

/** Gives up the leftovers of setup at these paths, which a merge is about to change. */
export async function dropLeftovers(task: OpenWorktree, paths: Set<string>): Promise<void> {
  const dropped = task.notes.leftovers.filter(([path]) => paths.has(path));
  if (dropped.length === 0) return;
  for (const [path, digest] of dropped) if (digest !== "folder") await rm(onDisk(task.root, path), { force: true });
  note(task, { leftovers: task.notes.leftovers.filter(([path]) => !paths.has(path)) });
}
