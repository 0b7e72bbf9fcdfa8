import type { Change } from "../../machines/iteration/workspace.ts";
import { type Checkout, gitFields } from "./git.ts";
import { differsOnlyInTicks } from "./ticks.ts";
import { ABSENT, type Difference, differences } from "./trees.ts";

/** Describes the difference between two trees. `plan` is left out if only its ticks differ. */
export async function compare(checkout: Checkout, from: string, to: string, plan: string | null) {
  const changed: Difference[] = [];
  for (const entry of await differences(checkout, from, to))
    if (entry.path !== plan || !(await differsOnlyInTicks(checkout, entry))) changed.push(entry);
  const change: Change = {
    files: changed.map(({ path, before, after }) => ({
      path,
      status: before.mode === ABSENT ? "added" : after.mode === ABSENT ? "deleted" : "modified",
    })),
    insertions: 0,
    deletions: 0,
    secretIn: [],
    problem: null,
  };
  const paths = new Set(changed.map(({ path }) => path));
  const counts =
    paths.size > 0 ? await gitFields(checkout, ["diff-tree", "-r", "-z", "--no-renames", "--numstat", from, to]) : [];
  for (const line of counts) {
    // A binary file has dashes for its counts.
    const [, added, removed, path = ""] = /^(\d+)\t(\d+)\t(.*)$/s.exec(line) ?? [];
    if (!paths.has(path)) continue;
    change.insertions += Number(added);
    change.deletions += Number(removed);
  }
  return { change, changed };
}
