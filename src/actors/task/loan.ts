// Both ends of a loan: the owner offers an attempt and takes its files back, and the borrower hands them in.

import { relative } from "node:path";
import { fromCallback } from "xstate";
import { pause } from "../../client/retry.ts";
import { messageOf } from "../../contract/refusal.ts";
import { checkoutAt } from "../../git/checkout.ts";
import { dropCommits, fetchCommit, pushCommit } from "../../git/exchange.ts";
import { write } from "../../git/git.ts";
import { attemptOf } from "../../machines/task/assignments.ts";
import type { LoanEvent, LoanOrder } from "../../machines/task/effects.ts";
import { addToPrompt } from "../../machines/task/messages.ts";
import type { TaskInput } from "../../machines/task/model.ts";
import { failedAs } from "../../machines/task/record.ts";
import { sharedLane } from "../../scheduler/jobs.ts";
import type { Returned } from "../../scheduler/shared/records.ts";
import type { QueuedTask } from "../../store/queue.ts";
import { commitUnfinished } from "../../workspace/commit.ts";
import { removeWorktree } from "../../workspace/remove.ts";
import { inWorktree, tipOf } from "../../workspace/workspace.ts";
import type { EffectDependencies } from "../dependencies.ts";
import { commitOptionsOf } from "./collect.ts";
import { mostIdle, workspaceOf, worktreeOf } from "./task-files.ts";

const POLL_MS = 150;

/** Throws if the files hold a secret, or a merge that is not finished. */
export async function pushWork(project: EffectDependencies, task: TaskInput): Promise<string> {
  const worktree = worktreeOf(project, task);
  if (worktree.keeper.read()?.merge) throw new Error("a merge is in progress");
  if (task.facts.attempt > 0 && !task.facts.work) await commitUnfinished(worktree, commitOptionsOf(project, task));
  return inWorktree(worktree, async (open) => {
    const tip = await tipOf(open);
    await pushCommit(open, task.job.borrowed?.taskId ?? task.job.id, tip);
    return tip;
  });
}

/** Follows a loan until it is returned or recalled. Each step can be repeated, and an outage is waited out. */
export const loanActor = (project: EffectDependencies) =>
  fromCallback<LoanOrder, TaskInput>(({ input: task, sendBack, receive }) => {
    const over = new AbortController();
    let order: LoanOrder["type"] | null = null;
    let last = "";
    let isOffered = false;
    receive(({ type }) => {
      if (order !== "cancel") order = type;
    });

    const look = async (): Promise<LoanEvent | null> => {
      const [loans, id] = [project.queues.fleet?.loans, task.facts.loan?.id ?? ""];
      if (!loans) return { type: "loan.recalled", runs: [] };
      if (!isOffered) {
        // The loop's next owner must know of the loan before any host can spend on it.
        await project.ownership.replicate(task.job.id);
        await loans.add(loanOf(task));
        isOffered = true;
      }
      if (order) await loans.cancel(id, undefined, order === "recall");
      const found: Returned | undefined = await loans.get(id);
      const runs = (found?.runs ?? []).map((run) => ({ ...run, taskId: task.job.id, attempt: task.facts.attempt + 1 }));
      if (found?.returned) return { type: "loan.returned", runs, ...(await takeFiles(project, task, found)) };
      if (!found || found.endedAt) return { type: "loan.recalled", runs };
      const isHeld = found.status === "running";
      if (isHeld && order === "recall") order = null;
      return { type: "loan.changed", isHeld, runs };
    };
    void (async () => {
      // Lets the state that invoked it be saved.
      await null;
      while (!over.signal.aborted) {
        const event = await look().catch(() => null);
        if (event && JSON.stringify(event) !== last) sendBack(event);
        if (event) last = JSON.stringify(event);
        await pause(POLL_MS, over.signal);
      }
    })();
    return () => over.abort();
  });

/** A session cannot move between hosts, so the prompt is that of a new one. */
function loanOf(task: TaskInput): QueuedTask {
  const { job, facts } = task;
  const [id, attempt] = [facts.loan?.id ?? "", facts.attempt + 1];
  const messages = addToPrompt(task.messages.slice(0, facts.loan?.messages), id);
  const { spec, launch } = attemptOf({
    ...task,
    messages,
    facts: { ...facts, attempt, attemptRunId: id, session: null },
  });
  if (!("profile" in launch.program)) throw new Error("an attempt has an agent");
  const profile = { ...launch.program.profile, budgets: spec.budgets, dialect: { ...spec.dialect, live: undefined } };
  const { cwd, worktree } = workspaceOf(task);
  const { setupWhen, prices, watchdog, stepBudgets, sandbox } = job;
  const borrowed = {
    ...{ taskId: job.id, attempt, commit: facts.pushed?.commit ?? "", folder: relative(worktree?.path ?? cwd, cwd) },
    settings: { agents: [profile], hooks: { setup: job.hooks.setup }, setupWhen, prices, watchdog, stepBudgets },
  } satisfies QueuedTask["request"]["borrowed"];
  return {
    ...{ id, title: job.title, agent: profile.name, priority: 0, createdAt: Date.now(), loopId: null },
    lanes: [sharedLane(profile)],
    request: {
      agent: profile.name,
      command: profile.command,
      prompt: launch.stdin,
      sandbox: sandbox || undefined,
      borrowed,
    },
  };
}

async function takeFiles(
  project: EffectDependencies,
  task: TaskInput,
  { returned, reason, detail, warnings }: Returned,
) {
  const { job, facts } = task;
  const run = returned?.run?.end ? { ...returned.run, taskId: job.id, attempt: facts.attempt + 1 } : null;
  const commit = returned?.commit ?? null;
  if (run) project.store.runs.save(run);
  const failed = (ending: ReturnType<typeof failedAs>) => ({ run, commit: null, ending });
  if (!run || reason === "secret") return failed(failedAs(reason ?? "lost", detail));
  if (!commit) return failed(failedAs("land", `its work is kept on the host ${run.host}: ${warnings.join(". ")}`));
  try {
    await inWorktree(worktreeOf(project, task), async (open) => {
      await fetchCommit(open, job.id, commit);
      await write(open, ["reset", "--quiet", "--hard", commit]);
    });
  } catch (error) {
    return failed(failedAs("land", `its work, ${commit} on the remote, cannot be fetched: ${messageOf(error)}`));
  }
  return { run, commit, ending: null };
}

/** The borrower keeps its workspace and branch only if the work could not be pushed. */
export async function handIn(project: EffectDependencies, task: TaskInput): Promise<string> {
  const worktree = worktreeOf(project, task);
  const commit = await pushWork(project, task);
  await removeWorktree(worktree, mostIdle(project));
  await write(await checkoutAt(worktree.repo), ["update-ref", "-d", `refs/heads/${worktree.branch}`]);
  return commit;
}

/** For a task that has landed. It is only tidying, so nothing waits for it. */
export function dropSharedWork({ job }: TaskInput, repo: string): void {
  checkoutAt(repo)
    .then((checkout) => dropCommits(checkout, job.id))
    .catch(() => {});
}
