import { existsSync } from "node:fs";
import { messageOf } from "../../contract/refusal.ts";
import type { TaskReason } from "../../contract/task.ts";
import { tickInCheckout } from "../../git/ticks.ts";
import type { Closing, TaskInput } from "../../machines/task/effects.ts";
import type { TaskFacts } from "../../machines/task/facts.ts";
import { gitRoot } from "../../os/files.ts";
import { RunFiles } from "../../os/run-files.ts";
import { outputTail } from "../../process/output.ts";
import { plainText, someOf } from "../../text/text.ts";
import { type InPlaceOptions, restoreInPlace } from "../../workspace/in-place.ts";
import { abortMerge } from "../../workspace/merge-target.ts";
import type { Worktree } from "../../workspace/model.ts";
import { removeWorktree } from "../../workspace/remove.ts";
import { saveWork } from "../../workspace/save-work.ts";
import { type ChangesSince, changesSince, saveDeletedUntracked } from "../../workspace/uncommitted.ts";
import { pushBranch } from "../../workspace/worktree.ts";
import type { EffectDependencies } from "../index.ts";
import { changeOf } from "./inspect.ts";
import { tidyAfterSandbox } from "./sandbox.ts";
import { fingerprintOf, ownPaths, workspaceOf } from "./task-files.ts";

const FINAL_MESSAGE_BYTES = 8192;

/** After these the loop halts, and its `resume` goes on with the work where it is. */
const HALTING: (TaskReason | null)[] = ["auth", "quota", "spawn", "cost", "internal"];

/** Ticks the plan and tidies the workspace. It can be repeated after a crash, and never fails: the outcome is decided. */
export async function close(project: EffectDependencies, task: TaskInput): Promise<Closing> {
  const { job, facts } = task;
  const { workspace, before } = facts;
  const succeeded = facts.ending?.status === "succeeded";
  const warnings: string[] = [];
  const orWarn = <T>(work: Promise<T>) =>
    work.catch((error) => {
      warnings.push(messageOf(error));
      project.health.warn(messageOf(error), { taskId: job.id });
    });

  tidyAfterSandbox(project);
  const there = workspace !== null && existsSync(workspace.cwd);
  const after = there && before?.fingerprint && job.loop?.watchesChanges ? await fingerprintOf(project, task) : null;
  const snapshot = there && !workspace.worktree && before?.tree;
  const since = snapshot ? await orWarn(changesSince(workspace.cwd, snapshot, inPlaceOptions(project, task))) : null;
  await orWarn(markPlan(task, !before?.tree || since?.isCommitted === true));
  const deleted = since && (await orWarn(warnOfDeleted(task, since)));
  if (deleted) warnings.push(deleted);
  if (there && workspace.worktree) await orWarn(tidyWorktree(task, workspace.worktree));
  // Also if the folder is gone, since a crash may have come between removing it and deleting its branch.
  const delivered = facts.landed || (succeeded && facts.pullRequest !== null);
  if (delivered && workspace?.worktree) await orWarn(removeWorktree(workspace.worktree, project.stateDir));
  const inPlace = there && !workspace.worktree ? await orWarn(tidyInPlace(project, task)) : undefined;
  return {
    changed: after === null ? null : after !== before?.fingerprint,
    markerSeen: succeeded && (await saidDone(project, task).catch(() => false)),
    facts: { ...inPlace, warnings: [...(inPlace?.warnings ?? facts.warnings), ...warnings] },
  };
}

/** Ticks the task's item, unless its landing has. An agent that ticked its own item in place and failed is overruled. */
async function markPlan({ job: { planItem }, facts }: TaskInput, workIsCommitted: boolean): Promise<void> {
  const succeeded = facts.ending?.status === "succeeded";
  const inPlace = !facts.workspace?.worktree;
  if (!planItem || facts.landed || !(succeeded || inPlace)) return;
  // A tick is committed only if its work is. Otherwise it would outlive a reset that takes the work away.
  await tickInCheckout(planItem, succeeded, { commit: inPlace && (workIsCommitted || !succeeded) });
}

function inPlaceOptions(project: EffectDependencies, task: TaskInput): InPlaceOptions {
  return { planFile: task.job.planItem?.file, ownPaths: ownPaths(project, workspaceOf(task).cwd) };
}

/** Saves untracked files that the task deleted, as `git clean` does, and returns a warning that names them. */
async function warnOfDeleted({ facts: { attemptRunId } }: TaskInput, since: ChangesSince): Promise<string | null> {
  const saved = attemptRunId && (await saveDeletedUntracked(since, `${attemptRunId}-before`));
  if (!saved) return null;
  return `Files that were in no commit were deleted while it ran (${someOf(saved.files)}). They are saved as ${saved.ref}`;
}

async function tidyWorktree({ job, facts }: TaskInput, worktree: Worktree): Promise<void> {
  if (facts.ending?.reason === "conflict") await abortMerge(worktree);
  if (job.leaseMs !== null && facts.committed && facts.ending?.reason !== "secret") await pushBranch(worktree);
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
      ? { savedRefs: withRef(await saveWork(workspace, attemptRunId, ownPaths(project, workspace.cwd))) }
      : {};
  if ((await project.takeovers.isTakenOver(job.id)) || (facts.finished && ending?.status === "cancelled")) return {};

  // A retry must not take what others change from now on for this task's own work.
  const startAfresh = { before: null, finished: false, session: null, note: null };
  if ((await changeOf(project, task))?.files.length === 0) return startAfresh;
  if (!endangersNextItem(task) || !hadWorkspaceToItself(project, task)) return {};
  const ref = await restoreInPlace(workspace.cwd, before.tree, attemptRunId, inPlaceOptions(project, task));
  const moved = `Its changes were taken out of the checkout, so that they fail no later task${ref ? `. They are saved as ${ref}` : ""}`;
  return { ...startAfresh, setAside: true, savedRefs: withRef(ref), warnings: [...facts.warnings, moved] };
}

function endangersNextItem({ job, facts: { ending } }: TaskInput): boolean {
  if (!job.listed || ending?.status !== "failed" || ending.baseline === "cannot-run") return false;
  return ending.reason === "protected" || (Boolean(job.verify) && !HALTING.includes(ending.reason));
}

/** Whether all that changed in the checkout can be put down to this task, and none to another task or a person. */
function hadWorkspaceToItself({ store }: EffectDependencies, { job, facts }: TaskInput): boolean {
  const [first] = store.runs.ofTask(job.id);
  if (!first || facts.requeued) return false;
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
