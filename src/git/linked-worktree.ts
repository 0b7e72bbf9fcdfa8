// Adds a linked worktree to a repository, and removes it, each in one step. `git worktree add` goes through states in which
// any `git fetch` or `git gc` in the repository fails, ours or the user's.

import { randomUUID } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { REFTABLE_HEAD } from "./checkout.ts";
import { type Checkout, tryWrite, write } from "./git.ts";
import { gitCryptKeys } from "./own-repository.ts";

/** Makes the folder `root` a worktree on `branch`, with no index yet. It writes nothing there, not even the `.git` file. */
export async function addWorktree(repo: Checkout, root: string, branch: string): Promise<Checkout> {
  const { commonDir } = repo;
  const draft = outOfSight(repo);
  try {
    await writeGitDir(repo, { root, gitDir: draft, commonDir }, `refs/heads/${branch}`);
    const named = join(commonDir, "worktrees", basename(root));
    let gitDir = named;
    for (let number = 2; existsSync(gitDir); number++) gitDir = `${named}-${number}`;
    mkdirSync(dirname(gitDir), { recursive: true });
    renameSync(draft, gitDir);
    return { root, gitDir, commonDir };
  } catch (error) {
    await rm(draft, { recursive: true, force: true });
    throw error;
  }
}

/** The worktree's files stay. */
export async function forgetWorktree(worktree: Checkout): Promise<void> {
  if (!existsSync(worktree.gitDir)) return;
  const rubbish = outOfSight(worktree);
  renameSync(worktree.gitDir, rubbish);
  await rm(rubbish, { recursive: true, force: true, maxRetries: 3 });
}

/** It is as deep in the repository as a worktree's git folder is. */
function outOfSight({ commonDir }: Checkout): string {
  mkdirSync(join(commonDir, "unwedge"), { recursive: true });
  return join(commonDir, "unwedge", `worktree-${randomUUID()}`);
}

/** The files are those of gitrepository-layout(5). */
async function writeGitDir(repo: Checkout, worktree: Checkout, ref: string): Promise<void> {
  const { root, gitDir, commonDir } = worktree;
  const hasReftable = existsSync(join(commonDir, "reftable"));
  mkdirSync(join(gitDir, hasReftable ? "reftable" : "."), { recursive: true });
  writeFileSync(join(gitDir, "commondir"), "../..\n");
  writeFileSync(join(gitDir, "gitdir"), `${join(root, ".git")}\n`);
  writeFileSync(join(gitDir, "HEAD"), `ref: ${hasReftable ? `refs/heads/${REFTABLE_HEAD}` : ref}\n`);
  if (hasReftable) await write(worktree, ["symbolic-ref", "HEAD", ref]);

  for (const file of ["info/sparse-checkout", "config.worktree"].filter((name) =>
    existsSync(join(repo.gitDir, name)),
  )) {
    mkdirSync(dirname(join(gitDir, file)), { recursive: true });
    copyFileSync(join(repo.gitDir, file), join(gitDir, file));
  }
  // These would say that the worktree's files are elsewhere.
  const config = join(gitDir, "config.worktree");
  for (const key of existsSync(config) ? ["core.bare", "core.worktree"] : [])
    await tryWrite(repo, ["config", "--file", config, "--unset-all", key]);
  const keys = gitCryptKeys(repo);
  if (keys) symlinkSync(keys, join(gitDir, "git-crypt"));
}
