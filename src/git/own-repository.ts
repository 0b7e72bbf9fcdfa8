// Writes a git folder that looks like the user's: the same history, branches, tags, remotes, hooks and config. It shares
// nothing that git changes, so no command there reaches the user's stash, refs or config.

import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { cp } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { readIfThere } from "../os/files.ts";
import { listSettings } from "./config.ts";
import { type Checkout, git } from "./git.ts";
import { mirrorObjects } from "./objects.ts";
import { entriesOf } from "./writers.ts";

/** The user's settings. The repository's own config includes them, and can then override them. */
export const INHERITED_CONFIG = "inherited.config";
/** A copy of the user's global settings, for an agent to use in their place. */
export const GLOBAL_CONFIG = "global.config";
/** The refs as they were written. It also marks the repository as one that we made. */
export const INHERITED_REFS = "inherited.refs";

/** Settings that say where a repository's parts are, and includes, which are listed already resolved. */
const NOT_INHERITED =
  /^(include\.|includeif\.|extensions\.|core\.(bare|worktree|repositoryformatversion)$|lfs\.storage$)/;
/** Without these, git would misread the objects. */
const EXTENSIONS = /^extensions\.(objectformat|partialclone)$/;

const OVERRIDES: Setting[] = [
  ["core.repositoryformatversion", "1"],
  ["core.bare", "false"],
  ["core.fsmonitor", "false"],
  ["gc.auto", "0"],
  ["maintenance.auto", "false"],
];

type Setting = [key: string, value: string, scope?: string];

export interface OwnRepository {
  gitDir: string;
  /** The commit to be on, and the branch that is put there. With no branch, HEAD is detached. */
  commit: string;
  branch: string | null;
  /** The folder from which it borrows its objects, and whether nothing else is reading from that now. */
  mirror: string;
  prune: boolean;
  /** Patterns to ignore, beside the user's. */
  excluded: string[];
}

/** Makes the repository, or brings it up to date. Its own stash, branches and settings stay. It writes no index. */
export async function writeOwnRepository(source: Checkout, own: OwnRepository): Promise<void> {
  const { gitDir, commit, branch, mirror } = own;
  const [refs, settings] = await Promise.all([refsOf(source), settingsOf(source)]);
  // After the refs are read, so that it has all that they point at.
  await mirrorObjects(source, mirror, own.prune);
  const put = (name: string, text: string) => {
    mkdirSync(dirname(join(gitDir, name)), { recursive: true });
    rmSync(join(gitDir, name), { force: true });
    writeFileSync(join(gitDir, name), text);
  };

  for (const folder of ["refs/heads", "refs/tags", "hooks", "info"])
    mkdirSync(join(gitDir, folder), { recursive: true });
  put("objects/info/alternates", [join(mirror, "objects"), ...alternatesOf(source), ""].join("\n"));
  put("info/exclude", [readIfThere(join(source.commonDir, "info/exclude")) ?? "", ...own.excluded, ""].join("\n"));
  await copyLocalFiles(source, gitDir);

  const inherited = settings.filter(([key]) => !NOT_INHERITED.test(key));
  put(INHERITED_CONFIG, configText(inherited));
  put(GLOBAL_CONFIG, configText(inherited.filter(([, , scope]) => scope === "global")));
  if (!existsSync(join(gitDir, "config"))) {
    const extensions = settings.filter(([key]) => EXTENSIONS.test(key));
    put("config", configText([["include.path", INHERITED_CONFIG], ...OVERRIDES, ...extensions]));
  }

  if (branch) refs.set(`refs/heads/${branch}`, { id: commit, pointsAt: "" });
  // A loose ref would hide the packed one, and a lock can only be a dead process's.
  for (const path of readdirSync(join(gitDir, "refs"), { recursive: true, encoding: "utf8" }))
    if (refs.has(`refs/${path}`) || path.endsWith(".lock"))
      rmSync(join(gitDir, "refs", path), { recursive: true, force: true });
  for (const lock of entriesOf(gitDir).filter((path) => path.endsWith(".lock"))) rmSync(lock, { force: true });
  const packed = [...refs].map(([name, { id, pointsAt }]) => (pointsAt ? "" : `${id} ${name}\n`)).join("");
  put("packed-refs", packed);
  for (const [name, { pointsAt }] of refs) if (pointsAt) put(name, `ref: ${pointsAt}\n`);
  put("HEAD", branch ? `ref: refs/heads/${branch}\n` : `${commit}\n`);
  put(INHERITED_REFS, packed);
}

/** The checkout of a folder whose `.git` is such a repository. Null if it has another, or none. */
export function ownRepositoryAt(root: string): Checkout | null {
  const gitDir = join(root, ".git");
  return existsSync(join(gitDir, INHERITED_REFS)) ? { root, gitDir, commonDir: gitDir } : null;
}

/** Where git-crypt keeps its keys, if the repository is unlocked. */
export function gitCryptKeys({ gitDir, commonDir }: Checkout): string | undefined {
  return [gitDir, commonDir].map((dir) => join(dir, "git-crypt")).find((dir) => existsSync(dir));
}

async function refsOf(source: Checkout) {
  const format = "--format=%(refname) %(objectname) %(symref)";
  const listing = await git(source, ["for-each-ref", format, "refs/heads", "refs/tags", "refs/remotes"]);
  const rows = listing.matchAll(/^([^ \n]+) (\w+) (.*)$/gm);
  return new Map(Array.from(rows, ([, name = "", id = "", pointsAt = ""]) => [name, { id, pointsAt }]));
}

/** The global ones too, since `includeIf "gitdir:…"` would not match in the workspace. */
async function settingsOf(source: Checkout): Promise<Setting[]> {
  const settings = await listSettings(source);
  return settings.flatMap(({ scope, key, value }): Setting[] =>
    ["global", "local", "worktree"].includes(scope) ? [[key, value, scope]] : [],
  );
}

function configText(settings: Setting[]): string {
  const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const entries = settings.map(([key, value]) => {
    const [section, ...rest] = key.split(".");
    const name = rest.pop();
    const heading = rest.length > 0 ? `${section} ${quoted(rest.join("."))}` : section;
    return `[${heading}]\n\t${name} = ${quoted(value)}\n`;
  });
  return entries.join("");
}

/** The repositories from which the user's own borrows, as after `git clone --reference`. */
function alternatesOf({ commonDir }: Checkout): string[] {
  const lines = readIfThere(join(commonDir, "objects/info/alternates"))?.split("\n") ?? [];
  return lines.filter((line) => line && !line.startsWith("#")).map((line) => resolve(commonDir, "objects", line));
}

/** What a clone would lack, and git needs in order to treat the files as it does in the user's checkout. */
async function copyLocalFiles(source: Checkout, gitDir: string): Promise<void> {
  const originals = {
    shallow: join(source.commonDir, "shallow"),
    "info/attributes": join(source.commonDir, "info/attributes"),
    "info/sparse-checkout": join(source.gitDir, "info/sparse-checkout"),
    hooks: join(source.commonDir, "hooks"),
    "git-crypt": gitCryptKeys(source),
  };
  const filter = (path: string) => !path.endsWith(".sample") && existsSync(path);
  for (const [name, original] of Object.entries(originals))
    if (original && existsSync(original))
      await cp(original, join(gitDir, name), { recursive: true, dereference: true, filter });
}
