// With `escalate`, a task's last retry goes to a stronger model, which is told how the earlier attempts failed.

import { oneLine } from "../../text/text.ts";
import { profileOf } from "./job.ts";
import type { TaskInput } from "./model.ts";
import type { TaskFacts } from "./record.ts";

const MOST_RECALLED = 5;

/** Undefined unless the attempt that is due is the last that the task's retries allow. */
export function strongerModel({ job, facts }: TaskInput): string | undefined {
  return job.retries > 0 && facts.spent.attempts > job.retries ? profileOf(job, facts).escalate : undefined;
}

/** Adds the attempt that has just failed to the task's history. */
export function withFailedAttempt({ job, facts }: TaskInput): TaskFacts["history"] {
  if (!job.agents.some(({ escalate }) => escalate) || facts.attempt === 0) return undefined;
  const { attempt, ending, summary, feedback, history = [] } = facts;
  // The end of a check's output, or of a review, is where the reason is.
  const told = (feedback.toMend ?? feedback.stopped ?? "").slice(-1500).trim();
  const lines = [
    `Attempt ${attempt} failed (${ending?.reason}): ${ending?.detail}`,
    summary && `Its final message was: ${oneLine(summary, 1000)}`,
    told && `The next attempt was told: ${told}`,
  ];
  return [...history, lines.filter(Boolean).join("\n")].slice(-MOST_RECALLED);
}

/** For the stronger model's prompt. A resumed session has all this too, but the session may have been dropped. */
export function historyPrompt(task: TaskInput): string {
  const { history = [] } = task.facts;
  if (!strongerModel(task) || history.length === 0) return "";
  const opening =
    "This is the last attempt. Another model made the earlier ones, so do not take their approach on trust.";
  return [opening, ...history].join("\n\n");
}
