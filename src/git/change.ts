import type { Change } from "../workspace/model.ts";
import { type Checkout, gitFields } from "./git.ts";
import { differsOnlyInTicks } from "./ticks.ts";
import { ABSENT, type Difference, differences } from "./trees.ts";

/** The files that differ between two trees. `plan` is left out if only its ticks differ. */
async function changesBetween(checkout: Checkout, from: string, to: string, plan: string | null) {
  const changed: Difference[] = [];
  for (const entry of await differences(checkout, from, to))
    if (entry.path !== plan || !(await differsOnlyInTicks(checkout, entry))) changed.push(entry);
  return changed;
}

/** As `changesBetween`, with a description of the whole change. */
export async function compare(checkout: Checkout, from: string, to: string, plan: string | null) {
  const numstat = ["diff-tree", "-r", "-z", "--no-renames", "--numstat", from, to];
  const [changed, lines] = await Promise.all([changesBetween(checkout, from, to, plan), gitFields(checkout, numstat)]);
  const counts = new Map<string, { insertions: number; deletions: number }>();
  for (const line of lines) {
    // A binary file has dashes for its counts.
    const [, added, removed, path] = /^(\d+)\t(\d+)\t(.*)$/s.exec(line) ?? [];
    if (path) counts.set(path, { insertions: Number(added), deletions: Number(removed) });
  }
  const total = (kind: "insertions" | "deletions") =>
    changed.reduce((sum, { path }) => sum + (counts.get(path)?.[kind] ?? 0), 0);
  const change: Change = {
    files: changed.map(({ path, before, after }) => ({
      path,
      status: before.mode === ABSENT ? "added" : after.mode === ABSENT ? "deleted" : "modified",
      deletions: counts.get(path)?.deletions ?? 0,
    })),
    from,
    to,
    insertions: total("insertions"),
    deletions: total("deletions"),
    secretIn: [],
    leftOut: [],
    problem: null,
  };
  return { change, changed };
}
