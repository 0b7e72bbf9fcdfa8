// A task's workspace is a linked worktree of the user's repository, for our own git steps and for the user. A linked worktree
// shares its refs, stash and config, so while an agent, a setup or a git hook runs there, `.git` is a repository of its own.

import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { cp, readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { requireId } from "../git/cat-file.ts";
import { branchOf, linkedWorktrees } from "../git/checkout.ts";
import { ask, type Checkout, gitFields, isAncestor, write } from "../git/git.ts";
import { copyObjects, withObjectsOf } from "../git/objects.ts";
import { INHERITED_REFS, ownRepositoryAt, writeOwnRepository } from "../git/own-repository.ts";
import { joinFields, onDisk } from "../git/paths.ts";
import { savedRef } from "../git/saved.ts";
import { ABSENT, GITLINK } from "../git/trees.ts";
import { readIfThere } from "../os/files.ts";
import { noteSaved, ownRepositoryOptions, privateFolder } from "./pool.ts";

/** The files in which git keeps what is staged, and a merge, rebase or the like that is in progress. */
const WORK_IN_PROGRESS =
  /^(index|sharedindex\.\w+|MERGE_(HEAD|MSG|MODE)|(CHERRY_PICK|REVERT)_HEAD|rebase-\w+|sequencer)$/;

/** The linked worktree, and its task's branch. */
type Linked = Checkout & { branch: string };

/** Where the workspace's own repository waits between attempts, with the agent's stash and side branches. */
export function restingGitDir(root: string): string {
  return join(privateFolder(root), "git");
}

/** Puts the workspace's own repository in place of the link, in the same state as the linked worktree. */
export async function putOwnGitInPlace(linked: Linked): Promise<Checkout> {
  const { root } = linked;
  const [resting, gitDir] = [restingGitDir(root), join(root, ".git")];
  const [commit, branch] = await Promise.all([requireId(linked, "HEAD"), branchOf(linked)]);
  await writeOwnRepository(linked, { gitDir: resting, commit, branch, ...ownRepositoryOptions(root, linked) });
  await copyWorkInProgress(linked.gitDir, resting);
  // Submodules are copies already, and keep their repositories in one place whichever `.git` is there.
  mkdirSync(join(linked.gitDir, "modules"), { recursive: true });
  rmSync(join(resting, "modules"), { force: true });
  symlinkSync(join(linked.gitDir, "modules"), join(resting, "modules"));
  rmSync(gitDir, { force: true });
  moveRepository(resting, gitDir);
  // Our commands are recorded in the user's repository, which is where the next daemon looks for them.
  return { root, gitDir, commonDir: linked.commonDir };
}

/** Runs `work` with the workspace's own repository in place. */
export async function inOwnGit<T>(linked: Linked, work: (own: Checkout) => Promise<T>): Promise<T> {
  try {
    return await work(await putOwnGitInPlace(linked));
  } finally {
    await bringWorkHome(linked);
  }
}

/** Brings what was done in the workspace's own repository into the linked worktree, and puts the link back. */
export async function bringWorkHome(linked: Linked): Promise<void> {
  const own = ownRepositoryAt(linked.root);
  const refs = own && refsIn((await ask(own, ["show-ref", "--head"])) ?? "");
  const head = refs?.get("HEAD");
  // One that git can no longer read is treated like any other repository that was made in the link's place.
  if (!own || !refs || !head) return;
  const ref = `refs/heads/${linked.branch}`;
  const inherited = refsIn(readIfThere(join(own.gitDir, INHERITED_REFS)) ?? "");
  const moved = [...refs].filter(([name, id]) => name.startsWith("refs/heads/") && inherited.get(name) !== id);
  const sideWork = [...moved.filter(([name]) => name !== ref), ...stashesOf(own)];
  const isOnBranch = readIfThere(join(own.gitDir, "HEAD"))?.trim() === `ref: ${ref}`;
  const index = (await hasOtherIndex(own, linked)) ? await readIndex(own, linked, head) : null;

  const commits = [...new Set([...moved, ...sideWork].map(([, id]) => id))];
  await copyObjects(own.gitDir, linked, [...commits, ...(isOnBranch ? [] : [head]), ...(index?.staged ?? [])]);
  await saveSideWork(linked, head, sideWork);
  const tip = refs.get(ref);
  if (tip && tip !== inherited.get(ref)) await write(linked, ["update-ref", ref, tip]);
  if (!isOnBranch) await write(linked, ["update-ref", "--no-deref", "HEAD", head]);
  else if ((await branchOf(linked)) !== linked.branch) await write(linked, ["symbolic-ref", "HEAD", ref]);
  await copyWorkInProgress(own.gitDir, linked.gitDir);
  for (const flag of index?.hidden.length ? ["--no-skip-worktree", "--no-assume-unchanged"] : [])
    await write(linked, ["update-index", flag, "-z", "--stdin"], { input: joinFields(index?.hidden ?? []) });
  moveRepository(own.gitDir, restingGitDir(linked.root));
  writeFileSync(own.gitDir, `gitdir: ${linked.gitDir}\n`);
}

/** Whether `git reset` has moved the agent's HEAD to this commit. */
export function wasResetTo(root: string, commit: string): boolean {
  const log = readIfThere(join(restingGitDir(root), "logs/HEAD")) ?? "";
  return [...log.matchAll(/^(\w+) (\w+) .*\treset: /gm)].some(([, from, to]) => to === commit && from !== commit);
}

/** Reads lines of an id and a name. */
function refsIn(listing: string): Map<string, string> {
  return new Map(Array.from(listing.matchAll(/^(\w+) (.+)$/gm), ([, id = "", name = ""]) => [name, id]));
}

function stashesOf({ gitDir }: Checkout): [name: string, id: string][] {
  const log = readIfThere(join(gitDir, "logs/refs/stash")) ?? "";
  return Array.from(log.matchAll(/^\w+ (\w+) /gm), ([, id = ""]) => ["refs/stash", id]);
}

/** A stash, or a branch that the agent made and did not merge, would otherwise go with the workspace. */
async function saveSideWork(linked: Linked, head: string, sideWork: [name: string, id: string][]): Promise<void> {
  for (const [name, id] of sideWork) {
    if (await isAncestor(linked, id, head)) continue;
    const ref = savedRef(`${basename(linked.branch)}-${basename(name)}-${id.slice(0, 8)}`);
    await write(linked, ["update-ref", ref, id]);
    noteSaved(linked.root, { kind: "git", ref, files: [] });
  }
}

async function hasOtherIndex(own: Checkout, linked: Checkout): Promise<boolean> {
  const [theirs, ours] = [join(own.gitDir, "index"), join(linked.gitDir, "index")];
  return existsSync(theirs) && !(await readFile(theirs)).equals(await readFile(ours));
}

/** The ids of the files that are staged and in no commit, and the paths whose edits the index tells git not to see. */
async function readIndex(own: Checkout, linked: Checkout, head: string) {
  const reader = withObjectsOf(own.gitDir, { ...linked, env: { GIT_INDEX_FILE: join(own.gitDir, "index") } });
  const [changes, entries] = await Promise.all([
    gitFields(reader, ["diff-index", "--cached", "--no-renames", "-z", head, "--"]),
    gitFields(reader, ["ls-files", "--stage", "-v", "-z"]),
  ]);
  const [staged, hidden]: [string[], string[]] = [[], []];
  for (const change of changes.filter((_, at) => at % 2 === 0)) {
    const [, mode, , id = ""] = change.split(" ");
    if (mode !== ABSENT && mode !== GITLINK) staged.push(id);
  }
  for (const entry of entries.filter((entry) => !entry.startsWith("H"))) {
    const [, mode, id = "", stage] = entry.split(/\s/);
    const path = entry.slice(entry.indexOf("\t") + 1);
    if (stage !== "0" && mode !== GITLINK) staged.push(id);
    // A sparse checkout marks the files that it leaves out in the same way.
    if (stage === "0" && existsSync(onDisk(own.root, path))) hidden.push(path);
  }
  return { staged, hidden };
}

/** The index keeps its time, by which git tells which of its entries it cannot trust. */
async function copyWorkInProgress(from: string, to: string): Promise<void> {
  const namesIn = (gitDir: string) => readdirSync(gitDir).filter((name) => WORK_IN_PROGRESS.test(name));
  for (const name of namesIn(to)) rmSync(join(to, name), { recursive: true });
  for (const name of namesIn(from))
    await cp(join(from, name), join(to, name), { recursive: true, preserveTimestamps: true });
}

/** Worktrees that the agent added to the repository are told where it has gone. */
function moveRepository(from: string, to: string): void {
  rmSync(to, { recursive: true, force: true });
  renameSync(from, to);
  for (const nested of linkedWorktrees({ root: to, gitDir: to, commonDir: to }))
    if (existsSync(join(nested.root, ".git"))) writeFileSync(join(nested.root, ".git"), `gitdir: ${nested.gitDir}\n`);
}
