import { messageOf } from "../../contract/refusal.ts";
import type { TaskInput } from "../../machines/task/effects.ts";
import type { ReviewResult } from "../../machines/task/review.ts";
import { reviewPrompt } from "../../machines/task/review.ts";
import { RunFiles } from "../../os/run-files.ts";
import { outputTail } from "../../process/output.ts";
import { Secrets } from "../../secrets/secrets.ts";
import { closeCopy, diffBetween, openCopy } from "../../workspace/diff.ts";
import type { EffectDependencies } from "../index.ts";
import { interruptionOf } from "./post-mortem.ts";
import { workspaceOf } from "./task-files.ts";

const FINDINGS_BYTES = 8192;

export async function openReview(
  project: EffectDependencies,
  task: TaskInput,
): Promise<{ cwd: string; prompt: string }> {
  const { work } = task.facts;
  const workspace = workspaceOf(task);
  if (!work) throw new Error(`--review needs a git repository to see the change, and ${workspace.cwd} is in none`);
  const diff = new Secrets(project.environments.of(task.job.id)).mask(await diffBetween(workspace, work));
  const cwd = await openCopy(workspace, work, project.stateDir);
  return { cwd, prompt: reviewPrompt(task, diff) };
}

/** Never fails, since the task has to go on to its end. */
export async function closeReview(project: EffectDependencies, task: TaskInput): Promise<ReviewResult> {
  const { store, stateDir, health } = project;
  const { runId } = task.facts;
  await closeCopy(workspaceOf(task), stateDir).catch((error) => health.warn(messageOf(error), { taskId: task.job.id }));
  const run = runId ? store.runs.get(runId) : undefined;
  if (run?.role !== "review") return { problem: "it did not run" };
  if (run.end?.outcome !== "succeeded")
    return { problem: run.end?.detail ?? "it did not run", interruption: interruptionOf(project, task, run) };
  if (run.dialect.like) return { message: run.progress.text };
  return { message: await outputTail(new RunFiles(stateDir, run.id), "stdout", FINDINGS_BYTES).catch(() => "") };
}
