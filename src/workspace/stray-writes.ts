// An agent can write into the user's checkout by an absolute path. Nothing there is checked or landed.

import { dirname } from "node:path";
import { checkoutAt, withLandingLock } from "../git/checkout.ts";
import { pathFrom, statOf } from "../git/paths.ts";
import { changedFiles, type InPlaceOptions } from "./in-place.ts";

/** In epoch milliseconds. */
type Period = [from: number, to: number];

/** The uncommitted files of the checkout at `root` that changed during these periods. The user's own edits look the same. */
export async function writtenInCheckout(root: string, periods: Period[], options: InPlaceOptions): Promise<string[]> {
  const repo = await checkoutAt(root);
  const plan = pathFrom(repo.root, options.planFile);
  const search = async () => {
    const written: string[] = [];
    for (const { path } of await changedFiles(repo, options.ownPaths))
      if (path !== plan && (await changedDuring(repo.root, path, periods))) written.push(path);
    return written;
  };
  // A landing that is under way makes files look modified, so what is found is looked for again between landings.
  return (await search()).length === 0 ? [] : withLandingLock(repo, search);
}

/** Of a file that was deleted, the nearest folder that is left shows only the latest time at which that can have been. */
async function changedDuring(root: string, path: string, periods: Period[]): Promise<boolean> {
  const at = (await statOf(root, path))?.ctimeMs;
  if (at !== undefined) return periods.some(([from, to]) => from <= at && at <= to);
  const sinceAny = periods.map(([from]): Period => [from, Infinity]);
  return path !== "." && changedDuring(root, dirname(path), sinceAny);
}
