import { existsSync } from "node:fs";
import { failureOf } from "../../contract/failures.ts";
import type { Notice } from "../../contract/notice.ts";
import { messageOf } from "../../contract/refusal.ts";
import { tickInCheckout } from "../../git/ticks.ts";
import { hasPassed } from "../../machines/gates/index.ts";
import { secrets } from "../../machines/gates/secrets.ts";
import type { Closing } from "../../machines/task/effects.ts";
import type { TaskInput } from "../../machines/task/model.ts";
import { hasLanded, NO_FEEDBACK, type TaskFacts } from "../../machines/task/record.ts";
import { gitRoot } from "../../os/files.ts";
import { RunFiles } from "../../os/run-files.ts";
import { outputTail } from "../../process/output.ts";
import { releasePlan } from "../../scheduler/sources/plan-guard.ts";
import { plainText } from "../../text/text.ts";
import { describeChange, presentWork } from "../../workspace/diff.ts";
import { type InPlaceOptions, restoreInPlace } from "../../workspace/in-place.ts";
import { tickOnDisk } from "../../workspace/land.ts";
import { abortMerge } from "../../workspace/merge-target.ts";
import type { Worktree } from "../../workspace/model.ts";
import { removeWorktree } from "../../workspace/remove.ts";
import { saveWork } from "../../workspace/save-work.ts";
import { changesSince, saveDeletedUntracked } from "../../workspace/uncommitted.ts";
import { pushBranch } from "../../workspace/worktree.ts";
import type { EffectDependencies } from "../dependencies.ts";
import { changeOf, summaryOf } from "./collect.ts";
import { tidyAfterSandbox } from "./sandbox.ts";
import { fingerprintOf, ownPaths, workspaceOf, worktreeOf } from "./task-files.ts";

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
    });

  tidyAfterSandbox(project);
  const there = workspace !== null && existsSync(workspace.cwd);
  const after = there && before?.fingerprint && job.loop?.watchesChanges ? await fingerprintOf(project, task) : null;
  const snapshot = there && !workspace.worktree && before?.tree;
  const since = snapshot ? await orWarn(changesSince(workspace.cwd, snapshot, inPlaceOptions(project, task))) : null;
  await orWarn(releasePlan(project.store, job));
  await orWarn(markPlan(project, task, !before?.tree || since?.isCommitted === true));
  const deleted =
    since && facts.attemptRunId && (await orWarn(saveDeletedUntracked(since, `${facts.attemptRunId}-before`)));
  if (deleted) notices.push({ kind: "untracked-deleted", ...deleted });
  const change =
    there && !facts.work && facts.attemptRunId ? await unfinishedChange(project, task).catch(() => null) : facts.change;
  const worktree = workspace?.worktree && worktreeOf(project, task);
  if (there && worktree) await orWarn(tidyWorktree(task, worktree));
  // Also if the folder is gone, since a crash may have come between removing it and deleting its branch.
  const delivered = succeeded && (hasLanded(facts) || facts.pullRequest !== null);
  if (delivered && worktree) await orWarn(removeWorktree(worktree, project.stateDir));
  const inPlace = there && !worktree ? await orWarn(tidyInPlace(project, task)) : undefined;
  return {
    changed: after === null ? null : after !== before?.fingerprint,
    markerSeen: succeeded && (await saidDone(project, task).catch(() => false)),
    facts: { change, ...inPlace, notices: [...facts.notices, ...(inPlace?.notices ?? []), ...notices] },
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
  if (!planItem || !(succeeded || inPlace)) return;
  if (hasLanded(facts)) return tickOnDisk(worktreeOf(project, task), planItem);
  // A tick is committed only if its work is. Otherwise it would outlive a reset that takes the work away.
  await tickInCheckout(planItem, succeeded, { commit: inPlace && (workIsCommitted || !succeeded) });
}

function inPlaceOptions(project: EffectDependencies, task: TaskInput): InPlaceOptions {
  return { planFile: task.job.planItem?.file, ownPaths: ownPaths(project, workspaceOf(task).cwd) };
}

async function tidyWorktree({ job, facts }: TaskInput, worktree: Worktree): Promise<void> {
  if (facts.ending?.reason === "conflict") await abortMerge(worktree);
  if (job.leaseMs !== null && hasPassed(facts, secrets)) await pushBranch(worktree);
}

/** In place, one item's work is the next one's starting point. Good work is backed up, and failed work set aside. */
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
  if ((await changeOf(project, task))?.files.length === 0)
    return { ...startAfresh, work: ending?.reason === "no-change" ? facts.work : null };
  if (!wouldFailNextItem(task) || !hadWorkspaceToItself(project, task)) return {};
  const ref = await restoreInPlace(workspace.cwd, before.tree, attemptRunId, inPlaceOptions(project, task));
  return { ...startAfresh, savedRefs: withRef(ref), notices: [{ kind: "set-aside", ref }] };
}

function wouldFailNextItem({ job, facts: { ending } }: TaskInput): boolean {
  if (!job.listed || ending?.status !== "failed") return false;
  // After these the loop halts, and its `resume` goes on with the work where it is.
  const halts = failureOf(ending)?.stopsLoop || ending.reason === "cost" || ending.reason === "internal";
  return ending.reason === "protected" || (Boolean(job.verify) && !halts);
}

/** Whether all that changed in the checkout can be put down to this task, and none to another task or a person. */
function hadWorkspaceToItself({ store }: EffectDependencies, { job, facts }: TaskInput): boolean {
  const [first] = store.runs.ofTask(job.id);
  if (!first || facts.round > 0) return false;
  const repository = gitRoot(first.cwd);
  const others = store.runs.alongside({ ...first, end: null });
  return !others.some(({ role, cwd }) => role !== "source" && gitRoot(cwd) === repository);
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
    ? run.progress.text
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
