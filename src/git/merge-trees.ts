// Merges commits with no checkout, and resolves the conflicts that need no judgement.

import { isUtf8 } from "node:buffer";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { requireId } from "./cat-file.ts";
import { type Checkout, git, gitBytes, gitFields, tryGit } from "./git.ts";
import { mergeRemoval, mergeTexts } from "./merge-texts.ts";
import { mergePlans } from "./ticks.ts";

const PROSE = /\.(md|markdown|txt|rst|adoc|org|log)$/i;
const LOG =
  /(^|\/)(change(s|log)|history|news|progress|log|notes|releases?|authors|contributors)(\.(md|markdown|txt|rst|adoc|org|log))?$/i;

/** The change from `base` to `work`, to be made on `onto`. */
export interface Merge {
  base: string;
  onto: string;
  work: string;
  /** The path of a plan, whose ticks are those of `onto`. */
  plan: string | null;
}

export async function mergeTrees(repo: Checkout, merge: Merge): Promise<{ tree: string } | { conflicts: string[] }> {
  const { base, onto, work, plan } = merge;
  if (base === onto) return { tree: await requireId(repo, `${work}^{tree}`) };
  // Before 2.40, git merges from a given base only with an index and a folder. It writes just the files that change.
  const dir = await mkdtemp(join(tmpdir(), "unwedge-"));
  const scratch = {
    ...repo,
    root: join(dir, "files"),
    env: { GIT_INDEX_FILE: join(dir, "index"), GIT_LFS_SKIP_SMUDGE: "1" },
  };
  try {
    await mkdir(scratch.root);
    await git(scratch, ["read-tree", onto]);
    const { ok, problem } = await tryGit(scratch, ["merge-recursive", base, "--", onto, work]);
    const unmerged = ok ? [] : await unmergedFiles(scratch);
    if (!ok && unmerged.length === 0) throw new Error(`git could not merge: ${problem}`);
    const conflicts: string[] = [];
    for (const file of unmerged) {
      const text = await resolveByRule(scratch, file, "ours", plan);
      if (text === null) conflicts.push(file.path);
      else {
        const id = await git(scratch, ["hash-object", "-w", "--stdin"], { input: text });
        await git(scratch, ["update-index", "--cacheinfo", `${file.ours?.mode},${id},${file.path}`]);
      }
    }
    return conflicts.length > 0 ? { conflicts } : { tree: await git(scratch, ["write-tree", "--missing-ok"]) };
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

type Side = "base" | "ours" | "theirs";
const STAGES: Record<string, Side> = { 1: "base", 2: "ours", 3: "theirs" };

export type Unmerged = { path: string } & Partial<Record<Side, { mode: string; id: string }>>;

export async function unmergedFiles(checkout: Checkout): Promise<Unmerged[]> {
  const files = new Map<string, Unmerged>();
  // An entry is "MODE ID STAGE<tab>PATH".
  for (const entry of await gitFields(checkout, ["ls-files", "--unmerged", "-z"])) {
    const [mode = "", id = "", stage = ""] = entry.split(/\s/, 3);
    const path = entry.slice(entry.indexOf("\t") + 1);
    files.set(path, { ...files.get(path), path, [STAGES[stage] ?? "base"]: { mode, id } });
  }
  return [...files.values()];
}

/**
 * A conflicted file's merged text, or null if that needs judgement. git sees a conflict where one side ticks an item and
 * the other edits a line next to it, and where both add lines to a changelog, or one takes its lines back. `target` is the side that the target is on.
 */
export async function resolveByRule(
  checkout: Checkout,
  file: Unmerged,
  target: "ours" | "theirs",
  plan: string | null,
): Promise<string | null> {
  const { path, base } = file;
  const [landed, own] = target === "ours" ? [file.ours, file.theirs] : [file.theirs, file.ours];
  const applies = LOG.test(path) || (base && (path === plan || PROSE.test(path)));
  if (!applies || !landed?.mode.startsWith("100") || !own?.mode.startsWith("100")) return null;
  const blobs = await Promise.all(
    [landed, base, own].map((blob) => blob && gitBytes(checkout, ["cat-file", "blob", blob.id])),
  );
  if (!blobs.every((bytes) => !bytes || isUtf8(bytes))) return null;
  const [onTarget = "", before = "", work = ""] = blobs.map((bytes) => bytes?.toString());
  return path === plan
    ? mergePlans(checkout, onTarget, before, work)
    : ((await mergeTexts(checkout, [onTarget, before, work], { keepBothAdditions: true })) ??
        mergeRemoval([onTarget, before, work]));
}
