// Makes a workspace's files those of a commit. Only the files that differ are written.

import { existsSync, mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { type Checkout, LITERAL_PATHS, tryWrite, write } from "../git/git.ts";
import { isWithin, onDisk } from "../git/paths.ts";
import { gitlinks } from "../git/submodules.ts";
import { findFiles } from "../git/tree-search.ts";
import { ABSENT, type Difference, differences, GITLINK, limitTo } from "../git/trees.ts";
import { readIfThere } from "../os/files.ts";
import { shortHash } from "../os/project.ts";
import { cacheFolderOf } from "./caches.ts";
import { copyIncluded } from "./include.ts";
import { deleteFolder, entryOf, kindOf, updateEntry } from "./pool.ts";
import { hasSetupOutput, intactSetupEdits } from "./setup-state.ts";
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

interface Wanted {
  /** The digest of the setup that the commit needs. */
  setup?: string;
  /** Delete all that earlier setups, checks and agents have left. */
  afresh?: boolean;
}

/**
 * Ignored files and the setup's output stay, unless the setup has to run: that starts from the commit alone, as in a new clone. It
 * leaves no `.git`, and the submodules' folders empty.
 */
export async function fill(
  repo: Checkout,
  root: string,
  commit: string,
  { setup, afresh }: Wanted = {},
): Promise<void> {
  const hadFiles = existsSync(root);
  try {
    const mayKeep = hadFiles && !afresh && entryOf(root)?.setup === (setup ?? null);
    if (mayKeep) await reset(repo, root, commit, false);
    if (!mayKeep || !(await hasSetupOutput(root))) await reset(repo, root, commit, true);
  } catch (error) {
    // What ran there may have left a folder that git cannot write to.
    await deleteFolder(repo, root);
    if (!hadFiles) throw error;
    await reset(repo, root, commit, true);
  } finally {
    forgetSurvey(root);
  }
}

/** Copies in the files that `.worktreeinclude` names, and removes those that it no longer does. A later attempt keeps its agent's edits. */
export async function includeFiles(repo: Checkout, root: string): Promise<void> {
  const { included: earlier = [], readyAt } = entryOf(root) ?? {};
  const included = await copyIncluded(repo, filesOf(repo, root), earlier, Boolean(readyAt));
  if (included.length + earlier.length > 0) updateEntry(root, { included });
}

async function reset(repo: Checkout, root: string, commit: string, afresh: boolean): Promise<void> {
  const files = filesOf(repo, root);
  const gitSettings = await gitSettingsOf(repo, commit);
  const isNew = mkdirSync(root, { recursive: true }) !== undefined;
  await remove(root, ".git");
  await rm(`${indexOf(root)}.lock`, { force: true });
  if (existsSync(join(root, ".gitmodules"))) for (const { path } of await gitlinks(files)) await remove(root, path);
  // Without an index, git writes every file.
  if (entryOf(root)?.gitSettings !== gitSettings) await rm(indexOf(root), { force: true });
  const earlier = afresh ? null : entryOf(root)?.commit;
  // The earlier commit may have been pruned.
  const changed = earlier ? await differences(repo, earlier, commit).catch(() => null) : null;
  const canRestore = changed && surveyedCommit(repo, root);
  const forgotten = afresh ? { setup: null, setupOutput: [], setupEdits: [], included: [] } : {};
  updateEntry(root, { gitSettings, commit: null, pendingSetup: null, ...forgotten });

  const traces = canRestore ? await restoreFew(repo, root, changed, commit) : null;
  if (!traces) await write(files, [...THOROUGH, "read-tree", "--reset", "-u", commit]);
  if (afresh && !isNew) await write(files, [...THOROUGH, "clean", "-ffdxq"]);
  // A build leaves the output of a source that has gone, and a check could pass on that.
  const hasStaleOutput = kindOf(root) === "check" && (changed?.some(({ after }) => after.mode === ABSENT) ?? true);
  const isEmptied =
    afresh || traces?.untracked.length === 0 || (await removeStrays(repo, root, traces, hasStaleOutput));
  updateEntry(root, { commit, isFresh: isEmptied && entryOf(root)?.setupEdits.length === 0 });
}

/** Writes only the paths that have changed, or were modified by anything but the setup. Null if they are many, or git cannot. */
async function restoreFew(repo: Checkout, root: string, changed: Difference[], to: string): Promise<Traces | null> {
  if (changed.some(({ before, after }) => before.mode === GITLINK || after.mode === GITLINK)) return null;
  const [traces, ofSetup] = await Promise.all([survey(repo, root), intactSetupEdits(root)]);
  const modified = traces.modified.filter((path) => !ofSetup.includes(path));
  const paths = [...new Set([...changed.map(({ path }) => path), ...modified])];
  if (paths.length === 0) return traces;
  if (limitTo(paths).length === 0) return null;
  const restore = [...THOROUGH, "restore", `--source=${to}`, "--staged", "--worktree", ...limitTo(paths)];
  return (await tryWrite(filesOf(repo, root), restore, LITERAL_PATHS)).ok ? traces : null;
}

/**
 * Removes untracked files. The setup's output stays, and so do ignored files: with `alsoBuilds`, only those that are caches or
 * included. Resolves to whether nothing but included files is left.
 */
async function removeStrays(
  repo: Checkout,
  root: string,
  traces: Traces | null,
  alsoBuilds: boolean,
): Promise<boolean> {
  const { setupOutput = [], included = [] } = entryOf(root) ?? {};
  const suspects = traces ? limitTo(traces.untracked) : [];
  const left = await untrackedPaths(repo, root, suspects);
  const unignored = left.length > 0 ? await untrackedPaths(repo, root, ["--exclude-standard", ...suspects]) : [];
  const builds = alsoBuilds ? left.filter((path) => !cacheFolderOf(path) && !included.includes(path)) : [];
  const strays = [...unignored, ...builds].filter((path) => !setupOutput.some((output) => isWithin(path, output)));
  for (const path of strays) await remove(root, path);
  return left.every((path) => strays.includes(path) || included.includes(path));
}

function remove(root: string, path: string): Promise<void> {
  return rm(onDisk(root, path), { recursive: true, force: true });
}

/** A digest of the settings and attributes that decide which files git writes, and how. */
async function gitSettingsOf(repo: Checkout, commit: string): Promise<string> {
  const shared = ["config", "info/attributes"].map((file) => join(repo.commonDir, file));
  const own = ["config.worktree", "info/sparse-checkout"].map((file) => join(repo.gitDir, file));
  const attributes = await findFiles(repo, commit, "attributes", ({ path }) => basename(path) === ".gitattributes");
  const tracked = [...attributes.values()].map(({ path, id }) => `${path} ${id}`).sort();
  return shortHash(JSON.stringify([...[...shared, ...own].map(readIfThere), ...tracked]), 16);
}
