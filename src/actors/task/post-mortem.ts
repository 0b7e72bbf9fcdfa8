import { resetTime } from "../../agents/reset-time.ts";
import { PLAIN } from "../../contract/plain-command.ts";
import { messageOf } from "../../contract/refusal.ts";
import type { PostMortem } from "../../machines/task/effects.ts";
import { profileOf } from "../../machines/task/job.ts";
import type { TaskInput } from "../../machines/task/model.ts";
import type { Interruption } from "../../machines/task/record.ts";
import { mayRetry, reopensAt } from "../../machines/task/retries.ts";
import { withoutChannel } from "../../machines/worker/channel.ts";
import type { RunFacts } from "../../machines/worker/facts.ts";
import { runEndedRow } from "../../machines/worker/present.ts";
import { stuckMsOf } from "../../machines/worker/wedges.ts";
import type { Services } from "../../project/services.ts";
import { sessionUsageAfter } from "../../scheduler/jobs.ts";
import { shareLimit } from "../../scheduler/shared-limits.ts";
import { commitUnfinished } from "../../workspace/commit.ts";
import { saveWork } from "../../workspace/save-work.ts";
import { clearWorktreeLocks, pushBranch } from "../../workspace/worktree.ts";
import type { EffectDependencies } from "../dependencies.ts";
import { commitOptionsOf } from "./collect.ts";
import { feedbackAfter } from "./feedback.ts";
import { ownPaths, worktreeOf, writeSummary } from "./task-files.ts";

/** A login is worth one more try if the agent has worked this recently. */
const RECENTLY_MS = 12 * 3_600_000;

/** Looks at what a failed or stopped attempt left. It never fails, since the task has to go on to its end. */
export async function postMortem(project: EffectDependencies, task: TaskInput): Promise<PostMortem> {
  const { job, facts } = task;
  const { store, health, takeovers } = project;
  const warn = (error: unknown) => void health.warn(messageOf(error), { taskId: job.id });
  if (facts.stop?.reason === "internal") {
    for (const run of store.runs.ofTask(job.id))
      if (!run.end) await abandon(project, run, facts.stop.detail).catch(warn);
  }
  await writeSummary(task);
  const { reason, detail } = facts.ending ?? {};
  // The attempt ended well, so unless a check or a reviewer has failed it, no run shows why there is another.
  if (facts.work && reason && reason !== "verify" && reason !== "review" && mayRetry(task))
    health.warn(`The work goes back to the agent (${reason}): ${detail}`, { taskId: job.id });
  const last = facts.run ? store.runs.get(facts.run.id) : undefined;
  const attempt = facts.attemptRunId ? store.runs.get(facts.attemptRunId) : undefined;
  const interruption = last?.role === "task" && !facts.stop ? interruptionOf(project, task, last) : null;
  if (interruption?.cause === "limit")
    await shareLimit(profileOf(job, facts), project.environments.of(job.id), reopensAt(interruption, 0, Date.now()));
  const atRisk = facts.stop || last?.kill || last?.end?.outcome === "killed" || interruption || mayRetry(task);
  // The session is not at fault if it was cut short from outside, or if it ended well and its work was turned down.
  const blameless = interruption !== null || attempt?.progress.result?.fault === null;
  return {
    savedRef: (await keepWork(project, task, (atRisk && (attempt ?? last)?.id) || null).catch(warn)) ?? null,
    feedback: feedbackAfter(store, facts, attempt, interruption),
    lostMs: last ? stuckMsOf(last) : 0,
    unanswered: last?.role === "task" && last.agent !== PLAIN && !facts.work && last.progress.last === null,
    interruption,
    session: attempt && (last || facts.work) ? sessionOf(task, attempt, blameless) : facts.session,
    takenOver: await takeovers.isTakenOver(job.id),
  };
}

