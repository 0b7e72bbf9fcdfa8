// The parts of a repository that a commit needs, and those that tell git what to run.

import { appendFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { checkoutAt, linkedWorktrees } from "../git/checkout.ts";
import { ask, type Checkout } from "../git/git.ts";
import { INHERITED_CONFIG, INHERITED_REFS } from "../git/own-repository.ts";
import { isWithin, realPath } from "../git/paths.ts";
import { readIfThere } from "../os/files.ts";
import { entryOf, mirrorsIn } from "../workspace/pool.ts";

/** What does not exist cannot be guarded. These files mean to git what their absence does. */
const AS_IF_ABSENT = { commondir: ".\n", "config.worktree": "" };

/** The refs that a task may move: all of them in place, and in a checkout of our own at most its branch. */
type Movable = "all" | { branch: string | null };

type RepositoryLayout = Record<"writable" | "readable" | "guarded", string[]>;

/** A workspace's own repository is the task's to change, but for what our git, outside the sandbox, would run or trust. */
export async function ownRepositoryLayout({ root, gitDir }: Checkout, stateDir: string): Promise<RepositoryLayout> {
  const user = await checkoutAt(entryOf(root)?.repo ?? root);
  writeMissing(gitDir);
  const guarded = ["config", "hooks", "objects/info", INHERITED_CONFIG, INHERITED_REFS, ...Object.keys(AS_IF_ABSENT)];
  return {
    writable: [gitDir],
    // The submodules' repositories are in the user's.
    readable: [mirrorsIn(stateDir), user.commonDir],
    guarded: guarded.map((name) => join(gitDir, name)),
  };
}

export async function repositoryLayout(root: string, movable: Movable): Promise<RepositoryLayout> {
  if (!existsSync(join(root, ".git"))) return { writable: [], readable: [], guarded: [] };
  const checkout = await checkoutAt(root);
  const { gitDir, commonDir } = checkout;
  const link = gitDir === join(root, ".git") ? [] : [join(root, ".git")];
  // A task in a folder with no repository could have left a link to someone else's.
  if (link.length > 0 && !(await linksBack(checkout))) return { writable: [], readable: [commonDir], guarded: link };

  const shared = ["objects", ...refFolders(commonDir, movable)];
  const writable = [gitDir, ...shared.map((name) => join(commonDir, name))];
  const folders = [
    join(gitDir, "modules"),
    ...["hooks", "info", "worktrees", "unwedge"].map((name) => join(commonDir, name)),
  ];
  for (const folder of [...writable, ...folders]) mkdirSync(folder, { recursive: true });
  writeMissing(gitDir);

  const hooksPath = movable === "all" ? await hooksPathOf(checkout) : null;
  return {
    writable: [...writable, join(commonDir, "lfs")],
    readable: [commonDir],
    guarded: [
      ...link,
      ...folders,
      ...["gitdir", ...Object.keys(AS_IF_ABSENT)].map((name) => join(gitDir, name)),
      join(commonDir, "config"),
      ...(hooksPath && !isWithin(root, hooksPath) ? [hooksPath] : []),
    ],
  };
}

/** Keeps `git clean -d` and `git stash -u` off folders of this name, which they could not remove. Files are not affected. */
export async function ignoreFolder(root: string, name: string): Promise<void> {
  if (!existsSync(join(root, ".git"))) return;
  const checkout = await checkoutAt(root);
  if (checkout.gitDir !== join(root, ".git") && !(await linksBack(checkout))) return;
  const exclude = join(checkout.commonDir, "info", "exclude");
  if (!readIfThere(exclude)?.split("\n").includes(`${name}/`)) appendFileSync(exclude, `\n${name}/\n`);
}

function writeMissing(gitDir: string): void {
  for (const [name, text] of Object.entries(AS_IF_ABSENT))
    if (!existsSync(join(gitDir, name))) writeFileSync(join(gitDir, name), text);
}

/** git locks a ref with a file beside it, so a branch can be opened only with its whole folder. */
function refFolders(commonDir: string, movable: Movable): string[] {
  if (movable !== "all" && !movable.branch) return [];
  if (existsSync(join(commonDir, "reftable"))) return ["reftable"];
  const folder = movable === "all" ? "refs" : dirname(`refs/heads/${movable.branch}`);
  return [folder, movable === "all" ? "logs" : `logs/${folder}`];
}

/** Whether the repository knows this folder as one of its worktrees, or as its submodule's. */
async function linksBack(checkout: Checkout): Promise<boolean> {
  const { root, gitDir, commonDir } = checkout;
  if (gitDir !== commonDir) return linkedWorktrees(checkout).some((it) => it.root === root && it.gitDir === gitDir);
  const worktree = await ask(checkout, ["config", "--local", "core.worktree"]);
  return worktree !== null && realPath(resolve(gitDir, worktree)) === root;
}

/** Tools such as husky keep the hooks among the project's files. */
async function hooksPathOf(checkout: Checkout): Promise<string | null> {
  const path = await ask(checkout, ["config", "--local", "--type=path", "core.hooksPath"]);
  return path ? resolve(checkout.root, path) : null;
}
