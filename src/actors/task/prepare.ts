import { PLAIN } from "../../contract/plain-command.ts";
import { checkoutAt, currentBranch } from "../../git/checkout.ts";
import { fetchCommit } from "../../git/exchange.ts";
import type { Prepared } from "../../machines/task/effects.ts";
import type { Job } from "../../machines/task/job.ts";
import { profileOf } from "../../machines/task/job.ts";
import type { TaskInput } from "../../machines/task/model.ts";
import type { TaskFacts } from "../../machines/task/record.ts";
import { ignoresParking } from "../../machines/task/retries.ts";
import { gitRoot } from "../../os/files.ts";
import { runsLive } from "../../process/live-mode.ts";
import { isKeptOnBranch, refuseUncommitted } from "../../scheduler/dependencies.ts";
import { sharedLimit } from "../../scheduler/shared-limits.ts";
import { guardPlan } from "../../scheduler/sources/plan-guard.ts";
import { mergeDependencies } from "../../workspace/dependencies.ts";
import { snapshot } from "../../workspace/in-place.ts";
import type { Workspace } from "../../workspace/model.ts";
import { learnSecrets } from "../../workspace/task-secrets.ts";
import { afterSetup, beforeAttempt, openWorktree } from "../../workspace/worktree.ts";
import type { EffectDependencies } from "../dependencies.ts";
import { catchUpWithRemote, checkForge } from "./pull-request/prepare.ts";
import { fingerprintOf, ownPaths, setupSettingsOf, workspaceOf, worktreeOf, writeSummary } from "./task-files.ts";

export async function prepare(project: EffectDependencies, task: TaskInput, signal: AbortSignal): Promise<Prepared> {
  const { job, facts } = task;
  const [profile, env] = [profileOf(job, facts), project.environments.of(job.id)];
  const limitedUntil = ignoresParking(task) ? null : await sharedLimit(profile, env);
  if (limitedUntil) return { workspace: facts.workspace, live: false, session: null, setup: null, limitedUntil };
  // The first time, the agent's CLI is asked for its version, which can take as long as the workspace does.
  const live = runsLive(profile, env).catch(() => false);
  const workspace = await openWorkspace(project, task, signal);
  await learnSecrets(project.environments, job.id, { cwd: job.cwd, worktree: workspace.worktree });
  const opened = { ...task, facts: { ...facts, workspace } };
  const setup = workspace.worktree
    ? await beforeAttempt(worktreeOf(project, opened), setupSettingsOf(opened))
    : (!facts.setUp && job.hooks.setup) || null;
  // A session knows its files by their paths, where another task's may be by now.
  const hasMoved = facts.workspace?.worktree && facts.workspace.cwd !== workspace.cwd;
  return {
    workspace,
    live: await live,
    session: hasMoved ? null : facts.session,
    setup,
    limitedUntil,
  };
}

async function openWorkspace(project: EffectDependencies, task: TaskInput, signal: AbortSignal): Promise<Workspace> {
  const { stateDir, store, takeovers } = project;
  const { job, facts, lease } = task;
  const needsChange = job.approve ? "--approve" : job.prove && "--prove";
  if (needsChange && !gitRoot(job.cwd))
    throw new Error(
      `${needsChange} needs a git repository to see the change, and ${job.cwd} is in none. Run \`git init\``,
    );
  await writeSummary(task);
  const earlier = facts.workspace?.worktree ?? undefined;
  // Work that was kept on a branch is not in the checkout, so a task that comes after it needs a worktree.
  if (job.workspace === "inplace" && !earlier && !job.dependencies.some(isKeptOnBranch)) {
    await takeovers.vacated(job.cwd, signal);
    return { cwd: job.cwd, worktree: null };
  }
  // A task from a shared queue was given on another host, so its default target is this host's branch.
  const target = job.borrowed
    ? null
    : (job.target ?? earlier?.target ?? (gitRoot(job.cwd) && (await currentBranch(job.cwd))));
  if (!target && job.land === "merge" && gitRoot(job.cwd))
    throw new Error(
      "--land merge needs a branch to land on, and HEAD is detached. Check one out, or name one with --target",
    );
  const startsPullRequest = job.land === "pr" && !earlier;
  if (startsPullRequest) await checkForge(project, task, target);
  // Each lease on a shared queue gets a branch of its own, since the last host may still be pushing to its.
  const salt = job.leaseMs === null && !job.lends ? "" : lease.token;
  if (!earlier) await refuseUncommitted(store, job, ownPaths(project, job.cwd));
  const keeper = store.tasks.noteKeeper(job.id);
  if (job.borrowed) await fetchCommit(await checkoutAt(project.root), job.borrowed.taskId, job.borrowed.commit);
  const request = {
    id: job.id,
    title: job.title,
    cwd: job.cwd,
    target,
    start: job.borrowed?.commit,
    stateDir,
    salt,
    keeper,
    setup: { setup: job.hooks.setup, setupWhen: job.setupWhen },
  };
  const workspace = await openWorktree(request, earlier);
  const worktree = worktreeOf(project, { ...task, facts: { ...facts, workspace } });
  if (startsPullRequest) await catchUpWithRemote(project, task, worktree);
  if (!earlier && job.dependencies.length > 0)
    await mergeDependencies(worktree, job.dependencies, { lands: job.land === "merge", shared: job.leaseMs !== null });
  return workspace;
}

export async function noteBefore(
  project: EffectDependencies,
  task: TaskInput,
): Promise<NonNullable<TaskFacts["before"]>> {
  const { job, facts } = task;
  const { cwd, worktree } = workspaceOf(task);
  if (worktree) await afterSetup(worktreeOf(project, task), facts.setUp);
  await guardPlan(project.store, job, facts);
  if (facts.before) return facts.before;
  // Only --protect cannot do without the snapshot. All else is advice, and no reason to refuse the task.
  const orNull = (error: unknown) => (job.protect.length > 0 ? Promise.reject(error) : null);
  const tree = !worktree && tracksChanges(job) ? await snapshot(cwd, ownPaths(project, cwd)).catch(orNull) : null;
  if (job.protect.length > 0 && !worktree && !tree)
    throw new Error(`--protect needs a git repository to see what changes, and ${cwd} is in none. Run \`git init\``);
  const needsFingerprint = job.loop?.watchesChanges || (job.expectsChange && !worktree && !tree);
  return { tree, fingerprint: needsFingerprint ? await fingerprintOf(project, task) : null };
}

/** Whether anything will ask what a task changed in place. A bare command, or a bare `run`, is not slowed down for it. */
function tracksChanges(job: Job): boolean {
  const { listed, verify, reviewer, approve, protect, immediate, agents } = job;
  return (
    listed || Boolean(verify || reviewer || approve) || protect.length > 0 || (!immediate && agents[0].name !== PLAIN)
  );
}
