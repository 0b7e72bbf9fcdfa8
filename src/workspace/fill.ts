// Makes a workspace's files those of a commit. Only the files that differ are written.

import { existsSync, mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { type Checkout, gitFields, tryWrite, write } from "../git/git.ts";
import { isWithin, onDisk, statOf } from "../git/paths.ts";
import { gitlinks } from "../git/submodules.ts";
import { differences, GITLINK, LITERAL_PATHS, limitTo, MOST_PATHS } from "../git/trees.ts";
import { readIfThere } from "../os/files.ts";
import { shortHash } from "../os/project.ts";
import { RecentResults } from "../os/recent-results.ts";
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

/** How a workspace's files differ from those that its last `fill` wrote. */
interface Traces {
  modified: string[];
  untracked: string[];
}

/** By root. Nothing runs in an idle workspace, so a look at it stands for a moment. */
const surveys = new RecentResults<Traces>({ most: 64, forMs: 2000 });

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
    return await reset(repo, root, commit, true);
  } finally {
    surveys.forget(root);
  }
}

/** Looks at every file of a workspace ahead of its next `fill`, which then need not wait for that. Nothing may run there. */
export function surveyAhead(repo: Checkout, root: string): void {
  const entry = entryOf(root);
  // Its holder may have written there since the last look.
  if (entry?.holder) surveys.forget(root);
  if (entry?.commit) survey(repo, root).catch(() => {});
}

function survey(repo: Checkout, root: string): Promise<Traces> {
  return surveys.get(root, async () => {
    const modified = await gitFields(filesOf(repo, root), [...THOROUGH, "diff-files", "--name-only", "-z"]);
    const untracked = await untrackedPaths(repo, root);
    // git does not list a folder that has taken a tracked file's place.
    for (const path of modified.slice(0, MOST_PATHS))
      if ((await statOf(root, path))?.isDirectory()) untracked.push(path);
    return { modified, untracked };
  });
}

/** Copies in the files that `.worktreeinclude` names, and removes those that it no longer does. */
export async function includeFiles(repo: Checkout, root: string): Promise<void> {
  const earlier = entryOf(root)?.included ?? [];
  const included = await copyIncluded(repo, filesOf(repo, root), earlier);
  if (included.length + earlier.length > 0) updateEntry(root, { included });
}

/** What the workspace holds that its last `fill` did not write. A folder with nothing else in it is one path. */
export function untrackedPaths(repo: Checkout, root: string, flags: string[] = []): Promise<string[]> {
  const listing = gitFields(
    filesOf(repo, root),
    [...THOROUGH, "ls-files", "--others", "--directory", "-z", ...flags],
    LITERAL_PATHS,
  );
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
  const hasSubmodules = existsSync(join(root, ".gitmodules"));
  if (hasSubmodules) for (const { path } of await gitlinks(files)) await remove(path);
  const earlier = entryOf(root);
  // Without an index, git writes every file.
  if (earlier?.gitSettings !== gitSettings) await rm(indexOf(root), { force: true });
  const forgotten = afresh ? { setup: null, setupOutput: [], included: [] } : {};
  const { setupOutput, included } = updateEntry(root, { gitSettings, commit: null, pendingSetup: null, ...forgotten });

  const isPlain = !hasSubmodules && !existsSync(join(repo.gitDir, "info/sparse-checkout")) && existsSync(indexOf(root));
  const traces = isPlain && !afresh && earlier?.commit ? await restoreFew(repo, root, earlier.commit, commit) : null;
  if (!traces) await write(files, [...THOROUGH, "read-tree", "--reset", "-u", commit]);
  if (afresh) await write(files, [...THOROUGH, "clean", "-ffdxq"]);
  updateEntry(root, { commit });

  const suspects = traces ? limitTo(traces.untracked) : [];
  const left = afresh || traces?.untracked.length === 0 ? [] : await untrackedPaths(repo, root, suspects);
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
