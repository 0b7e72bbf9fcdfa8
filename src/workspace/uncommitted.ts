// In the user's own checkout, work that is in no commit is one `git clean` or `git reset` from being lost.

import { idOf } from "../git/cat-file.ts";
import { gitFields, LITERAL_PATHS } from "../git/git.ts";
import { pathFrom } from "../git/paths.ts";
import { saveTree } from "../git/saved.ts";
import { ABSENT, differences, GITLINK, treeOfFiles } from "../git/trees.ts";
import { changedFiles, checkoutOfSnapshot, type InPlaceOptions } from "./in-place.ts";

/** Keeps a command line within the system's limit. */
const MOST_PATHS = 200;

export type ChangesSince = Awaited<ReturnType<typeof changesSince>>;

/** What has changed since the snapshot `before`, other than the plan. */
export async function changesSince(cwd: string, before: string, { ownPaths, planFile }: InPlaceOptions) {
  const checkout = await checkoutOfSnapshot(cwd, before);
  const entries = await changedFiles(checkout, ownPaths);
  const plan = pathFrom(checkout.root, planFile);
  const all = await differences(checkout, before, await treeOfFiles(checkout, entries));
  const changed = all.filter(({ path }) => path !== plan);
  const uncommitted = new Set(entries.map(({ path }) => path));
  return { checkout, before, changed, isCommitted: !changed.some(({ path }) => uncommitted.has(path)) };
}

/** If files of the snapshot are gone that no commit ever had, saves that snapshot to a ref. */
export async function saveDeletedUntracked({ checkout, before, changed }: ChangesSince, name: string) {
  const gone = changed.filter(({ before, after }) => after.mode === ABSENT && before.mode !== GITLINK);
  const paths = gone.slice(0, MOST_PATHS).map(({ path }) => path);
  if (paths.length === 0) return null;
  const log = ["log", "-z", "--no-show-signature", "--no-renames", "--format=", "--name-only", "HEAD", "--", ...paths];
  const inHistory = (await idOf(checkout, "HEAD")) ? await gitFields(checkout, log, LITERAL_PATHS) : [];
  const files = paths.filter((path) => !inHistory.includes(path));
  return files.length > 0 ? { files, ref: await saveTree(checkout, name, before) } : null;
}
