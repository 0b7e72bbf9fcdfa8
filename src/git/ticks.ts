// A plan's ticks, where the plan is a file in git.

import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { LIMITS } from "../contract/limits.ts";
import { decodeText, readUserFile } from "../os/files.ts";
import type { PlanItem } from "../plan/item.ts";
import { tick, tickInText, withTicksOf } from "../plan/plan.ts";
import { oneLine } from "../text/text.ts";
import { readObject } from "./cat-file.ts";
import { branchOf, checkoutAround, findBranch, unfinishedCommand, withLandingLock } from "./checkout.ts";
import { identity } from "./config.ts";
import { type Checkout, git, LITERAL_PATHS, tryGit, write } from "./git.ts";
import { mergeTexts } from "./merge-texts.ts";
import { awaitIndex } from "./move-branch.ts";
import { pathFrom, realPath, textOf } from "./paths.ts";
import { type Difference, entryAt, status, type TreeEntry } from "./trees.ts";

/** A plan as a commit has it, or null if it has no such file. */
export async function planAt(checkout: Checkout, commit: string, path: string | null) {
  const entry = path ? await entryAt(checkout, commit, path) : null;
  if (!entry?.mode.startsWith("100")) return null;
  return { ...entry, text: decodeText((await readObject(checkout, entry.id)).content, entry.path, true) };
}

export async function storePlan(checkout: Checkout, { path, mode }: TreeEntry, text: string): Promise<TreeEntry> {
  return { path, mode, id: await git(checkout, ["hash-object", "-w", "--stdin"], { input: text }) };
}

export async function differsOnlyInTicks(checkout: Checkout, { before, after }: Difference): Promise<boolean> {
  if (before.mode !== after.mode) return false;
  const read = async ({ id }: TreeEntry) => (await readObject(checkout, id)).content.toString();
  const [old, now] = [await read(before), await read(after)];
  return (await withTicksOf(now, old)) === old;
}

/** Adds to `ours` the edits from `base` to `theirs`, but not their ticks. Null if the edits conflict. */
export async function mergePlans(
  checkout: Checkout,
  ours: string,
  base: string,
  theirs: string,
): Promise<string | null> {
  if ((await withTicksOf(theirs, base)) === base) return ours;
  const [before, after] = [await withTicksOf(base, ours), await withTicksOf(theirs, ours)];
  return before === after ? ours : mergeTexts(checkout, [ours, before, after]);
}

/** The plan as a loop should read it: the file on disk, unless the target tracks it and the checkout is on another branch. */
export async function planText(file: string, target: string | null): Promise<string> {
  const repo = target ? await checkoutAround(dirname(realPath(file))) : null;
  const branch = repo && target ? await findBranch(repo, target) : null;
  if (!repo || !branch) return readUserFile(file, LIMITS.planBytes, true);
  // While a landing updates the checkout, the file may be missing or half written.
  return withLandingLock(repo, async () => {
    const tracked =
      branch.checkedOutAt === repo.root ? null : await planAt(repo, branch.ref, pathFrom(repo.root, file));
    return tracked?.text ?? readUserFile(file, LIMITS.planBytes, true);
  });
}

/** Ticks or unticks an item in the file on disk. With `commit`, a tick that is the checkout's only change is committed. */
export async function tickInCheckout(item: PlanItem, checked: boolean, { commit }: { commit: boolean }): Promise<void> {
  const repo = commit && existsSync(item.file) ? await checkoutAround(dirname(realPath(item.file))) : null;
  if (!repo) return void (await tick(item, checked));
  await withLandingLock(repo, async () => {
    await tick(item, checked);
    const path = pathFrom(repo.root, item.file);
    const changed = await status(repo, ["-uno"]);
    if (!path || changed.length !== 1 || changed[0]?.path !== path || !changed[0].code.includes("M")) return;
    if (unfinishedCommand(repo) || !(await branchOf(repo))) return;
    const committed = await tryGit(repo, ["cat-file", "--filters", `HEAD:${path}`]);
    if ((await tickInText(committed.stdout.toString(), item, checked)) !== (await textOf(repo.root, path))) return;
    await awaitIndex(repo);
    await write(
      repo,
      ["commit", "--quiet", "--only", "-m", `${checked ? "Tick" : "Untick"}: ${oneLine(item.text, 72)}`, "--", path],
      {
        env: { ...(await identity(repo)), ...LITERAL_PATHS.env },
      },
    );
  });
}
