// git sees a file of git-crypt's as binary, so it merges none of its lines and leaves no markers.

import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readObject } from "./cat-file.ts";
import { type Checkout, gitBytes, tryGit } from "./git.ts";
import type { Unmerged } from "./merge-trees.ts";
import { gitCryptKeys } from "./own-repository.ts";

const ENCRYPTED = Buffer.from("\0GITCRYPT\0");

/** Merges a conflicted file's plain texts in the checkout. Resolves to whether that went without a conflict. */
export async function mergeIfEncrypted(checkout: Checkout, { path, base, ours, theirs }: Unmerged): Promise<boolean> {
  if (!ours || !theirs || !gitCryptKeys(checkout)) return false;
  if ((await readObject(checkout, ours.id)).content.indexOf(ENCRYPTED) !== 0) return false;
  const dir = await mkdtemp(join(tmpdir(), "unwedge-"));
  const decrypted = async (name: string, blob?: { id: string }) => {
    const text = blob ? await gitBytes(checkout, ["cat-file", "--filters", `--path=${path}`, blob.id]) : "";
    await writeFile(join(dir, name), text);
    return join(dir, name);
  };
  try {
    const files = [join(checkout.root, path), await decrypted("base", base), await decrypted("theirs", theirs)];
    return (await tryGit(checkout, ["merge-file", "-L", "ours", "-L", "base", "-L", "theirs", ...files])).ok;
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
