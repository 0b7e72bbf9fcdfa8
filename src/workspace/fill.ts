// Makes a workspace's files those of a commit. Only the files that differ are written.

import { existsSync, mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { type Checkout, LITERAL_PATHS, tryWrite, write } from "../git/git.ts";
import { isWithin, onDisk } from "../git/paths.ts";
import { gitlinks } from "../git/submodules.ts";
import { differences, GITLINK, limitTo } from "../git/trees.ts";
import { readIfThere } from "../os/files.ts";
import { shortHash } from "../os/project.ts";
import { copyIncluded } from "./include.ts";
import { deleteFolder, entryOf, updateEntry } from "./pool.ts";
import {
  filesOf,
  forgetSurvey,
  indexOf,
  survey,
  surveyedCommit,
  THOROUGH,
  type Traces,
  untrackedPaths,
} from "./survey.ts";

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
    return await reset(repo, root, commit, true);
  } finally {
    forgetSurvey(root);
  }
}

/** Copies in the files that `.worktreeinclude` names, and removes those that it no longer does. */
export async function includeFiles(repo: Checkout, root: string): Promise<void> {
  const earlier = entryOf(root)?.included ?? [];
  const included = await copyIncluded(repo, filesOf(repo, root), earlier);
  if (included.length + earlier.length > 0) updateEntry(root, { included });
}

async function reset(repo: Checkout, root: string, commit: string, afresh: boolean): Promise<boolean> {
  const files = filesOf(repo, root);
  const remove = (path: string) => rm(onDisk(root, path), { recursive: true, force: true });
  const gitSettings = gitSettingsOf(repo);
  const isNew = mkdirSync(root, { recursive: true }) !== undefined;
  await remove(".git");
  await rm(`${indexOf(root)}.lock`, { force: true });
  if (existsSync(join(root, ".gitmodules"))) for (const { path } of await gitlinks(files)) await remove(path);
  // Without an index, git writes every file.
  if (entryOf(root)?.gitSettings !== gitSettings) await rm(indexOf(root), { force: true });
  const earlier = afresh ? null : surveyedCommit(repo, root);
  const forgotten = afresh ? { setup: null, setupOutput: [], included: [] } : {};
  const { setupOutput, included } = updateEntry(root, { gitSettings, commit: null, pendingSetup: null, ...forgotten });

  const traces = earlier && (await restoreFew(repo, root, earlier, commit));
  if (!traces) await write(files, [...THOROUGH, "read-tree", "--reset", "-u", commit]);
  if (afresh && !isNew) await write(files, [...THOROUGH, "clean", "-ffdxq"]);
  updateEntry(root, { commit });

  const suspects = traces ? limitTo(traces.untracked) : [];
  const left = afresh || (traces && traces.untracked.length === 0) ? [] : await untrackedPaths(repo, root, suspects);
  const strays = (left.length > 0 ? await untrackedPaths(repo, root, ["--exclude-standard", ...suspects]) : []).filter(
    (path) => !setupOutput.some((output) => isWithin(path, output)),
  );
  for (const path of strays) await remove(path);
  if (!setupOutput.every((path) => existsSync(onDisk(root, path)))) updateEntry(root, { setup: null });
  return left.every((path) => strays.includes(path) || included.includes(path));
}

/** Writes only the paths that differ between the commits, or were modified. Null if they are many, or git cannot. */
async function restoreFew(repo: Checkout, root: string, from: string, to: string): Promise<Traces | null> {
  // The earlier commit may have been pruned.
  const [changed, traces] = await Promise.all([differences(repo, from, to).catch(() => null), survey(repo, root)]);
  if (!changed || changed.some(({ before, after }) => before.mode === GITLINK || after.mode === GITLINK)) return null;
  const paths = [...new Set([...changed.map(({ path }) => path), ...traces.modified])];
  if (paths.length === 0) return traces;
  if (limitTo(paths).length === 0) return null;
  const restore = [...THOROUGH, "restore", `--source=${to}`, "--staged", "--worktree", ...limitTo(paths)];
  return (await tryWrite(filesOf(repo, root), restore, LITERAL_PATHS)).ok ? traces : null;
}

/** A digest of the settings that decide which files git writes, and how. */
function gitSettingsOf({ gitDir, commonDir }: Checkout): string {
  const shared = ["config", "info/attributes"].map((file) => join(commonDir, file));
  const own = ["config.worktree", "info/sparse-checkout"].map((file) => join(gitDir, file));
  return shortHash(JSON.stringify([...shared, ...own].map(readIfThere)), 16);
}
