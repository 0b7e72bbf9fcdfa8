// Chooses the command that makes a workspace ready, and tells when it has to run again.

import { createHash } from "node:crypto";
import { posix } from "node:path";
import picomatch from "picomatch";
import type { Checkout } from "../git/git.ts";
import { isWithin } from "../git/paths.ts";
import { type Files, findFiles } from "../git/tree-search.ts";
import { GITLINK, type TreeEntry } from "../git/trees.ts";
import { shellLine } from "../text/text.ts";
import { namedByManifests, pathsNamedBy, readManifest } from "./manifests.ts";
import { PACKAGE_MANAGERS, type PackageManager, SETUP_INPUTS } from "./package-managers.ts";
import { rebuildCommand } from "./rebuild.ts";

export interface SetupSettings {
  /** Where the task works, from the repository's root. Empty at the root. */
  folder: string;
  /** `hooks.setup`. */
  setup?: string | false;
  setupWhen?: string[];
}

export interface Setup {
  /** A shell command, to run in the task's folder. */
  command: string;
  /** Changes when the command does, or a file that it depends on. */
  digest: string;
  /** The part of the command that builds the source, which each check needs afresh. */
  rebuild?: string | null;
  /** The files from which the command was chosen. Empty if the user gave it. */
  lockFiles: string[];
}

interface Install {
  folder: string;
  lockFile: string;
  manager: PackageManager;
}

/** How far below the task's folder a lock file is looked for: `web/` and `apps/web/`. */
const DEEPEST = 2;
/** Folders whose lock files belong to something that the project only carries. */
const CARRIED =
  /(^|\/)(\..*|_*(examples?|samples?|demos?|docs?|tests?|e2e|fixtures?|testdata|templates?|bench(marks?)?|vendor|third.party|node_modules)_*)(\/|$)/i;
const INPUT_NAME = picomatch.makeRe(`{${SETUP_INPUTS.join(",")}}`, { dot: true });

/** Null if the project needs no setup. */
export async function setupAt(checkout: Checkout, commit: string, settings: SetupSettings): Promise<Setup | null> {
  const { setup } = settings;
  if (setup === false) return null;
  const folder = settings.folder || ".";
  const files = await inputsAt(checkout, commit, settings);
  const installs = setup ? [] : await installsFor(checkout, files, folder);
  const command = setup || commandFor(installs, folder, "install");
  if (!command) return null;
  const hash = createHash("sha256").update(`${folder}\0${command}\0`);
  const manifests = [...files.values()].filter(
    ({ path }) => posix.basename(path) === "package.json" && !CARRIED.test(path),
  );
  const inputs = [...files.values(), ...(await namedByManifests(checkout, commit, manifests, files))];
  for (const input of inputs.map(({ path, mode, id }) => `${path}\0${mode} ${id}\0`).sort()) hash.update(input);
  const rebuild = await rebuildCommand(checkout, commit, folder, command);
  return { command, digest: hash.digest("hex"), rebuild, lockFiles: installs.map(({ lockFile }) => lockFile) };
}

/** The command that writes these conflicted files again, from the target's version of each. Null unless all are lock files. */
export async function relockCommand(checkout: Checkout, target: string, conflicts: string[], settings: SetupSettings) {
  const known = lockFilesIn(await inputsAt(checkout, target, settings));
  const installs = conflicts.flatMap((path) => known.find(({ lockFile }) => lockFile === path) ?? []);
  if (installs.length < conflicts.length) return null;
  const folder = settings.folder || ".";
  const restores = conflicts.map((path) => {
    const file = shellLine([`./${posix.relative(`/${folder}`, `/${path}`)}`]);
    return `${shellLine(["git", "cat-file", "blob", `${target}:${path}`])} >${file}`;
  });
  return [...restores, commandFor(installs, folder, "relock")].join(" && ");
}

/** The files of a commit that its setup may depend on. */
function inputsAt(checkout: Checkout, commit: string, settings: SetupSettings): Promise<Files> {
  const { folder, setup, setupWhen = [] } = settings;
  const named = new Set(pathsNamedBy(setup || "", folder));
  const isAskedFor = picomatch(
    setupWhen.flatMap((glob) => [glob, posix.join(glob, "**")]),
    { dot: true },
  );
  const isInput = ({ path, mode }: TreeEntry) =>
    mode === GITLINK || INPUT_NAME.test(posix.basename(path)) || named.has(path) || isAskedFor(path);
  return findFiles(checkout, commit, JSON.stringify([folder, setup, setupWhen]), isInput);
}

/** For each language, the nearest lock file at or above `folder`. Where there is none, those a little below it. */
async function installsFor(checkout: Checkout, files: Files, folder: string): Promise<Install[]> {
  const all = lockFilesIn(files);
  const chosen: Install[] = [];
  for (const language of new Set(PACKAGE_MANAGERS.map((manager) => manager.language))) {
    const installs = all.filter(({ manager }) => manager.language === language);
    const folders = [...new Set(installs.map((install) => install.folder))].sort();
    const above = folders.filter((other) => holds(other, folder));
    const nearest = above.find((outer) => above.every((other) => holds(other, outer)));
    for (const place of nearest ? [nearest] : outermostBelow(folder, folders)) {
      const rivals = installs.filter((install) => install.folder === place);
      const declared = rivals.length > 1 ? await declaredManager(checkout, files, place) : null;
      const install = rivals.find(({ manager }) => manager.name === declared) ?? rivals[0];
      if (install) chosen.push(install);
    }
  }
  return chosen;
}

/** In the order of the package managers' rows. */
function lockFilesIn(files: Files): Install[] {
  const names = new Set(PACKAGE_MANAGERS.flatMap(({ lockFiles }) => lockFiles));
  const found = [...files.keys()].filter((path) => names.has(posix.basename(path)));
  return PACKAGE_MANAGERS.flatMap((manager) =>
    found
      .filter((path) => manager.lockFiles.includes(posix.basename(path)))
      .map((lockFile) => ({ folder: posix.dirname(lockFile), lockFile, manager }))
      .filter(({ folder }) => !manager.beside || files.has(posix.join(folder, manager.beside))),
  );
}

function holds(outer: string, inner: string): boolean {
  return outer === "." || isWithin(inner, outer);
}

function outermostBelow(folder: string, folders: string[]): string[] {
  const below = folders.filter((other) => {
    const path = posix.relative(`/${folder}`, `/${other}`);
    return holds(folder, other) && path.split("/").length <= DEEPEST && !CARRIED.test(path);
  });
  return below.filter((inner) => !below.some((outer) => outer !== inner && holds(outer, inner)));
}

async function declaredManager(checkout: Checkout, files: Files, folder: string): Promise<string | null> {
  const file = files.get(posix.join(folder, "package.json"));
  return (file && (await readManifest(checkout, file)).packageManager?.split("@")[0]) ?? null;
}

function commandFor(installs: Install[], from: string, step: "install" | "relock"): string {
  const steps = installs.map(({ folder, manager }) => {
    const path = posix.relative(`/${from}`, `/${folder}`);
    if (!path) return manager[step];
    // Without the dot, `cd` would search CDPATH.
    return `(${shellLine(["cd", path.startsWith("..") ? path : `./${path}`])} && ${manager[step]})`;
  });
  return steps.join(" && ");
}
