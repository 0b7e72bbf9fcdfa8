import { checkoutAt, requireBranch } from "../git/checkout.ts";
import { git, isAncestor } from "../git/git.ts";
import { mergeTrees } from "../git/merge-trees.ts";
import { pathFrom } from "../git/paths.ts";
import { planAt, storePlan } from "../git/ticks.ts";
import { commitTree, treeWithFile } from "../git/trees.ts";
import { withTicksOf } from "../plan/plan.ts";
import { someOf } from "../text/text.ts";

/**
 * Makes a commit on top of the target, and on no branch, that takes back these commits but not their ticks. Throws if a
 * later commit is in the way.
 */
export async function revertOf(root: string, target: string, commits: string[], planFile?: string) {
  const repo = await checkoutAt(root);
  const head = (await requireBranch(repo, target)).commit;
  for (const commit of commits)
    if (!(await isAncestor(repo, commit, head))) throw new Error(`${target} no longer has the commit ${commit}`);
  const oldest = await git(repo, ["merge-base", "--octopus", ...commits]);
  const listed = await git(repo, ["rev-list", "--topo-order", head, "--not", `${oldest}^@`, "--"]);
  const newestFirst = listed.split("\n").filter((commit) => commits.includes(commit));

  const plan = pathFrom(repo.root, planFile);
  let onto = head;
  for (const commit of newestFirst) {
    const merged = await mergeTrees(repo, { base: commit, onto, work: `${commit}^`, plan });
    if ("conflicts" in merged)
      throw new Error(
        `Later commits have changed the same lines of ${someOf(merged.conflicts)}. Undo those first, or run \`git revert ${commit}\``,
      );
    onto = await commitTree(repo, merged.tree, [head], "Revert");
  }
  const [reverted, ticked] = [await planAt(repo, onto, plan), await planAt(repo, head, plan)];
  const tree =
    reverted && ticked
      ? await treeWithFile(repo, onto, await storePlan(repo, reverted, await withTicksOf(reverted.text, ticked.text)))
      : `${onto}^{tree}`;
  return { commit: await commitTree(repo, tree, [head], "Revert"), reverted: newestFirst };
}
