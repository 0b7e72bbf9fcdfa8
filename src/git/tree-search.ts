// Finds a few files in a tree of many. Each search reads only what has changed since the last of its kind.

import { requireId } from "./cat-file.ts";
import { type Checkout, gitFields } from "./git.ts";
import { ABSENT, differences, type TreeEntry } from "./trees.ts";

const MOST_SEARCHES = 16;

/** By path. */
export type Files = ReadonlyMap<string, TreeEntry>;

const searches = new Map<string, { tree: string; files: Files }>();

/** Searches of the same `kind` must want the same files. */
export async function findFiles(
  checkout: Checkout,
  commit: string,
  kind: string,
  isWanted: (file: TreeEntry) => boolean,
): Promise<Files> {
  const key = `${checkout.commonDir}\n${kind}`;
  const [tree, last] = [await requireId(checkout, `${commit}^{tree}`), searches.get(key)];
  // The earlier tree may have been pruned.
  const changed = last && (await differences(checkout, last.tree, tree).catch(() => undefined));
  const files = new Map(changed && last.files);
  for (const file of changed?.map(({ after }) => after) ?? (await listFiles(checkout, tree))) {
    if (file.mode !== ABSENT && isWanted(file)) files.set(file.path, file);
    else files.delete(file.path);
  }
  if (searches.size >= MOST_SEARCHES && !last) searches.clear();
  searches.set(key, { tree, files });
  return files;
}

async function listFiles(checkout: Checkout, tree: string): Promise<TreeEntry[]> {
  // An entry is "MODE TYPE ID<tab>PATH".
  return (await gitFields(checkout, ["ls-tree", "-r", "-z", "--full-tree", tree])).map((entry) => {
    const [mode = "", , id = ""] = entry.split(/\s/, 3);
    return { mode, id, path: entry.slice(entry.indexOf("\t") + 1) };
  });
}
