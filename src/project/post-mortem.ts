import { outputTail } from "../actors/process/output.ts";
import { rescue } from "../actors/workspace/rescue.ts";
import { clearLock, commitAll, pushBranch } from "../actors/workspace/worktree.ts";
import { resetTime } from "../agents/reset-time.ts";
import { messageOf } from "../contract/refusal.ts";
import { PLAIN } from "../contract/run.ts";
import { zipUsage } from "../contract/usage.ts";
import type { Review, TaskInput } from "../machines/iteration/effects.ts";
import { mayRetry } from "../machines/iteration/policy.ts";
import type { RunFacts } from "../machines/worker/facts.ts";
import { failure } from "../machines/worker/verdicts.ts";
import { RunFiles } from "../os/run-files.ts";
import { plainText } from "../text/text.ts";
import type { Parts } from "./parts.ts";
import type { Takeovers } from "./takeovers.ts";

const FEEDBACK_BYTES = 6000;

/** Looks at what a failed or stopped attempt left. It never fails, since the task has to go on to its end. */
export async function review(parts: Parts, holds: Takeovers, input: TaskInput): Promise<Review> {
  const { job, facts } = input;
  const { store } = parts;
  const warn = (error: unknown) => void parts.health.warn(messageOf(error), { taskId: job.id });
  if (facts.stop?.reason === "internal") {
    for (const run of store.runs.ofTask(job.id)) if (!run.end) await abandon(parts, run, facts.stop.detail).catch(warn);
  }
  const last = facts.runId ? store.runs.get(facts.runId) : undefined;
  const attempt = facts.attemptRunId ? store.runs.get(facts.attemptRunId) : undefined;
  const unverified = facts.ending?.reason === "verify";
  if (unverified && attempt?.end) {
    // The agent's word that it was done counts for nothing.
    store.runs.save({
      ...attempt,
      end: { ...attempt.end, ...failure({ reason: "verify", message: facts.ending?.detail ?? "" }) },
    });
  }
  const limit = last?.role === "task" && !facts.stop ? limitOf(parts, input, last) : null;
  const atRisk =
    last && (last.kill !== null || last.end?.outcome === "killed" || limit !== null || mayRetry(job, facts));
  return {
    savedRef: (await keepWork(input, atRisk ? (attempt ?? last).id : null).catch(warn)) ?? null,
    note: last ? await noteOf(parts, input, last, limit !== null).catch(() => null) : facts.note,
    limit,
    session: attempt && last ? sessionOf(input, attempt, unverified || limit !== null) : facts.session,
    held: await holds.isHeld(job.id),
  };
}

/** Ends and closes a run that no actor watches. */
export async function abandon({ runs, store, clock }: Parts, run: RunFacts, detail: string): Promise<void> {
  await runs.abandon(run);
  const end = {
    outcome: "killed",
    reason: "internal",
    detail,
    at: clock.epoch(),
    ms: clock.epoch() - run.startedAt,
    exitCode: null,
  } as const;
  store.runs.save({ ...run, state: "killed", end });
  store.journal.append({ event: "transition", runId: run.id, taskId: run.taskId, from: run.state, to: "killed" });
}

async function keepWork({ job, facts: { workspace } }: TaskInput, name: string | null): Promise<string | null> {
  const worktree = workspace?.worktree;
  if (worktree) await clearLock(worktree);
  const savedRef = workspace && name ? await rescue(workspace.cwd, name) : null;
  if (worktree && job.leaseMs !== null) {
    await commitAll(worktree, `Unfinished: ${job.title}`);
    await pushBranch(worktree);
  }
  return savedRef;
}

function limitOf({ environments }: Parts, { job }: TaskInput, run: RunFacts): Review["limit"] {
  const { result, fault: retried, resetAt } = run.progress;
  const fault = result?.fault ?? retried;
  const blamed = ["rate-limit", "quota", "provider"].includes(run.end?.reason ?? "");
  if (!blamed || (fault?.reason !== "rate-limit" && fault?.reason !== "quota")) return null;
  const until = resetAt ?? resetTime(fault.message, run.progress.outputAt ?? Date.now(), environments.of(job.id).TZ);
  // An empty balance does not fill by waiting. It is a limit only if there is another agent to move to.
  const hopeless = fault.reason === "quota" && until === null && run.agent === job.agents.at(-1)?.name;
  return hopeless ? null : { until };
}

/** A session is resumed once. If that run fails too, the session may be what is broken, and the next starts fresh. */
function sessionOf({ job, facts }: TaskInput, run: RunFacts, blameless: boolean): Review["session"] {
  const { session, meter } = run.progress;
  const wasResumed = facts.session?.agent === run.agent || (run.attempt === 1 && job.resume !== undefined);
  // A new session in which the model never answered has nothing to keep, and may not have been saved.
  if (!session.id || (wasResumed ? !blameless && !facts.stop : !run.progress.last)) return null;
  return {
    agent: run.agent,
    id: session.id,
    usage: zipUsage(meter.session, run.sessionUsage, (now, before) => now ?? before),
  };
}

async function noteOf(
  { stateDir }: Parts,
  { facts }: TaskInput,
  run: RunFacts,
  limited: boolean,
): Promise<string | null> {
  const { reason, detail } = facts.ending ?? {};
  if (reason === "verify") {
    const files = new RunFiles(stateDir, run.id);
    const tails = await Promise.all(
      (["stdout", "stderr"] as const).map((pipe) => outputTail(files, pipe, FEEDBACK_BYTES)),
    );
    return `The previous attempt did not pass verification: ${detail}. Fix that. The check's output ended with:\n\n${plainText(tails.join("")).trim()}\n`;
  }
  if (run.role !== "task" || run.agent === PLAIN || limited) return facts.note;
  return `The previous attempt was stopped (${reason}): ${detail}. Its changes are still in the workspace. Go on from there, and avoid what stopped it.`;
}
