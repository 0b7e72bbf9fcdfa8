import { messageOf } from "../../contract/refusal.ts";
import type { AfterCheck, TaskInput } from "../../machines/task/effects.ts";
import { closeBaseline, openBaseline } from "../../workspace/baseline.ts";
import { discardCheckLeftovers } from "../../workspace/leftovers.ts";
import type { EffectDependencies } from "../index.ts";
import { workspaceOf } from "./task-files.ts";

export async function afterCheck({ store }: EffectDependencies, task: TaskInput): Promise<AfterCheck> {
  const { worktree } = workspaceOf(task);
  const { check } = task.facts;
  if (worktree) await discardCheckLeftovers(worktree);
  const run = check ? store.runs.get(check.runId) : undefined;
  return {
    overlapped: run !== undefined && store.runs.alongside(run).some(({ role }) => role === "verify"),
  };
}

export function openScratchCheckout({ stateDir }: EffectDependencies, task: TaskInput): Promise<string> {
  return openBaseline(workspaceOf(task), task.facts.before?.tree ?? null, stateDir);
}

/** Never fails, since the task has to go on to its end. */
export async function closeScratchCheckout({ stateDir, health }: EffectDependencies, task: TaskInput): Promise<void> {
  await closeBaseline(workspaceOf(task), task.facts.before?.tree ?? null, stateDir).catch((error) =>
    health.warn(messageOf(error), { taskId: task.job.id }),
  );
}
