// Makes a workspace's files those of a commit. Only the files that differ are written.

import { existsSync, mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { type Checkout, gitFields, write } from "../git/git.ts";
import { isWithin, onDisk } from "../git/paths.ts";
import { gitlinks } from "../git/submodules.ts";
import { readIfThere } from "../os/files.ts";
import { shortHash } from "../os/project.ts";
import { copyIncluded } from "./include.ts";
import { deleteFolder, entryOf, privateFolder, updateEntry } from "./pool.ts";

/** Whatever the user has set, git is to look at every file, and keep the index in one piece. */
const THOROUGH = [
  "core.fsmonitor=false",
  "core.untrackedCache=false",
  "core.splitIndex=false",
  "core.trustCtime=true",
  "core.checkStat=default",
  "core.ignoreStat=false",
].flatMap((setting) => ["-c", setting]);

/** The index that git made when it last wrote the files. Nothing that runs in the workspace can change it. */
export function indexOf(root: string): string {
  return join(privateFolder(root), "index");
}

/**
 * Ignored files and the setup's output stay, unless `afresh` is set. It leaves no `.git`, and the submodules' folders empty.
 * Resolves to whether the workspace now holds nothing but the commit.
 */
export async function fill(repo: Checkout, root: string, commit: string, afresh = false): Promise<boolean> {
  const hadFiles = existsSync(root);
  try {
    return await reset(repo, root, commit, afresh || !hadFiles);
  } catch (error) {
    // What ran there may have left a folder that git cannot write to.
    await deleteFolder(repo, root);
    if (!hadFiles) throw error;
    return reset(repo, root, commit, true);
  }
}

/** Copies in the files that `.worktreeinclude` names, and removes those that it no longer does. */
export async function includeFiles(repo: Checkout, root: string): Promise<void> {
  const earlier = entryOf(root)?.included ?? [];
  const included = await copyIncluded(repo, filesOf(repo, root), earlier);
  if (included.length + earlier.length > 0) updateEntry(root, { included });
}

/** What the workspace holds that its last `fill` did not write. A folder with nothing else in it is one path. */
export function untrackedPaths(repo: Checkout, root: string, flags: string[] = []): Promise<string[]> {
  const listing = gitFields(filesOf(repo, root), [...THOROUGH, "ls-files", "--others", "--directory", "-z", ...flags]);
  return listing.then((paths) => paths.map((path) => path.replace(/\/$/, "")));
}

/** The workspace's files as the user's repository sees them, with its filters, keys and sparse patterns. */
function filesOf(repo: Checkout, root: string): Checkout {
  return { ...repo, root, env: { GIT_INDEX_FILE: indexOf(root) } };
}

async function reset(repo: Checkout, root: string, commit: string, afresh: boolean): Promise<boolean> {
  const files = filesOf(repo, root);
  const remove = (path: string) => rm(onDisk(root, path), { recursive: true, force: true });
  const gitSettings = gitSettingsOf(repo);
  mkdirSync(root, { recursive: true });
  await remove(".git");
  await rm(`${indexOf(root)}.lock`, { force: true });
  if (existsSync(join(root, ".gitmodules"))) for (const { path } of await gitlinks(files)) await remove(path);
  // Without an index, git writes every file.
  if (entryOf(root)?.gitSettings !== gitSettings) await rm(indexOf(root), { force: true });
  const forgotten = afresh ? { setup: null, setupOutput: [], included: [] } : {};
  const { setupOutput, included } = updateEntry(root, { gitSettings, pendingSetup: null, ...forgotten });
  await write(files, [...THOROUGH, "read-tree", "--reset", "-u", commit]);

  if (afresh) await write(files, [...THOROUGH, "clean", "-ffdxq"]);
  const left = afresh ? [] : await untrackedPaths(repo, root);
  const strays = (left.length > 0 ? await untrackedPaths(repo, root, ["--exclude-standard"]) : []).filter(
    (path) => !setupOutput.some((output) => isWithin(path, output)),
  );
  for (const path of strays) await remove(path);
  if (!setupOutput.every((path) => existsSync(onDisk(root, path)))) updateEntry(root, { setup: null });
  return left.every((path) => strays.includes(path) || included.includes(path));
}

/** A digest of the settings that decide which files git writes, and how. */
function gitSettingsOf({ gitDir, commonDir }: Checkout): string {
  const shared = ["config", "info/attributes"].map((file) => join(commonDir, file));
  const own = ["config.worktree", "info/sparse-checkout"].map((file) => join(gitDir, file));
  return shortHash(JSON.stringify([...shared, ...own].map(readIfThere)), 16);
}
