import { existsSync } from "node:fs";
import { failureOf } from "../../contract/failures.ts";
import type { Notice } from "../../contract/notice.ts";
import { messageOf } from "../../contract/refusal.ts";
import { tickInCheckout } from "../../git/ticks.ts";
import { upstreamWith } from "../../landing/head.ts";
import { tickOnDisk } from "../../landing/land.ts";
import { hasPassed } from "../../machines/gates/index.ts";
import { secrets } from "../../machines/gates/secrets.ts";
import type { Closing } from "../../machines/task/effects.ts";
import type { TaskInput } from "../../machines/task/model.ts";
import { hasLanded, NO_FEEDBACK, type TaskFacts } from "../../machines/task/record.ts";
import { finalMessageOf } from "../../machines/worker/activity.ts";
import { RunFiles } from "../../os/run-files.ts";
import { outputTail } from "../../process/output.ts";
import { command } from "../../scheduler/at-rest.ts";
import { releasePlan } from "../../scheduler/sources/plan-guard.ts";
import { plainText } from "../../text/text.ts";
import { describeChange, presentWork } from "../../workspace/diff.ts";
import type { InPlaceOptions } from "../../workspace/in-place.ts";
import { abortMerge } from "../../workspace/merge-target.ts";
import type { Worktree } from "../../workspace/model.ts";
import { entryOf } from "../../workspace/pool.ts";
import { removeWorktree } from "../../workspace/remove.ts";
import { saveCheckout, saveWork } from "../../workspace/save-work.ts";
import { returnLent } from "../../workspace/scratch.ts";
import { changesSince, saveDeletedUntracked } from "../../workspace/uncommitted.ts";
import { hasFolder } from "../../workspace/workspace.ts";
import { pushBranch } from "../../workspace/worktree.ts";
import type { EffectDependencies } from "../dependencies.ts";
import { changeOf, strayWrites, summaryOf } from "./collect.ts";
import { dropSharedWork, handIn } from "./loan.ts";
import { tidyAfterSandbox } from "./sandbox.ts";
import { ticksOf } from "./submission.ts";
import { fingerprintOf, mostIdle, ownPaths, workspaceOf, worktreeOf } from "./task-files.ts";

const FINAL_MESSAGE_BYTES = 8192;

/** Ticks the plan and tidies the workspace. It can be repeated after a crash, and never fails: the outcome is decided. */
export async function close(project: EffectDependencies, task: TaskInput): Promise<Closing> {
  const { job, facts } = task;
  const { workspace, before } = facts;
  const succeeded = facts.ending?.status === "succeeded";
  const notices: Notice[] = [];
  const orWarn = <T>(work: Promise<T>) =>
    work.catch((error) => {
      notices.push({ kind: "other", text: messageOf(error) });
      project.health.warn(messageOf(error), { taskId: job.id });
      return undefined;
    });

  tidyAfterSandbox(project);
  // It was stopped before a restarted daemon had come back to its loan.
  if (facts.loan) await project.queues.fleet?.loans.cancel(facts.loan.id).catch(() => {});
  const there =
    workspace !== null && existsSync(workspace.cwd) && (!workspace.worktree || hasFolder(workspace.worktree));
  const after = there && before?.fingerprint && job.loop?.watchesChanges ? await fingerprintOf(project, task) : null;
  const snapshot = there && !workspace.worktree && before?.tree;
  const since = snapshot ? await orWarn(changesSince(workspace.cwd, snapshot, inPlaceOptions(project, task))) : null;
  await orWarn(releasePlan(project.store, job));
  await orWarn(markPlan(project, task, !before?.tree || since?.isCommitted === true));
  if (succeeded) for (const id of job.undoes?.tasks ?? []) command(project.store, id, { type: "undo", by: job.id });
  const deleted =
    since && facts.attemptRunId && (await orWarn(saveDeletedUntracked(since, `${facts.attemptRunId}-before`)));
  if (deleted) notices.push({ kind: "untracked-deleted", ...deleted });
  const change =
    there && !facts.work && facts.attemptRunId ? await unfinishedChange(project, task).catch(() => null) : facts.change;
  const worktree = workspace?.worktree && worktreeOf(project, task);
  const tidied = worktree
    ? await tidyWorktree(project, task, worktree, orWarn)
    : there
      ? await orWarn(tidyInPlace(project, task))
      : undefined;
  return {
    changed: after === null ? null : after !== before?.fingerprint,
    markerSeen: succeeded && (await saidDone(project, task).catch(() => false)),
    facts: { change, loan: undefined, ...tidied, notices: [...facts.notices, ...(tidied?.notices ?? []), ...notices] },
  };
}

