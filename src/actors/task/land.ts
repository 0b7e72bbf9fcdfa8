import type { TaskInput } from "../../machines/task/model.ts";
import { land as landOnTarget } from "../../workspace/land.ts";
import type { Landing } from "../../workspace/model.ts";
import type { EffectDependencies } from "../dependencies.ts";
import { itemNow } from "./collect.ts";
import { worktreeOf } from "./task-files.ts";

export async function land(project: EffectDependencies, task: TaskInput): Promise<Landing> {
  const { id, title, verify, planItem } = task.job;
  const { work, report } = task.facts;
  const worktree = worktreeOf(project, task);
  // The plan may have been edited while the check ran. The work then goes through its gates again.
  const passed = work?.item === (await itemNow(task)) ? work.tip : null;
  const env = project.environments.of(id);
  return landOnTarget(worktree, {
    id,
    title,
    summary: report.account,
    planItem,
    passed,
    env,
    hasCheck: Boolean(verify),
  });
}
