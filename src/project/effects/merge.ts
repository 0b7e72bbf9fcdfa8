import { land } from "../../actors/workspace/land.ts";
import { catchUp } from "../../actors/workspace/merge-target.ts";
import type { TaskInput } from "../../machines/iteration/effects.ts";
import type { CaughtUp, Landing } from "../../machines/iteration/workspace.ts";
import { withHookEnv } from "../sandbox.ts";
import type { EffectDependencies } from "./index.ts";
import { worktreeOf } from "./task-files.ts";

export async function catchUpWithTarget(_: EffectDependencies, task: TaskInput): Promise<CaughtUp> {
  return catchUp(worktreeOf(task), task.job.planItem?.file);
}

export async function merge(project: EffectDependencies, task: TaskInput): Promise<Landing> {
  const { id, title, verify, planItem, gitHooks } = task.job;
  const worktree = worktreeOf(task);
  const options = { id, title, summary: task.facts.summary, planItem, gitHooks, hasCheck: Boolean(verify) };
  return withHookEnv(project, task, worktree, (env) => land(worktree, { ...options, env }));
}
