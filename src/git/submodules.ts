import { existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { idOf } from "./cat-file.ts";
import { readCheckout } from "./checkout.ts";
import { ask, type Checkout, gitBytes, NO_REPOSITORY, tryWrite, write } from "./git.ts";
import { splitFields } from "./paths.ts";
import { GITLINK, type TreeEntry } from "./trees.ts";
import { entriesOf } from "./writers.ts";

/** The index's entries that point at a commit of another repository. */
export async function gitlinks(checkout: Checkout): Promise<TreeEntry[]> {
  const listing = await gitBytes(checkout, ["ls-files", "--stage", "-z"]);
  if (!listing.includes(`${GITLINK} `)) return [];
  return splitFields(listing).flatMap((entry) => {
    if (!entry.startsWith(GITLINK)) return [];
    const [, id = "", stage] = entry.slice(0, entry.indexOf("\t")).split(" ");
    return stage === "0" ? { mode: GITLINK, id, path: entry.slice(entry.indexOf("\t") + 1) } : [];
  });
}

/** Null if the folder is not the root of a repository. */
export async function repositoryAt(root: string): Promise<Checkout | null> {
  return existsSync(join(root, ".git")) ? readCheckout(root).catch(() => null) : null;
}

/** The names of the submodules in `.gitmodules`, by path. */
export async function submoduleNames(checkout: Checkout): Promise<Map<string, string>> {
  if (!existsSync(join(checkout.root, ".gitmodules"))) return new Map();
  const listed = await ask(checkout, [
    "config",
    "-z",
    "--file",
    ".gitmodules",
    "--get-regexp",
    "^submodule\\..*\\.path$",
  ]);
  const found = (listed ?? "").matchAll(/submodule\.([^\n]*)\.path\n([^\0]*)\0/g);
  return new Map(Array.from(found, ([, name = "", path = ""]) => [path, name]));
}

/**
 * Checks out each submodule at the commit that the index names, copying it from the checkout at `source` where that has it.
 * One that `source` does without is fetched if it can be, and otherwise stays empty here too.
 */
export async function updateSubmodules(checkout: Checkout, source: string): Promise<void> {
  const names = await submoduleNames(checkout);
  if (names.size === 0) return;
  for (const { path, id } of await gitlinks(checkout)) {
    const [root, name] = [join(checkout.root, path), names.get(path)];
    // A sparse checkout has no folder for a submodule that it leaves out.
    if (!name || name.split("/").includes("..") || !existsSync(root)) continue;
    const original = await repositoryAt(join(source, path));
    const own = (await repositoryAt(root)) ?? (original && (await copy(checkout, original, root, name)));
    if (!own) {
      await tryWrite(checkout, ["submodule", "update", "--init", "--recursive", "--", path], { timeoutMs: 120_000 });
      continue;
    }
    // Commands are recorded in the outermost repository, which is where the next daemon looks for them.
    const submodule = { ...own, commonDir: checkout.commonDir };
    for (const from of [original?.gitDir, "origin"]) {
      if (from && !(await idOf(submodule, `${id}^{commit}`))) await tryWrite(submodule, ["fetch", "--quiet", from, id]);
    }
    await write(submodule, ["checkout", "--quiet", "--force", "--detach", id, "--"]);
    await updateSubmodules(submodule, join(source, path));
  }
}

async function copy(parent: Checkout, original: Checkout, root: string, name: string): Promise<Checkout | null> {
  if (entriesOf(root).length > 0) return null;
  const gitDir = join(parent.gitDir, "modules", name);
  rmSync(gitDir, { recursive: true, force: true });
  mkdirSync(dirname(gitDir), { recursive: true });
  const flags = ["--quiet", "--no-checkout", "--origin=origin", `--separate-git-dir=${gitDir}`];
  await write(parent, ["clone", ...flags, "--", original.gitDir, root], {
    env: { ...NO_REPOSITORY, GIT_ALLOW_PROTOCOL: "file" },
  });
  const clone = { root, gitDir, commonDir: parent.commonDir };
  const url = await ask(original, ["config", "remote.origin.url"]);
  if (url) await write(clone, ["config", "remote.origin.url", url]);
  await write(clone, ["config", "lfs.storage", join(original.commonDir, "lfs")]);
  return clone;
}
