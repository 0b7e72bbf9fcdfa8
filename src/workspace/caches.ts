// Tells what tools generate from what an agent writes, by name.

/** Folders that only ever hold dependencies or a tool's cache. */
const CACHES = new Set([
  ...["node_modules", ".pnpm-store", ".npm", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".nyc_output"],
  ...["__pycache__", ".venv", ".tox", ".nox", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"],
  ...[".cache", ".gradle", ".terraform", ".dart_tool", ".zig-cache", ".stack-work"],
]);

/** Folders that mostly hold a build's output, but in some projects hold source. */
const BUILD = /^([._]?(build|dist|out|target|obj|coverage|htmlcov|venv|tmp)|.*cache.*)$/i;
/** Nobody writes this many files by hand in one task. */
export const MANY_FILES = 200;

const GENERATED_FILE = /(\.(pyc|tsbuildinfo)|(^|\/)(\.DS_Store|\.eslintcache|\.coverage))$|\.egg-info(\/|$)/;

/** The outermost folder of dependencies or of a cache that `path` is, or is in. */
export function cacheFolderOf(path: string): string | null {
  return folderNamed(path, (name) => CACHES.has(name));
}

export function isGenerated(path: string): boolean {
  return cacheFolderOf(path) !== null || GENERATED_FILE.test(path);
}

/** The folders that have a build's name, and hold many of these files. */
export function buildFoldersAmong(paths: string[]): string[] {
  const counts = new Map<string, number>();
  for (const path of paths) {
    const folder = folderNamed(path, (name) => BUILD.test(name));
    if (folder) counts.set(folder, (counts.get(folder) ?? 0) + 1);
  }
  return [...counts].flatMap(([folder, count]) => (count >= MANY_FILES ? folder : []));
}

function folderNamed(path: string, matches: (name: string) => boolean): string | null {
  const names = path.split("/");
  const at = names.findIndex(matches);
  return at < 0 ? null : names.slice(0, at + 1).join("/");
}
