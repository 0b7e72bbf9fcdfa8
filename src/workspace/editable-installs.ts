// Finds the source folders that `pip install -e`, and its like, have put on Python's path.

import { readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { findProgram, readIfThere } from "../os/files.ts";
import type { Env } from "../secrets/environments.ts";

/** For the Python that is first on PATH, the user's own site-packages, and these other environments. */
export function editableFolders({ PATH, HOME, VIRTUAL_ENV }: Env, others: string[]): string[] {
  const python = findProgram("python3", PATH) ?? findProgram("python", PATH);
  const prefixes = [VIRTUAL_ENV, python && dirname(dirname(python)), HOME && join(HOME, ".local"), ...others];
  const sites = [...new Set(prefixes)]
    .flatMap((prefix) => (prefix ? entriesLike(join(prefix, "lib"), /^python\d/) : []))
    .map((folder) => join(folder, "site-packages"));
  return [...new Set(sites.flatMap((site) => [...foldersInPathFiles(site), ...foldersInFinders(site)]))];
}

/** The environments whose programs a command names, as in `~/venv/bin/pytest`. */
export function environmentsNamedBy(command: string, cwd: string, home = ""): string[] {
  const words = command.replace(/["']/g, "").split(/[\s;&|()=]+/);
  const prefixes = words.flatMap((word) => /^(.+)\/bin\/[\w.-]+$/.exec(word)?.[1] ?? []);
  return prefixes.map((prefix) =>
    resolve(
      cwd,
      prefix.replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, () => home),
    ),
  );
}

function foldersInPathFiles(site: string): string[] {
  return entriesLike(site, /\.pth$/).flatMap((file) => contentOf(file).match(/^\/.*\S/gm) ?? []);
}

/** For a project with no `src` folder, setuptools writes a module that maps each package's name to its folder. */
function foldersInFinders(site: string): string[] {
  return entriesLike(site, /^__editable__.*_finder\.py$/).flatMap((file) => {
    const mapping = /^MAPPING\b.*/m.exec(contentOf(file))?.[0] ?? "";
    return Array.from(mapping.matchAll(/'(\/[^']+)'/g), ([, path = ""]) => dirname(path));
  });
}

function entriesLike(folder: string, name: RegExp): string[] {
  try {
    return readdirSync(folder).flatMap((entry) => (name.test(entry) ? join(folder, entry) : []));
  } catch {
    return [];
  }
}

function contentOf(file: string): string {
  try {
    return readIfThere(file) ?? "";
  } catch {
    // Python skips a file that it cannot read, too.
    return "";
  }
}
