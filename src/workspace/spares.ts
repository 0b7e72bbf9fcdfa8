// Writing a large repository's files, and deleting them, takes longer than all of a task's other steps. So the folder of a
// task that has landed is kept for a moment, and the next worktree takes from it the files that nothing has touched.
// A spare is only rubbish that this process remembers: none is ever used after a crash.

import { randomUUID } from "node:crypto";
import { link, mkdir, readdir, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { execa } from "execa";
import { type Checkout, runScript } from "../git/git.ts";
import { gitlinks, submoduleNames } from "../git/submodules.ts";
import { copyIndex } from "../git/trees.ts";
import { entriesOf } from "../git/writers.ts";
import { readIfThere, sizeOf } from "../os/files.ts";
import { shortHash } from "../os/project.ts";
import { checkRoomToSpawn } from "../os/shortage.ts";

const KEEP_MS = 60_000;
/** About 1,000 files. Fewer are as quickly written afresh. */
const SMALLEST_INDEX_BYTES = 80_000;
const OURS = randomUUID().slice(0, 8);

/** Deletes the folder `$1`, even if a tool has made parts of it read-only. */
export const DELETE_FOLDER = `rm -rf -- "$1" 2>/dev/null ||
  { find "$1" -type d ! -perm -700 -exec chmod u+rwx {} \\; ; rm -rf -- "$1"; }`;

/**
 * Leaves only the files that are as git wrote them. It goes by the time of an inode's last change, which no program can set,
 * since git sees neither permissions, nor pipes, nor a `.git` within. It fails if a process or a container is still using
 * a folder, or if git would now write the same files differently.
 */
const SCRUB = `
name=$1 folder_mode=$2; shift 2
[ -z "$(find /proc/[0-9]*/cwd -prune -lname "*/$name/*" 2>/dev/null)" ] || exit 1
! grep -qsF "/$name" /proc/[0-9]*/mountinfo || exit 1
set -e
git diff-index --cached --quiet HEAD -- ':(glob)**/.gitattributes'
find . ! -name . \\( -name .git -o -type d ! -perm "$folder_mode" -o ! -type d -cnewer "$GIT_DIR/index" \\) \\
  -prune -exec rm -rf -- {} +
rm -rf -- "$@"
git -c core.fsmonitor=false clean -ffdxq
`;

interface Spare {
  /** The files, and the index that git made when it wrote them. */
  root: string;
  index: string;
  /** See `settingsOf`. */
  settings: string;
  submodules: string[];
  expiry: NodeJS.Timeout;
  discard(): Promise<unknown>;
}

const spares = new Set<Spare>();

/** A digest of the repository, and of the settings that decide which files git writes there and how. */
function settingsOf({ gitDir, commonDir }: Checkout): string {
  const shared = ["config", "info/attributes"].map((file) => join(commonDir, file));
  const own = ["config.worktree", "info/sparse-checkout"].map((file) => join(gitDir, file));
  return shortHash(JSON.stringify([commonDir, ...[...shared, ...own].map(readIfThere)]), 16);
}

function freshIndex(checkout: Checkout): string {
  return join(checkout.gitDir, `index.fresh-${settingsOf(checkout)}`);
}

/** Call this once git has written a worktree's files, and before anything runs there. git never edits an index in place. */
export async function noteFreshFiles(checkout: Checkout): Promise<void> {
  const index = join(checkout.gitDir, "index");
  // Only on Linux can we tell whether a folder is still in use. Without the link, the folder is simply not kept.
  if (process.platform === "linux" && sizeOf(index) >= SMALLEST_INDEX_BYTES)
    await link(index, freshIndex(checkout)).catch(() => {});
}

/** Moves away the folder of a worktree that is about to be deleted, if it is worth keeping. */
export async function keepAsSpare(checkout: Checkout, stateDir: string): Promise<void> {
  if (sizeOf(freshIndex(checkout)) === 0) return;
  const hasSubmodules = (await submoduleNames(checkout)).size > 0;
  const submodules = hasSubmodules ? (await gitlinks(checkout)).map(({ path }) => path) : [];
  const folder = join(stateDir, "spares", `${OURS}-${randomUUID()}`);
  const [root, index] = [join(folder, "files"), join(folder, "index")];
  const discard = deleteLater(folder);
  try {
    await mkdir(folder, { recursive: true });
    await copyIndex(freshIndex(checkout), index);
    await rename(checkout.root, root);
  } catch (error) {
    await discard();
    throw error;
  }
  const expiry = setTimeout(() => claim(spare).discard(), KEEP_MS).unref();
  const spare: Spare = { root, index, settings: settingsOf(checkout), submodules, expiry, discard };
  spares.add(spare);
  void deleteStranded(stateDir).catch(() => {});
}

/** Gives a worktree that has no files what a spare can, with an index to match. `git reset --hard` then does the rest. */
export async function takeFromSpare(checkout: Checkout): Promise<void> {
  const spare = [...spares].findLast(({ settings }) => settings === settingsOf(checkout));
  if (!spare) return;
  const { root, index, submodules, discard } = claim(spare);
  try {
    await copyIndex(index, join(checkout.gitDir, "index"));
    const folderMode = ((await stat(checkout.root)).mode & 0o7777).toString(8);
    const args = [`${basename(dirname(root))}/files`, folderMode, ...submodules];
    const { exitCode } = await runScript({ ...checkout, root }, SCRUB, args);
    if (exitCode !== 0) throw new Error("the spare cannot be used");
    // The root itself stays behind, since that is where a process of the earlier task is likeliest to be.
    for (const entry of await readdir(root, { withFileTypes: true }))
      if (entry.isDirectory()) await rename(join(root, entry.name), join(checkout.root, entry.name));
  } catch {
    // Without an index, git writes every file.
    await rm(join(checkout.gitDir, "index"), { force: true });
  } finally {
    void discard();
  }
}

export async function discardSpares(stateDir: string): Promise<void> {
  await Promise.all([...[...spares].map((spare) => claim(spare).discard()), deleteStranded(stateDir)]);
}

function claim(spare: Spare): Spare {
  spares.delete(spare);
  clearTimeout(spare.expiry);
  return spare;
}

/** Deletes the spares of earlier daemons, which a power cut can leave. */
async function deleteStranded(stateDir: string): Promise<void> {
  for (const folder of entriesOf(join(stateDir, "spares")))
    if (!basename(folder).startsWith(OURS)) await deleteLater(folder)();
}

/** The folder is deleted when the returned function is called, or else when this process ends, however it does. */
function deleteLater(folder: string): () => Promise<unknown> {
  checkRoomToSpawn(1);
  const shell = execa("/bin/sh", ["-c", `read -r _; ${DELETE_FOLDER}`, "sh", folder], {
    cwd: "/",
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
    reject: false,
  });
  shell.unref();
  return async () => {
    shell.ref();
    shell.stdin.end();
    await shell;
  };
}
