import { randomUUID } from "node:crypto";
import { copyFile, rm, stat, utimes } from "node:fs/promises";
import { resolve } from "node:path";
import { gitRoot } from "../../os/files.ts";
import { ask, changedPaths, git, identity } from "./git.ts";

/**
 * Saves uncommitted work, untracked files too, as a commit under `refs/unwedge/saved/`. The files, the index and the
 * branch stay as they are. Returns the ref, or null if there was nothing to save.
 */
export async function rescue(cwd: string, name: string): Promise<string | null> {
  const root = gitRoot(cwd);
  if (!root || (await changedPaths(root, true)).length === 0) return null;
  const index = resolve(root, await git(root, ["rev-parse", "--git-path", "index"]));
  const env = { ...(await identity(root)), GIT_INDEX_FILE: `${index}.unwedge-${randomUUID()}` };
  try {
    await copyIndex(index, env.GIT_INDEX_FILE);
    await git(root, ["add", "--all"], env);
    const tree = await git(root, ["write-tree"], env);
    const head = await ask(root, ["rev-parse", "--verify", "HEAD"]);
    const commit = await git(
      root,
      ["commit-tree", tree, ...(head ? ["-p", head] : []), "-m", `Uncommitted work of ${name}`],
      env,
    );
    const ref = `refs/unwedge/saved/${name}`;
    await git(root, ["update-ref", ref, commit]);
    return ref;
  } finally {
    await rm(env.GIT_INDEX_FILE, { force: true });
  }
}

/** The copy keeps the original's time, by which git knows which of its entries it cannot trust. */
async function copyIndex(from: string, to: string): Promise<void> {
  const times = await stat(from).catch(() => null);
  if (!times) return;
  await copyFile(from, to);
  await utimes(to, times.atime, times.mtime);
}
