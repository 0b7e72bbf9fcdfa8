import { connect, type Invocation } from "../invocation.ts";
import { print, printJson, say, table } from "../terminal.ts";

export default async function clean({ options }: Invocation): Promise<undefined> {
  const { worktrees } = await connect().clean();
  if (options.json) return void printJson({ worktrees });
  if (worktrees.length === 0) return void say("There are no worktrees to remove.");
  const rows = worktrees.map(({ branch, removed, branchKept, hadWork, savedRef, problem }) => [
    branch,
    removed ? "removed" : "kept",
    problem ??
      [
        branchKept
          ? "the branch has not landed, and stays"
          : `the branch ${hadWork ? "had landed" : "held no work"}, and is deleted`,
        savedRef && `uncommitted work is saved as ${savedRef}`,
      ]
        .filter(Boolean)
        .join("; "),
  ]);
  print(...table(["BRANCH", "WORKTREE", "NOTE"], rows));
}
