import { land } from "../../actors/workspace/land.ts";
import type { TaskInput } from "../../machines/iteration/effects.ts";
import type { Landing } from "../../machines/iteration/workspace.ts";
import { withHookEnv } from "../sandbox.ts";
import type { EffectDependencies } from "./index.ts";
import { workspaceOf } from "./task-files.ts";

export async function merge(project: EffectDependencies, task: TaskInput): Promise<Landing> {
  const { id, title, verify, planItem, gitHooks } = task.job;
  const { summary } = task.facts;
  const { worktree } = workspaceOf(task);
  if (!worktree) throw new Error("the task has no worktree");

  const options = { id, title, summary, planItem, gitHooks, hasCheck: Boolean(verify) };
  return withHookEnv(project, task, worktree, (env) => land(worktree, { ...options, env }));
}
