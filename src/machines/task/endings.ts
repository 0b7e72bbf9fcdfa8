// What each finished run means for its task.

import { addUsage } from "../../contract/usage.ts";
import { finalMessageOf } from "../worker/activity.ts";
import type { RunFacts } from "../worker/facts.ts";
import { usageOf } from "../worker/meter.ts";
import { usesModel } from "./assignments.ts";
import type { Job } from "./job.ts";
import type { TaskInput } from "./model.ts";
import { failedAs, HANDED_IN, NO_FEEDBACK, type TaskFacts } from "./record.ts";
import { stoppedShort, withReply } from "./report.ts";

export function afterRun({ job, facts: before }: TaskInput, run: RunFacts): TaskFacts {
  const { outcome, reason = null, detail = null } = run.end ?? {};
  const charged = usesModel(run.role) ? afterSpending(before, run) : before;
  const facts = reason === "lease-lost" ? { ...charged, stop: { reason, detail: detail ?? "" } } : charged;
  const passed = outcome === "succeeded";
  const failure = `\`${run.title}\` failed: ${detail}`;
  switch (facts.run?.step) {
    case "attempt":
      return afterAttempt(job, facts, run);
    case "setup":
      return { ...facts, setUp: passed, ending: passed || mayMendSetup(facts) ? null : failedAs("setup", failure) };
    case "relock":
      // Otherwise the conflict stands, and goes to the agent.
      return passed ? { ...facts, ending: null } : facts;
    case "hook":
      if (passed || reason === "cancelled") return facts;
      return { ...facts, failedHook: { kind: "hook-failed", hook: run.role, runId: run.id, detail: failure } };
    default:
      // What a trial's result means is for its gate to say.
      return facts;
  }
}

/** In a worktree where an agent has worked, its own change may be what breaks the setup. So it runs without one. */
function mayMendSetup({ workspace, attemptRunId }: TaskFacts): boolean {
  return Boolean(workspace?.worktree) && attemptRunId !== null;
}

function afterSpending(facts: TaskFacts, run: RunFacts): TaskFacts {
  const { spent, loop } = facts;
  const ms = spent.ms + (run.role === "task" ? (run.end?.ms ?? 0) : 0);
  return {
    ...facts,
    spent: { ...spent, ms, usage: addUsage(spent.usage, usageOf(run)) },
    loop: loop && { ...loop, usage: addUsage(loop.usage, usageOf(run)) },
  };
}

function afterAttempt(job: Job, facts: TaskFacts, run: RunFacts): TaskFacts {
  const { outcome, reason = null, detail = null } = run.end ?? {};
  const { result } = run.progress;
  const goodResult = result !== null && result.fault === null;
  const hasSpoken = goodResult || (!run.dialect.like && (outcome === "succeeded" || reason === "exit"));
  const heard = hasSpoken
    ? { ...facts, ...withReply(facts, finalMessageOf(run.progress)) }
    : { ...facts, summary: null };
  const handedIn = { ...heard, work: HANDED_IN, feedback: NO_FEEDBACK };
  if (outcome === "succeeded") return { ...handedIn, unannouncedRunId: job.verify ? run.id : null };
  // A command may well exit 1 after it has said that it is blocked.
  if (hasSpoken && reason === "exit" && stoppedShort(heard)) return handedIn;
  // A CLI can fail as it shuts down, after its work is done. If there is a check, that decides.
  if (!(goodResult && reason === "exit" && job.verify && !job.checksOnlyChanges))
    return { ...heard, ending: failedAs(reason, detail) };
  const notice = { kind: "failed-after-result", attempt: run.attempt, detail: detail ?? "" } as const;
  return { ...handedIn, notices: [...facts.notices, notice] };
}
