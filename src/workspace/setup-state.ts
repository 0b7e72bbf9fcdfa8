// Remembers which setup a workspace has had, so that it runs again only when what it depends on has changed.

import { existsSync } from "node:fs";
import { checkoutAt } from "../git/checkout.ts";
import { onDisk } from "../git/paths.ts";
import { entryOf, updateEntry } from "./pool.ts";
import { untrackedPaths } from "./survey.ts";

/** Resolves to the command that has to run in the workspace, or to null if it is up to date. Call `endSetup` once it has run. */
export async function beginSetup(root: string, setup: { command: string; digest: string } | null) {
  const entry = entryOf(root);
  if (entry?.pendingSetup && !setup) await endSetup(root, false);
  if (!entry || !setup || entry.setup === setup.digest) return null;
  // What a setup wrote before a crash cut it short is still the setup's.
  const before = entry.pendingSetup?.before ?? (await untrackedPaths(await checkoutAt(entry.repo), root));
  updateEntry(root, { setup: null, pendingSetup: { digest: setup.digest, before } });
  return setup.command;
}

/** It does nothing if no setup was begun. */
export async function endSetup(root: string, passed: boolean): Promise<void> {
  const entry = entryOf(root);
  if (!entry?.pendingSetup) return;
  const before = new Set(entry.pendingSetup.before);
  const made = (await untrackedPaths(await checkoutAt(entry.repo), root)).filter((path) => !before.has(path));
  const earlier = entry.setupOutput.filter((path) => existsSync(onDisk(root, path)));
  updateEntry(root, {
    setup: passed ? entry.pendingSetup.digest : null,
    pendingSetup: null,
    setupOutput: [...new Set([...earlier, ...made])],
  });
}
