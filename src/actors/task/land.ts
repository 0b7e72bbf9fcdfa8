import type { TaskInput } from "../../machines/task/model.ts";
import { land as landOnTarget } from "../../workspace/land.ts";
import type { Landing } from "../../workspace/model.ts";
import type { EffectDependencies } from "../dependencies.ts";
import { itemNow } from "./collect.ts";
import { withHookEnv } from "./sandbox.ts";
import { worktreeOf } from "./task-files.ts";

export async function land(project: EffectDependencies, task: TaskInput): Promise<Landing> {
  const { id, title, verify, planItem, gitHooks } = task.job;
  const { work, summary } = task.facts;
  const worktree = worktreeOf(project, task);
  // The plan may have been edited while the check ran. The work then goes through its gates again.
  const passed = work?.item === (await itemNow(task)) ? work.tip : null;
  const options = { id, title, summary, planItem, gitHooks, passed, hasCheck: Boolean(verify) };
  return withHookEnv(project, task, worktree, (env) => landOnTarget(worktree, { ...options, env }));
}
