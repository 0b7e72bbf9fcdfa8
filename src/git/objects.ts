// Passes git objects between the user's repository and a workspace's own.

import { constants, existsSync, statSync } from "node:fs";
import { copyFile, link, mkdir, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "../contract/refusal.ts";
import { inTurn } from "./checkout.ts";
import { type Checkout, complaint, runScript } from "./git.ts";

/** Loose objects and their folders, whether git's or LFS's, and finished packs. */
const OBJECT_NAME = /^([0-9a-f]+|pack|pack-[0-9a-f]+\.(pack|idx|promisor))$/;
/** A folder that was changed more lately than this could be changed again, and keep the same time. */
const SETTLED_MS = 2000;

const COPY = `
set -e
(
  export GIT_ALTERNATE_OBJECT_DIRECTORIES="$1"
  git rev-list --objects --stdin --not --branches --remotes >"$0/list"
  git pack-objects --quiet --stdout --window=0 <"$0/list" >"$0/pack"
)
git unpack-objects -q <"$0/pack"
`;

/** For each folder of a mirror that is complete, the time at which its original was last changed. */
const mirroredAt = new Map<string, number>();

/**
 * Brings a folder of hard links to a repository's objects up to date. A repository that borrows from the links, and not from
 * the originals, is not broken by the user's `git gc`. With `prune`, links whose original is gone are removed.
 */
export function mirrorObjects({ commonDir }: Checkout, mirror: string, prune: boolean): Promise<void> {
  return inTurn(mirror, async () => {
    if (!existsSync(mirror)) mirroredAt.clear();
    for (const folder of ["objects", "lfs/objects"]) {
      // A `git gc` may be moving objects into a pack meanwhile.
      while (!(await linkFolder(join(commonDir, folder), join(mirror, folder), prune, mirroredAt)));
    }
  });
}

/** `checkout`, able to read the objects of the repository in `gitDir` too. */
export function withObjectsOf(gitDir: string, checkout: Checkout): Checkout {
  return { ...checkout, env: { ...checkout.env, GIT_ALTERNATE_OBJECT_DIRECTORIES: alternate(gitDir) } };
}

/** Copies these commits and files, with all that they lead to, from the repository in `gitDir`. Its config is not read. */
export async function copyObjects(gitDir: string, to: Checkout, ids: string[]): Promise<void> {
  if (ids.length === 0) return;
  await linkFolder(join(gitDir, "lfs/objects"), join(to.commonDir, "lfs/objects"), false, new Map());
  const { exitCode, output } = await runScript(to, COPY, [alternate(gitDir)], { input: `${ids.join("\n")}\n` });
  if (exitCode !== 0) throw new Error(`git could not copy the commits in ${gitDir}: ${complaint(output)}`);
}

/** In quotes, a path may have a colon. */
function alternate(gitDir: string): string {
  return JSON.stringify(join(gitDir, "objects"));
}

/** Returns false if a file went away before it was linked. */
async function linkFolder(from: string, to: string, prune: boolean, linkedAt: Map<string, number>): Promise<boolean> {
  const changedAt = statSync(from, { throwIfNoEntry: false })?.mtimeMs;
  if (changedAt === undefined || linkedAt.get(to) === changedAt) return true;
  const isSettled = Date.now() - changedAt > SETTLED_MS;
  try {
    await mkdir(to, { recursive: true });
    const entries = (await readdir(from, { withFileTypes: true })).filter(({ name }) => OBJECT_NAME.test(name));
    const unmatched = new Set(await readdir(to));
    // Packs come last, so that an object which is being packed is found in one place or the other.
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const [original, copy] = [join(from, entry.name), join(to, entry.name)];
      const isThere = unmatched.delete(entry.name);
      if (entry.isDirectory() && !(await linkFolder(original, copy, prune, linkedAt))) return false;
      if (!entry.isDirectory() && !isThere) await linkOrCopy(original, copy);
    }
    if (prune) for (const name of unmatched) await rm(join(to, name), { recursive: true, force: true });
    const isFinal = isSettled && (prune || unmatched.size === 0) && !entries.some((entry) => entry.isDirectory());
    if (isFinal) linkedAt.set(to, changedAt);
    return true;
  } catch (error) {
    if (codeOf(error) === "ENOENT") return false;
    throw error;
  }
}

/** A link cannot reach another file system, or another user's file. */
async function linkOrCopy(original: string, copy: string): Promise<void> {
  try {
    await link(original, copy);
  } catch {
    await copyFile(original, `${copy}.tmp`, constants.COPYFILE_FICLONE);
    await rename(`${copy}.tmp`, copy);
  }
}