/** Ends and closes a run that no actor watches. */
export async function abandon(
  { runs, store, clock }: Pick<Services, "runs" | "store" | "clock">,
  run: RunFacts,
  detail: string,
): Promise<void> {
  await runs.abandon(run);
  const at = clock.epoch();
  const end = { outcome: "killed", reason: "internal", detail, at, ms: at - run.startedAt, exitCode: null } as const;
  const ended: RunFacts = { ...run, ...withoutChannel(run), state: "killed", end };
  store.runs.save(ended);
  store.journal.append({ event: "transition", runId: run.id, taskId: run.taskId, from: run.state, to: "killed" });
  store.journal.append(runEndedRow(ended));
}

/** Saves uncommitted work under `name`, if one is given. On a shared queue it also pushes it, for another host. */
async function keepWork(project: EffectDependencies, task: TaskInput, name: string | null) {
  const { job, facts } = task;
  const { workspace, ending } = facts;
  // A conflict's work is on its branch, and the files hold the merge that the next attempt is to finish.
  if (!workspace || ending?.reason === "conflict") return null;
  const worktree = workspace.worktree && worktreeOf(project, task);
  if (worktree) await clearWorktreeLocks(worktree);
  const savedRef = name ? await saveWork(workspace.cwd, worktree, name, ownPaths(project, workspace.cwd)) : null;
  if (worktree && job.leaseMs !== null && !job.borrowed && ending?.reason !== "secret") {
    await commitUnfinished(worktree, commitOptionsOf(project, task));
    await pushBranch(worktree);
  }
  return savedRef;
}

/** Whether the run failed for something that passes by itself. */
export function interruptionOf(
  { environments, store }: EffectDependencies,
  { job }: TaskInput,
  run: RunFacts,
): Interruption | null {
  const { result, fault: retried, resetAt, outputAt } = run.progress;
  const fault = result?.fault ?? retried;
  const reason = run.end?.reason ?? "";
  // Someone is waiting for `run`, and would rather hear of an outage or a refused login than sit through it.
  const mayWait = !job.immediate;
  // Runs that share a login can lose a race to refresh it. A key that has never worked is simply wrong.
  if (reason === "auth" && mayWait)
    return store.runs.hasAnswered(run.agent, Date.now() - RECENTLY_MS) ? { cause: "login", until: null } : null;
  if (!fault || !["rate-limit", "quota", "provider"].includes(reason)) return null;
  if (fault.kind === "outage" && mayWait) return { cause: "outage", until: null, firstWaitMs: job.backoff };
  if (fault.reason !== "rate-limit" && fault.reason !== "quota") return null;
  const until = resetAt ?? resetTime(fault.message, outputAt ?? Date.now(), environments.of(job.id).TZ);
  // An empty balance does not fill by waiting. It counts as a limit only if there is another agent to move to.
  const hasFallback = run.role === "task" && run.agent !== job.agents.at(-1)?.name;
  const hopeless = fault.reason === "quota" && until === null && !hasFallback;
  return hopeless ? null : { cause: "limit", until };
}

/** The session that the next attempt resumes. If a resumed one fails again, it may be what is broken, and is dropped. */
function sessionOf({ job, facts }: TaskInput, run: RunFacts, blameless: boolean): PostMortem["session"] {
  const wasResumed = facts.session?.agent === run.agent || (run.attempt === 1 && job.resume !== undefined);
  // A new session in which the model never answered has nothing to keep, and the CLI may not have saved it.
  const worthKeeping = wasResumed
    ? blameless || run.end?.reason === "cancelled" || facts.stop !== null
    : run.progress.last !== null;
  return worthKeeping ? resumableSession(run) : null;
}

/** Null if the run had no session, or one that has grown too long to go on. */
export function resumableSession(run: RunFacts): PostMortem["session"] {
  const { session, result, fault } = run.progress;
  if (!session.id || (result?.fault ?? fault)?.kind === "overflow") return null;
  return { agent: run.agent, id: session.id, usage: sessionUsageAfter(run) };
}
