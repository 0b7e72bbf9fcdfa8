import { createHash } from "node:crypto";
import { lstat, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { idOf } from "../git/cat-file.ts";
import { checkoutAround } from "../git/checkout.ts";
import { isWithin, onDisk, realPath } from "../git/paths.ts";
import { status } from "../git/trees.ts";

const MOST_FILES = 5000;
const LARGEST_HASHED = 256 * 1024;

/**
 * Changes when the work in a directory does: a commit, or a file's content. `ignored` paths are our own. Null if it
 * cannot be told, which is never taken for "no change".
 */
export async function fingerprint(cwd: string, ignored: string[]): Promise<string | null> {
  try {
    const checkout = await checkoutAround(cwd);
    const ownPaths = ignored.map(realPath);
    const wanted = (path: string) => !ownPaths.some((own) => isWithin(path, own) || path === `${own}.tmp`);
    const paths = checkout
      ? (await status(checkout, ["-uall"])).map(({ path }) => join(checkout.root, path))
      : await walk(realPath(cwd), wanted);
    if (paths.length > MOST_FILES) return null;
    // The tree rather than the commit, since an empty commit is no work.
    const hash = createHash("sha1").update((checkout && (await idOf(checkout, "HEAD^{tree}"))) ?? "");
    for (const path of paths.filter(wanted)) hash.update(`\0${path}\0`).update(await contentOf(onDisk("/", path)));
    return hash.digest("hex");
  } catch {
    return null;
  }
}

/** Caches fingerprints by directory, so that workers in one directory share them. Each caller says how old one may be. */
export function cachedByDirectory(look: (cwd: string) => Promise<string | null>) {
  const latest = new Map<string, { at: number; until: number; result: Promise<string | null> }>();
  return (cwd: string, maxAgeMs: number): Promise<string | null> => {
    const now = performance.now();
    const last = latest.get(cwd);
    if (last && now - last.at < maxAgeMs) return last.result;
    for (const [dir, { until }] of latest) if (until < now) latest.delete(dir);
    const result = look(cwd);
    latest.set(cwd, { at: now, until: now + maxAgeMs, result });
    return result;
  };
}

async function walk(root: string, wanted: (path: string) => boolean): Promise<string[]> {
  const files: string[] = [];
  const dirs = [root];
  for (const dir of dirs) {
    for (const entry of await readdir(dir, { withFileTypes: true })) {
      const path = join(dir, entry.name);
      if (entry.name !== "node_modules" && wanted(path)) (entry.isDirectory() ? dirs : files).push(path);
    }
    if (files.length + dirs.length > MOST_FILES) throw new Error("too many files to tell");
  }
  return files.sort();
}

async function contentOf(path: Buffer): Promise<Buffer | string> {
  const stat = await lstat(path).catch(() => null);
  if (!stat) return "deleted";
  return stat.isFile() && stat.size <= LARGEST_HASHED ? readFile(path) : `${stat.size} ${stat.mtimeMs}`;
}
