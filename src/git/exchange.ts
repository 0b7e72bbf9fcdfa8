// Carries a task's files between hosts, as refs of the project's remote that no branch list shows and no CI builds.

import { join } from "node:path";
import { shortHash } from "../os/project.ts";
import { idOf } from "./cat-file.ts";
import { defaultRemote } from "./checkout.ts";
import { type Checkout, write } from "./git.ts";
import { entriesOf } from "./writers.ts";

/** Each commit has a ref of its own, so that a host which comes back late overwrites nothing. */
const folderOf = (taskId: string) => `refs/unwedge/shared/${shortHash(taskId, 16)}`;

export async function pushCommit(repo: Checkout, taskId: string, commit: string): Promise<void> {
  await pushRef(repo, commit, `${folderOf(taskId)}/${commit}`);
}

export async function pushRef(repo: Checkout, source: string, ref: string): Promise<void> {
  const remote = await remoteOf(repo);
  // Git LFS sends its files from a pre-push hook, and our push runs no hooks.
  if (entriesOf(join(repo.commonDir, "lfs/objects")).length > 0) await write(repo, ["lfs", "push", remote, source]);
  await write(repo, ["push", "--quiet", "--no-follow-tags", remote, `${source}:${ref}`]);
}

export async function fetchCommit(repo: Checkout, taskId: string, commit: string): Promise<void> {
  if (await idOf(repo, `${commit}^{commit}`)) return;
  const flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"];
  await write(repo, ["fetch", ...flags, await remoteOf(repo), `${folderOf(taskId)}/${commit}`]);
}

/** Removes all of a task's refs from the remote. */
export async function dropCommits(repo: Checkout, taskId: string): Promise<void> {
  const nothing = `refs/unwedge/none/*:${folderOf(taskId)}/*`;
  await write(repo, ["push", "--quiet", "--prune", "--no-follow-tags", await remoteOf(repo), nothing]);
}

async function remoteOf(repo: Checkout): Promise<string> {
  const remote = await defaultRemote(repo);
  if (!remote) throw new Error(`${repo.root} has no remote, through which hosts pass their work`);
  return remote;
}
