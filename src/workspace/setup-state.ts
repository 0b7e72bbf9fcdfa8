// Remembers which setup a workspace has had and what that left, so that it runs again only when it has to.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { checkoutAt } from "../git/checkout.ts";
import { digestOf, digestsOf, onDisk } from "../git/paths.ts";
import { repositoryAt, submoduleNames } from "../git/submodules.ts";
import { status } from "../git/trees.ts";
import { type Entry, entryOf, kindOf, updateEntry } from "./pool.ts";
import type { Setup } from "./setup.ts";
import { filesOf, modifiedPaths, untrackedPaths } from "./survey.ts";

/** Resolves to the command that has to run in the workspace, or to null if it is up to date. Call `endSetup` once it has run. */
export async function beginSetup(root: string, setup: Pick<Setup, "command" | "digest" | "rebuild"> | null) {
  const entry = entryOf(root);
  if (entry?.pendingSetup && !setup) await endSetup(root, false);
  if (!entry || !setup) return null;
  const command = entry.setup !== setup.digest ? setup.command : kindOf(root) === "check" && setup.rebuild;
  if (!command) return null;
  // What a setup wrote before a crash cut it short is still the setup's.
  const before = entry.pendingSetup?.before ?? Object.values(await changesIn(root, entry)).flat();
  updateEntry(root, { setup: null, pendingSetup: { digest: setup.digest, before } });
  return command;
}

/** It does nothing if no setup was begun. */
export async function endSetup(root: string, passed: boolean): Promise<void> {
  const entry = entryOf(root);
  if (!entry?.pendingSetup) return;
  const before = new Set(entry.pendingSetup.before);
  const { untracked, modified } = await changesIn(root, entry);
  const earlier = entry.setupOutput.filter((path) => existsSync(onDisk(root, path)));
  const edited = [...entry.setupEdits.map(([path]) => path), ...modified.filter((path) => !before.has(path))];
  updateEntry(root, {
    setup: passed ? entry.pendingSetup.digest : null,
    pendingSetup: null,
    setUpAt: Date.now(),
    setupOutput: [...new Set([...earlier, ...untracked.filter((path) => !before.has(path))])],
    setupEdits: await digestsOf(root, new Set(edited)),
  });
}

/** The tracked files that are as the setup left them. */
export async function intactSetupEdits(root: string): Promise<string[]> {
  const intact: string[] = [];
  for (const [path, digest] of entryOf(root)?.setupEdits ?? [])
    if ((await digestOf(root, path)) === digest) intact.push(path);
  return intact;
}

/** Whether all that its setup made or changed is still there. */
export async function hasSetupOutput(root: string): Promise<boolean> {
  const { setupOutput = [], setupEdits = [] } = entryOf(root) ?? {};
  const hasEdits = (await intactSetupEdits(root)).length === setupEdits.length;
  return hasEdits && setupOutput.every((path) => existsSync(onDisk(root, path)));
}

/** A change within a submodule counts as untracked, since the next fill deletes it with the submodule's folder. */
async function changesIn(root: string, entry: Entry) {
  const repo = await checkoutAt(entry.repo);
  const [untracked, modified] = await Promise.all([untrackedPaths(repo, root), modifiedPaths(repo, root)]);
  const submodules = await submoduleNames(filesOf(repo, root));
  for (const folder of submodules.keys()) {
    const submodule = await repositoryAt(join(root, folder));
    const entries = submodule ? await status(submodule, ["-unormal", "--ignored=matching"]) : [];
    untracked.push(...entries.map(({ path }) => `${folder}/${path}`));
  }
  return { untracked, modified: modified.filter((path) => !submodules.has(path)) };
}
