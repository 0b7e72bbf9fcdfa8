// What a person should know of a change: the ways in which it may have made its own work easier.

import type { Notice } from "../../contract/notice.ts";
import { changedCheckFiles } from "../../git/check-files.ts";
import { pathFrom } from "../../git/paths.ts";
import { isTest, testsWeakenedBy } from "../../git/tests.ts";
import { planAt } from "../../git/ticks.ts";
import type { Job } from "../../machines/task/job.ts";
import { workRemoved } from "../../plan/removed.ts";
import { repositoryOf } from "../../workspace/diff.ts";
import type { Change, Workspace } from "../../workspace/model.ts";

export async function noticesOf({ verify, planItem }: Job, workspace: Workspace, change: Change): Promise<Notice[]> {
  const ofCheck = verify ? await changedCheckFiles(verify, workspace.cwd, change) : [];
  const oldTests = change.files.filter(({ path, status }) => status !== "added" && isTest(path));
  const weakened = oldTests.length > 0 ? await testsWeakenedBy(await repositoryOf(workspace), change) : [];
  const named = new Set([...ofCheck, ...weakened.map(({ path }) => path)]);
  const cut = oldTests.filter(
    ({ path, status, deletions }) => status === "modified" && deletions > 0 && !named.has(path),
  );
  const titles = await itemsRemovedBy(change, workspace, planItem).catch(() => []);
  const notices: (Notice | false)[] = [
    weakened.length > 0 && { kind: "tests-weakened", tests: weakened },
    cut.length > 0 && { kind: "tests-changed", files: cut.map(({ path }) => path) },
    ofCheck.length > 0 && { kind: "check-changed", files: ofCheck },
    titles.length > 0 && { kind: "items-removed", titles },
    change.leftOut.length > 0 && { kind: "left-out", folders: change.leftOut },
  ];
  return notices.filter((notice) => notice !== false);
}

/** In place, the user's own edits of the plan would look the same. */
async function itemsRemovedBy(
  { from, to, files }: Change,
  workspace: Workspace,
  item: Job["planItem"],
): Promise<string[]> {
  const path = workspace.worktree && pathFrom(workspace.worktree.repo, item?.file);
  if (!item || !path || !files.some((file) => file.path === path)) return [];
  const repo = await repositoryOf(workspace);
  const [before, after] = await Promise.all([from, to].map((commit) => planAt(repo, commit, path)));
  return before ? workRemoved(before.text, after?.text ?? "", item) : [];
}
