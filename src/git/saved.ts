import { idOf } from "./cat-file.ts";
import { type Checkout, write } from "./git.ts";
import { commitTree, type StatusEntry, treeOfFiles } from "./trees.ts";

export function savedRef(name: string): string {
  return `refs/unwedge/saved/${name}`;
}

/**
 * Saves changed files as a commit on top of HEAD, under `refs/unwedge/saved/`. The files, the index and the branch stay as
 * they are. Returns the ref, or null if there was nothing to save.
 */
export async function saveFiles(checkout: Checkout, name: string, changed: StatusEntry[], evenIfNone = false) {
  if (!evenIfNone && changed.every(({ isFolder }) => isFolder)) return null;
  return saveTree(checkout, name, await treeOfFiles(checkout, changed));
}

/** Never overwrites other work: if the name is taken, it gets a number. */
export async function saveTree(checkout: Checkout, name: string, tree: string): Promise<string> {
  for (let count = 1; ; count++) {
    const ref = savedRef(count === 1 ? name : `${name}-${count}`);
    const held = await idOf(checkout, `${ref}^{tree}`);
    if (held === tree) return ref;
    if (held) continue;
    const head = await idOf(checkout, "HEAD");
    await write(checkout, [
      "update-ref",
      ref,
      await commitTree(checkout, tree, head ? [head] : [], `Uncommitted work of ${name}`),
    ]);
    return ref;
  }
}