/** What the last attempt left, though it never handed that in. */
async function unfinishedChange(project: EffectDependencies, task: TaskInput): Promise<TaskFacts["change"]> {
  const workspace = workspaceOf(task);
  const change = workspace.worktree
    ? await describeChange(workspace, await presentWork(worktreeOf(project, task)))
    : await changeOf(project, task);
  return change && summaryOf(change);
}

/** Ticks the task's item. An agent that ticked its own item in place and failed is overruled. */
async function markPlan(project: EffectDependencies, task: TaskInput, workIsCommitted: boolean): Promise<void> {
  const { planItem } = task.job;
  const { facts } = task;
  const succeeded = facts.ending?.status === "succeeded";
  const inPlace = !facts.workspace?.worktree;
  if (succeeded && hasLanded(facts))
    for (const tick of ticksOf(task.job)) await tickOnDisk(worktreeOf(project, task), tick);
  if (!planItem || hasLanded(facts) || !(succeeded || inPlace)) return;
  // A tick is committed only if its work is. Otherwise it would outlive a reset that takes the work away.
  await tickInCheckout(planItem, succeeded, { commit: inPlace && (workIsCommitted || !succeeded) });
}

function inPlaceOptions(project: EffectDependencies, task: TaskInput): InPlaceOptions {
  return { planFile: task.job.planItem?.file, ownPaths: ownPaths(project, workspaceOf(task).cwd) };
}

/** A workspace whose work has been delivered goes back to the pool. `orWarn` turns a step's failure into a notice. */
async function tidyWorktree(
  project: EffectDependencies,
  task: TaskInput,
  worktree: Worktree,
  orWarn: <T>(work: Promise<T>) => Promise<T | undefined>,
): Promise<Partial<TaskFacts>> {
  const { job, facts } = task;
  const there = hasFolder(worktree);
  // Work that was collected has these among the notices of its change.
  const strays = facts.work && facts.change ? [] : strayWrites(project, task).catch(() => []);
  await orWarn(returnLent(project.stateDir, job.id, mostIdle(project)));
  if (there && facts.ending?.reason === "conflict") await orWarn(abortMerge(worktree));
  if (job.borrowed) {
    const commit = there && facts.attemptRunId ? await orWarn(handIn(project, task)) : undefined;
    return { pushed: commit ? { commit, attempt: facts.attempt } : undefined };
  }
  if (facts.pushed && hasLanded(facts)) dropSharedWork(task, worktree.repo);
  if (there && job.leaseMs !== null && hasPassed(facts, secrets)) await orWarn(pushBranch(worktree));
  // Also if the folder is gone, since a crash may have come between giving it back and deleting its branch.
  const delivered = facts.ending?.status === "succeeded" && (hasLanded(facts) || facts.pullRequest !== null);
  const removal = delivered ? await orWarn(removeWorktree(worktree, mostIdle(project))) : undefined;
  const saved = removal?.saved ?? ((there && entryOf(worktree.path)?.saved) || []);
  const named = saved.flatMap(({ kind, ref, files }) =>
    kind === "git" || files.length === 0 ? [] : { kind: `${kind}-saved` as const, files, ref },
  );
  return {
    savedRefs: [...new Set([...facts.savedRefs, ...saved.map(({ ref }) => ref)])],
    notices: [...(await strays), ...named, ...(job.push && !hasLanded(facts) ? await pushedAlready(worktree) : [])],
  };
}

