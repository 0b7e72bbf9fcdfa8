// What each finished run means for its task.

import type { TaskReason } from "../../contract/task.ts";
import { addUsage } from "../../contract/usage.ts";
import type { RunFacts } from "../worker/facts.ts";
import { usageOf } from "../worker/meter.ts";
import type { TaskInput } from "./effects.ts";
import type { TaskEnding, TaskFacts } from "./facts.ts";
import type { Job } from "./job.ts";
import { gatesOf } from "./job.ts";

export const SUCCEEDED: TaskEnding = { status: "succeeded", reason: null, detail: null };

/** A shell's exit codes for a program that is not executable, and for one that is not found. */
export const CANNOT_RUN: (number | null)[] = [126, 127];

export function failedAs(reason: TaskReason | null, detail: string | null): TaskEnding {
  return { status: reason === "cancelled" ? "cancelled" : "failed", reason, detail };
}

export function afterRun({ job, facts: before }: TaskInput, run: RunFacts): TaskFacts {
  const { outcome, reason = null, detail = null, exitCode = null } = run.end ?? {};
  const facts = reason === "lease-lost" ? { ...before, stop: { reason, detail: detail ?? "" } } : before;
  const passed = outcome === "succeeded";
  const failure = `\`${run.title}\` failed: ${detail}`;
  switch (run.role) {
    case "task":
      return afterAttempt(job, facts, run);
    case "setup":
      return { ...facts, setUp: passed, ending: passed ? null : failedAs("setup", failure) };
    case "verify":
      return { ...facts, check: { runId: run.id, exitCode }, ending: passed ? SUCCEEDED : failedAs("verify", failure) };
    case "review":
      return { ...facts, spent: { ...facts.spent, usage: addUsage(facts.spent.usage, usageOf(run)) } };
    case "baseline":
      return passed ? facts : afterRedBaseline(facts, exitCode);
    default:
      return passed || reason === "cancelled" ? facts : { ...facts, failedHook: `The ${run.role} hook ${failure}` };
  }
}

function afterAttempt(job: Job, facts: TaskFacts, run: RunFacts): TaskFacts {
  const { outcome, reason = null, detail = null, ms = 0 } = run.end ?? {};
  const { result, text } = run.progress;
  const goodResult = result !== null && result.fault === null;
  // A CLI can fail as it shuts down, after its work is done. If there is a check, that decides.
  const leftToCheck = goodResult && reason === "exit" && Boolean(job.verify);
  return {
    ...facts,
    spent: { ms: facts.spent.ms + ms, usage: addUsage(facts.spent.usage, usageOf(run)) },
    summary: (goodResult && text.trim()) || facts.summary,
    awaitsVerdict: outcome === "succeeded" && Boolean(job.verify),
    ending: outcome === "succeeded" || leftToCheck ? SUCCEEDED : failedAs(reason, detail),
    warnings: leftToCheck
      ? [
          ...facts.warnings,
          `Attempt ${run.attempt} gave a good result and then failed (${detail}), so the check decided`,
        ]
      : facts.warnings,
  };
}

/** The scratch checkout lacks ignored files and may fail for that alone, so only the same exit code counts. */
function afterRedBaseline(facts: TaskFacts, exitCode: number | null): TaskFacts {
  const { ending, check } = facts;
  if (!ending || facts.stop || exitCode !== check?.exitCode) return facts;
  if (!CANNOT_RUN.includes(exitCode)) {
    const detail = `${ending.detail}. The check is red without the task's change too`;
    return { ...facts, ending: { ...ending, detail, baseline: "red" } };
  }
  const why = exitCode === 127 ? "a program is not found" : "a program is not executable";
  const detail = `${ending.detail}. The check cannot run, with or without the task's change: ${why}`;
  return { ...facts, ending: { ...ending, detail, baseline: "cannot-run", final: true } };
}

/** Whether the task failed for a cause that a person can remove with no further work by the agent. */
export function leavesFinishedWork({ reason, baseline }: TaskEnding): boolean {
  return baseline !== undefined || ["dirty", "land", "conflict", "protected", "secret"].includes(reason ?? "");
}

/** Whether a person's work on the task, once handed back, has anything to go through. If not, the agent goes on. */
export function hasGates(job: Job): boolean {
  return gatesOf(job).length > 0 || Boolean(job.planItem) || job.workspace === "worktree";
}
