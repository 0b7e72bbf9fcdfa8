import type { Submission, Tick } from "../../landing/model.ts";
import { check } from "../../machines/gates/check.ts";
import { verdictOf } from "../../machines/gates/index.ts";
import type { Job } from "../../machines/task/job.ts";
import type { TaskInput } from "../../machines/task/model.ts";
import type { EffectDependencies } from "../dependencies.ts";
import { worktreeOf } from "./task-files.ts";

/** A task that has passed its gates, for the merge queue's git steps. */
export function submissionOf(project: EffectDependencies, task: TaskInput): Submission {
  const { job, facts } = task;
  const verdict = verdictOf(facts, check);
  return {
    id: job.id,
    title: job.title,
    summary: facts.report.account,
    worktree: worktreeOf(project, task),
    tip: facts.work?.tip ?? "",
    checked: verdict?.passed ? verdict.on : null,
    ticks: ticksOf(job),
    push: job.push,
    env: project.environments.of(job.id),
  };
}

export function ticksOf({ planItem, undoes }: Job): Tick[] {
  if (undoes) return undoes.items.map((item) => ({ item, checked: false }));
  return planItem ? [{ item: planItem, checked: true }] : [];
}