/** A landing pushes first, so a task that is stopped while it waits for the checkout has its work on the remote. */
async function pushedAlready(worktree: Worktree): Promise<Notice[]> {
  const commit = worktree.keeper.read()?.landing?.commit;
  const upstream = commit && (await upstreamWith(commit, { worktree }).catch(() => null));
  return commit && upstream ? [{ kind: "pushed-already", commit, upstream }] : [];
}

/** In place, one item's work is the next one's starting point. It is backed up, and never undone: some may be the user's. */
async function tidyInPlace(project: EffectDependencies, task: TaskInput): Promise<Partial<TaskFacts>> {
  const { job, facts } = task;
  const { ending, attemptRunId, before } = facts;
  if (!before?.tree || !attemptRunId) return {};
  const workspace = workspaceOf(task);
  const withRef = (ref: string | null) => [...new Set([...facts.savedRefs, ...(ref ? [ref] : [])])];
  // The next item's agent may well run `git reset --hard`.
  if (ending?.status === "succeeded")
    return job.listed
      ? { savedRefs: withRef(await saveWork(workspace.cwd, null, attemptRunId, ownPaths(project, workspace.cwd))) }
      : {};
  const goesOnLater = ending?.cause === "cut-short" || (facts.work && ending?.status === "cancelled");
  if (goesOnLater || (await project.takeovers.isTakenOver(job.id))) return {};

  // A retry must not take what others change from now on for this task's own work.
  const startAfresh = { before: null, work: null, session: null, feedback: NO_FEEDBACK };
  const change = await changeOf(project, task);
  if (change?.files.length === 0) return { ...startAfresh, work: ending?.reason === "no-change" ? facts.work : null };
  if (!change || !wouldFailNextItem(task)) return {};
  const ref = await saveCheckout(workspace.cwd, attemptRunId, ownPaths(project, workspace.cwd));
  const files = change.files.map(({ path }) => path);
  return { savedRefs: withRef(ref), notices: [{ kind: "left-in-checkout", files, ref }] };
}

function wouldFailNextItem({ job, facts: { ending } }: TaskInput): boolean {
  if (!job.listed || ending?.status !== "failed") return false;
  // After these the loop halts, and its `resume` goes on with the work where it is.
  const halts = failureOf(ending)?.stopsLoop || ending.reason === "cost" || ending.reason === "internal";
  return ending.reason === "protected" || (Boolean(job.verify) && !halts);
}

/** The marker counts only on a line of its own in the final message, and not where that merely repeats the prompt. */
async function saidDone({ store, stateDir }: EffectDependencies, { job, facts }: TaskInput): Promise<boolean> {
  const run = job.loop?.until && facts.attemptRunId ? store.runs.get(facts.attemptRunId) : undefined;
  if (!run) return false;
  const lines = (text: string) =>
    plainText(text)
      .split("\n")
      .flatMap((line) => line.trim() || []);
  const prompt = lines(job.prompt);
  const message = run.dialect.like
    ? finalMessageOf(run.progress)
    : await outputTail(new RunFiles(stateDir, run.id), "stdout", FINAL_MESSAGE_BYTES);
  const said = lines(message);
  /** Whether the line stands between the same neighbours as in the prompt. */
  const echoed = (at: number) =>
    prompt.some(
      (line, from) =>
        line === said[at] &&
        prompt.length > 1 &&
        [-1, 1].every((by) => prompt[from + by] === undefined || prompt[from + by] === said[at + by]),
    );
  return said.some((line, at) => line === job.loop?.until && !echoed(at));
}
