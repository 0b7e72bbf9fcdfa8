import type { TaskInput } from "../../machines/task/effects.ts";
import { land } from "../../workspace/land.ts";
import { catchUp } from "../../workspace/merge-target.ts";
import type { CaughtUp, Landing } from "../../workspace/model.ts";
import type { EffectDependencies } from "../index.ts";
import { withHookEnv } from "./sandbox.ts";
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
