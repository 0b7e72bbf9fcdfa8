// Which commit of the target a task's work is measured from: the newest whose changes its files have. History alone does not
// say. After `git reset --soft main`, the branch descends from commits whose changes it lacks, and would undo them as it landed.

import { ask, type Checkout, git, gitFields } from "../git/git.ts";
import { differences } from "../git/trees.ts";
import { wasResetTo } from "./own-git.ts";

/** How many of the target's commits are tried, newest first. */
const MOST_TRIED = 50;

/** The newest commit from `base` up to `shared` whose changes `tip` has. `shared` is an ancestor of `tip`. */
export async function newestContained(repo: Checkout, base: string, shared: string, tip: string, plan: string | null) {
  const path = ["rev-list", "--ancestry-path", "--topo-order", "--reverse", "--parents", `${shared}..${tip}`, "--"];
  const [first, ...parents] = (await git(repo, path)).split("\n")[0]?.split(" ") ?? [];
  if (!first) return shared;
  // What the agent undid in a later commit, it meant to undo. But after a reset, its files may never have had it.
  const work = wasResetTo(repo.root, shared) ? tip : first;
  const listing = await ask(repo, [
    "rev-list",
    "--first-parent",
    `--max-count=${MOST_TRIED}`,
    shared,
    `^${base}`,
    "--",
  ]);
  const candidates = listing?.split("\n").filter(Boolean) ?? [];
  const touched = new Set((await differences(repo, base, work)).map(({ path }) => path));
  // `git merge -s ours` makes a merge that has nothing of the target's.
  const own = parents.length > 1 ? parents.find((parent) => parent !== shared) : undefined;
  const isMerge = own !== undefined && (await differences(repo, own, first)).length > 0;
  let best = { commit: base, distance: await linesBetween(repo, base, work) };
  for (const commit of candidates.reverse()) {
    // The plan's ticks are put back before each commit.
    const changed = (await differences(repo, base, commit)).filter(({ path }) => path !== plan);
    if (changed.some(({ path }) => !touched.has(path))) continue;
    // Where both sides changed a file, the work is nearer to a commit that it has taken in than to the one before.
    const distance = await linesBetween(repo, commit, work);
    if ((isMerge && commit === shared) || changed.length === 0 || distance < best.distance) best = { commit, distance };
  }
  return best.commit;
}

/** A binary file counts as one line. */
async function linesBetween(repo: Checkout, from: string, to: string): Promise<number> {
  const rows = await gitFields(repo, ["diff-tree", "-r", "-z", "--no-renames", "--numstat", from, to]);
  return rows.reduce((sum, row) => {
    const [added, removed] = row.split("\t");
    return sum + (Number(added) + Number(removed) || 1);
  }, 0);
}
