// Finds how a workspace's files differ from those that it was last filled with.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Checkout, gitFields, LITERAL_PATHS } from "../git/git.ts";
import { statOf } from "../git/paths.ts";
import { MOST_PATHS } from "../git/trees.ts";
import { RecentResults } from "../os/recent-results.ts";
import { entryOf, privateFolder } from "./pool.ts";

/** Whatever the user has set, git is to look at every file, and keep the index in one piece. */
export const THOROUGH = [
  "core.fsmonitor=false",
  "core.untrackedCache=false",
  "core.splitIndex=false",
  "core.trustCtime=true",
  "core.checkStat=default",
  "core.ignoreStat=false",
].flatMap((setting) => ["-c", setting]);

export interface Traces {
  modified: string[];
  untracked: string[];
}

/** By root. To look at every file takes long, so one look serves the steps that follow it at once. */
const surveys = new RecentResults<Traces>({ most: 64, forMs: 500 });

/** The index that git made when it last wrote the files. Nothing that runs in the workspace can change it. */
export function indexOf(root: string): string {
  return join(privateFolder(root), "index");
}

/** The workspace's files as the user's repository sees them, with its filters, keys and sparse patterns. */
export function filesOf(repo: Checkout, root: string): Checkout {
  return { ...repo, root, env: { GIT_INDEX_FILE: indexOf(root) } };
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

/** The files that differ from those of its last `fill`. Unlike a survey, it leaves out those that were only touched. */
export function modifiedPaths(repo: Checkout, root: string): Promise<string[]> {
  const diff = ["-c", "diff.autoRefreshIndex=true", "diff", "--name-only", "--no-renames", "-z"];
  return gitFields(filesOf(repo, root), [...THOROUGH, ...diff]);
}

/** The commit that a survey compares the files with. Null if it would not tell the whole: git has to look at them itself. */
export function surveyedCommit(repo: Checkout, root: string): string | null {
  const isPlain = !existsSync(join(root, ".gitmodules")) && !existsSync(join(repo.gitDir, "info/sparse-checkout"));
  return (isPlain && existsSync(indexOf(root)) && entryOf(root)?.commit) || null;
}

export function survey(repo: Checkout, root: string): Promise<Traces> {
  return surveys.get(root, async () => {
    const modified = await gitFields(filesOf(repo, root), [...THOROUGH, "diff-files", "--name-only", "-z"]);
    const untracked = await untrackedPaths(repo, root);
    // git does not list a folder that has taken a tracked file's place.
    for (const path of modified.slice(0, MOST_PATHS))
      if ((await statOf(root, path))?.isDirectory()) untracked.push(path);
    return { modified, untracked };
  });
}

/** Takes a survey for a step that is about to need one. Nothing may run in the workspace. It never fails. */
export async function surveyAhead(repo: Checkout, root: string): Promise<void> {
  try {
    // Its holder may have written there since the last one.
    if (entryOf(root)?.holder) forgetSurvey(root);
    if (surveyedCommit(repo, root)) await survey(repo, root);
  } catch {
    // The step takes its own.
  }
}

export function forgetSurvey(root: string): void {
  surveys.forget(root);
}
