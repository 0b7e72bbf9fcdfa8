// Reads from package.json which other files of the project an install depends on.

import { posix } from "node:path";
import * as z from "zod";
import { readObject } from "../git/cat-file.ts";
import { manifestIn } from "../git/check-configs.ts";
import type { Checkout } from "../git/git.ts";
import type { Files } from "../git/tree-search.ts";
import { entryAt, FOLDER, type TreeEntry } from "../git/trees.ts";
import { RecentResults } from "../os/recent-results.ts";

export const INSTALL_SCRIPTS = ["preinstall", "install", "postinstall", "prepare"];

const Strings = z.record(z.string(), z.string()).catch({});
const Manifest = z.object({
  packageManager: z.string().optional().catch(undefined),
  scripts: Strings,
  dependencies: Strings,
  devDependencies: Strings,
});
type Manifest = z.infer<typeof Manifest>;

/** By the file's id. */
const manifests = new RecentResults<Manifest>({ most: 2000, forMs: 600_000 });

/** One that is not valid reads as empty. The install will say what is wrong with it. */
export function readManifest(checkout: Checkout, { id }: TreeEntry): Promise<Manifest> {
  return manifests.get(id, async () => Manifest.parse(manifestIn(await textOfFile(checkout, id))));
}

/** Each word of a shell command that runs in `folder`, as a path from the root. */
export function pathsNamedBy(command: string, folder: string): string[] {
  return command.split(/[\s;&|()<>='"]+/).map((word) => posix.join(folder, word));
}

/** The files that install scripts name, and the local packages that the install copies. `inputs` has the lock files. */
export async function namedByManifests(checkout: Checkout, commit: string, files: TreeEntry[], inputs: Files) {
  const entriesAt = async (paths: string[]) =>
    (await Promise.all(paths.map((path) => entryAt(checkout, commit, path)))).filter((entry) => entry !== null);
  const named: TreeEntry[] = [];
  for (const file of files) {
    const { scripts, dependencies, devDependencies } = await readManifest(checkout, file);
    const folder = posix.dirname(file.path);
    const words = INSTALL_SCRIPTS.flatMap((name) => (scripts[name] ? pathsNamedBy(scripts[name], folder) : []));
    named.push(...(await entriesAt(words)).filter(({ mode }) => mode !== FOLDER));
    const local = Object.values({ ...dependencies, ...devDependencies }).flatMap((version) =>
      version.startsWith("file:") ? posix.join(folder, version.slice("file:".length), ".") : [],
    );
    if (local.length > 0 && (await copiesLocalPackages(checkout, inputs))) named.push(...(await entriesAt(local)));
  }
  return named;
}

/** npm links to them, unless it is told otherwise. The other package managers copy. */
async function copiesLocalPackages(checkout: Checkout, inputs: Files): Promise<boolean> {
  const named = (name: string) => [...inputs.values()].filter(({ path }) => posix.basename(path) === name);
  const settings = await Promise.all(named(".npmrc").map(({ id }) => textOfFile(checkout, id)));
  return named("package-lock.json").length === 0 || settings.some((text) => /^install-links\s*=\s*true/m.test(text));
}

async function textOfFile(checkout: Checkout, id: string): Promise<string> {
  return new TextDecoder().decode((await readObject(checkout, id)).content);
}
