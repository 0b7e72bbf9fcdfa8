// Files that an agent wrote and git ignores. No commit has them, so a check lacks them, and they would go with the workspace.

import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Checkout } from "../git/git.ts";
import { digestOf, isWithin, statOf } from "../git/paths.ts";
import type { StatusEntry } from "../git/trees.ts";
import { isGenerated, MANY_FILES } from "./caches.ts";
import { entryOf } from "./pool.ts";

/** An ignored folder with more files than this is not searched to its end. */
const MOST_SEARCHED = 20_000;
const LARGEST_SAVED = 10 * 2 ** 20;

export interface IgnoredWork {
  files: string[];
  /** Large files, and folders in which very many were written. They are taken for a build's output. */
  bulk: string[];
}

/** `entries` are from `statusWithIgnored`. Dependencies, caches and what the setup made do not count. */
export async function ignoredWork({ root }: Checkout, entries: StatusEntry[]): Promise<IgnoredWork> {
  const work: IgnoredWork = { files: [], bulk: [] };
  const workspace = entryOf(root);
  if (!workspace?.readyAt) return work;
  const { readyAt, setUpAt, setupOutput, included, repo } = workspace;
  const isIncluded = (path: string) => included.some((copied) => isWithin(path, copied));
  const isPlainCopy = async (path: string) =>
    isIncluded(path) && (await digestOf(root, path)) === (await digestOf(repo, path));
  for (const { path, code, isFolder } of entries) {
    // An included file is never committed, even if the work has stopped git from ignoring it.
    const isIgnored = code === "!!" || (code === "??" && isIncluded(path));
    if (!isIgnored) continue;
    // The setup may have run again between two attempts.
    const since = setupOutput.includes(path) && !isFolder ? Math.max(readyAt, setUpAt) : readyAt;
    const written = await filesWrittenSince(root, path, since);
    if (written.length >= MANY_FILES) work.bulk.push(`${path}/`);
    else
      for (const file of written)
        if (!(await isPlainCopy(file.path))) work[file.size > LARGEST_SAVED ? "bulk" : "files"].push(file.path);
  }
  return work;
}

/** It goes by the time of an inode's last change, which no program can set. Repositories within are left to nested.ts. */
async function filesWrittenSince(root: string, start: string, since: number) {
  const written: { path: string; size: number }[] = [];
  const paths = [start];
  for (const path of paths) {
    const stat = isGenerated(path) ? null : await statOf(root, path);
    if (stat?.isDirectory() && paths.length < MOST_SEARCHED) {
      const names = await readdir(join(root, path)).catch((): string[] => []);
      if (!names.includes(".git")) for (const name of names) paths.push(`${path}/${name}`);
    }
    if ((stat?.isFile() || stat?.isSymbolicLink()) && stat.ctimeMs >= since) written.push({ path, size: stat.size });
    if (written.length >= MANY_FILES) break;
  }
  return written;
}
