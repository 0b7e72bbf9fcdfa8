// Copies the ignored files that `.worktreeinclude` names from the user's checkout into a workspace.

import { constants, existsSync } from "node:fs";
import { copyFile, lstat, mkdir, readdir, readlink, rm, symlink, utimes } from "node:fs/promises";
import { dirname, join } from "node:path";
import ignore from "ignore";
import picomatch from "picomatch";
import { type Checkout, gitFields } from "../git/git.ts";
import { digestOf, isWithin, realPath, samePlaceIn, statOf } from "../git/paths.ts";
import { readUserFile } from "../os/files.ts";
import { withNewlines } from "../text/text.ts";

export const INCLUDE_FILE = ".worktreeinclude";
const LARGEST_INCLUDE_FILE = 2 ** 20;

/** What git ignores in a checkout. A folder that is ignored as a whole is one entry, which ends with a slash. */
export async function ignoredPaths(checkout: Checkout): Promise<string[]> {
  const flags = ["--porcelain", "-z", "--no-renames", "--ignored=matching", "-unormal", "--ignore-submodules=all"];
  const entries = await gitFields(checkout, ["status", ...flags]);
  return entries.flatMap((entry) => (entry.startsWith("!! ") ? entry.slice(3) : []));
}

/** The files, and whole folders, that git ignores and `.worktreeinclude` matches. Paths are from the root. */
export async function includedPaths(repo: Checkout): Promise<string[]> {
  const file = join(repo.root, INCLUDE_FILE);
  if (!existsSync(file)) return [];
  const patterns = withNewlines(await readUserFile(file, LARGEST_INCLUDE_FILE)).split("\n");
  const matcher = ignore({ ignorecase: false }).add(patterns);

  const includedAt = async (path: string, isSearched: boolean): Promise<string[]> => {
    if (matcher.ignores(path)) return [path.replace(/\/$/, "")];
    // As in git, `.env` matches in any folder. It is not looked for in node_modules, which no pattern names.
    if (!path.endsWith("/") || !(isSearched || patterns.some((pattern) => leadsInto(pattern, path)))) return [];
    const found: string[] = [];
    for (const entry of await readdir(join(repo.root, path), { withFileTypes: true }))
      found.push(...(await includedAt(`${path}${entry.name}${entry.isDirectory() ? "/" : ""}`, true)));
    return found;
  };
  const ignored = await ignoredPaths(repo);
  return (await Promise.all(ignored.map((path) => includedAt(path, false)))).flat();
}

/** Whether a pattern names this folder on the way to something within it. */
function leadsInto(pattern: string, folder: string): boolean {
  const steps = pattern.trim().replace(/^\//, "").split("/").slice(0, -1);
  const lastNamed = steps.findLastIndex((step) => step !== "**");
  return steps.slice(0, lastNamed + 1).some((step, at) => {
    const start = steps.slice(0, at + 1).join("/");
    return (
      step !== "**" && start !== "" && picomatch.isMatch(folder.slice(0, -1), [start, `${start}/**`], { dot: true })
    );
  });
}

/**
 * Returns the paths that it copied. `earlier` is its last answer for this workspace: what is no longer included goes. With
 * `keepsEdits`, nothing is deleted, and a file is replaced only by a newer one.
 */
export async function copyIncluded(
  repo: Checkout,
  workspace: Checkout,
  earlier: string[] = [],
  keepsEdits = false,
): Promise<string[]> {
  const included = await includedPaths(repo);
  const tracked = await trackedAmong(workspace, [...included, ...earlier]);
  // A link that was committed could lead anywhere.
  const isOurs = (path: string) =>
    !tracked.has(path) && isWithin(realPath(dirname(join(workspace.root, path))), realPath(workspace.root));

  const dropped = earlier.filter((path) => !included.includes(path) && isOurs(path));
  if (!keepsEdits) for (const path of dropped) await rm(join(workspace.root, path), { recursive: true, force: true });
  const copied = included.filter(isOurs);
  for (const path of copied) {
    await mkdir(dirname(join(workspace.root, path)), { recursive: true });
    // The content is copied, since through a link an agent would edit the user's own file.
    await copy(realPath(join(repo.root, path)), join(workspace.root, path), keepsEdits);
  }
  return keepsEdits ? [...copied, ...dropped] : copied;
}

/** The paths that are, or hold, files of the workspace's commit, which may differ from the checkout's. */
async function trackedAmong(workspace: Checkout, paths: string[]): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  const wanted = new Set(paths);
  const tracked = new Set<string>();
  for (const file of await gitFields(workspace, ["ls-files", "-z"]))
    for (let path = file; path !== "."; path = dirname(path)) if (wanted.has(path)) tracked.add(path);
  return tracked;
}

/** Makes `to` the same as `from`. A file whose size and time are already the same is skipped. */
async function copy(from: string, to: string, keepsEdits: boolean): Promise<void> {
  const [source, existing] = await Promise.all([from, to].map((path) => lstat(path).catch(() => null)));
  const areFolders = source?.isDirectory() && existing?.isDirectory();
  if (keepsEdits && existing && !areFolders && existing.mtimeMs >= (source?.mtimeMs ?? 0)) return;
  if (source?.isDirectory()) {
    if (!existing?.isDirectory()) await rm(to, { force: true });
    await mkdir(to, { recursive: true });
    for (const name of new Set([...(await readdir(from)), ...(await readdir(to))]))
      await copy(join(from, name), join(to, name), keepsEdits);
    return;
  }
  const isSame =
    existing?.isFile() && existing.size === source?.size && Math.abs(existing.mtimeMs - source.mtimeMs) < 1;
  if (isSame) return;
  await rm(to, { recursive: true, force: true });
  if (source?.isSymbolicLink()) await symlink(await readlink(from), to);
  if (!source?.isFile()) return;
  await copyFile(from, to, constants.COPYFILE_FICLONE);
  await utimes(to, source.atimeMs / 1000, source.mtimeMs / 1000);
}

/** Those of `paths` that are an included file in another place, as after the folder that held it was renamed. */
export async function movedCopies(
  repo: Checkout,
  root: string,
  included: string[],
  paths: string[],
): Promise<string[]> {
  const moved: string[] = [];
  for (const path of paths)
    for (const original of included.flatMap((one) => samePlaceIn(one, path) ?? [])) {
      const isFile = (await statOf(repo.root, original))?.isFile();
      if (isFile && (await digestOf(root, path)) === (await digestOf(repo.root, original))) moved.push(path);
    }
  return moved;
}

/** The gitignore pattern that matches this path and no other. */
export function patternFor(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, "\\$&").replaceAll("\n", "?")}`;
}
