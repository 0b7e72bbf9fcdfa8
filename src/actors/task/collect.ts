// Takes in an attempt's work: commits it, names it, and finds what the gates will ask about.

import type { Notice } from "../../contract/notice.ts";
import { checkoutAt } from "../../git/checkout.ts";
import { pushCommit } from "../../git/exchange.ts";
import { pathFrom } from "../../git/paths.ts";
import { isTest } from "../../git/tests.ts";
import { planAt, planText } from "../../git/ticks.ts";
import { findHead } from "../../landing/head.ts";
import { hasPassed } from "../../machines/gates/index.ts";
import { report } from "../../machines/gates/report.ts";
import type { Collected } from "../../machines/task/effects.ts";
import { needsTarget } from "../../machines/task/merging.ts";
import type { TaskInput } from "../../machines/task/model.ts";
import { failedAs, type TaskFacts, type Work } from "../../machines/task/record.ts";
import { stoppedShort } from "../../machines/task/report.ts";
import type { PlanItem } from "../../plan/item.ts";
import { stateOfItem } from "../../plan/plan.ts";
import { withoutNesting } from "../../secrets/environments.ts";
import { type CommitOptions, commitWork } from "../../workspace/commit.ts";
import { idOfChange, repositoryOf } from "../../workspace/diff.ts";
import { describeInPlace } from "../../workspace/in-place.ts";
import { catchUp } from "../../workspace/merge-target.ts";
import type { Change, Workspace } from "../../workspace/model.ts";
import { envAt } from "../../workspace/pool.ts";
import { expectCheck } from "../../workspace/scratch.ts";
import { relockCommand, setupAt } from "../../workspace/setup.ts";
import { writtenInCheckout } from "../../workspace/stray-writes.ts";
import type { EffectDependencies } from "../dependencies.ts";
import { noticesOf } from "./change-notices.ts";
import { confineHook } from "./sandbox.ts";
import { submissionOf } from "./submission.ts";
import { fingerprintOf, ownPaths, setupSettingsOf, workspaceOf, worktreeOf, writeSummary } from "./task-files.ts";

export async function collect(project: EffectDependencies, task: TaskInput): Promise<Collected> {
  const { job, facts } = task;
  const workspace = workspaceOf(task);
  await writeSummary(task);
  // These two look at every file of another folder, and do so in turn, so that they hold the commit up less.
  const looks = readyCheck(project, task)
    .then(() => strayWrites(project, task))
    .catch(() => []);
  const change = await changeOf(project, task);
  const before = facts.before?.fingerprint;
  const after = !change && before && job.expectsChange ? await fingerprintOf(project, task) : null;
  const attempt = facts.attemptRunId ? project.store.runs.get(facts.attemptRunId) : undefined;
  const { files = [], secretIn = [], problem = null } = change ?? {};
  const collected: Collected = {
    work: {
      id: await workIdOf(workspace, change, facts.work),
      tip: change?.to ?? null,
      item: await itemNow(task),
      ...(facts.trials.length > 0 && change?.to === facts.work?.tip && { candidate: facts.work?.candidate }),
      ...(change && (await needsSetupTried(task, change)) && { changesSetup: true }),
    },
    change: change && summaryOf(change, [...(await noticesOf(job, workspace, change)), ...(await looks)]),
    findings: {
      files,
      secretIn,
      changed: change ? files.length > 0 : after === null ? null : after !== before,
      denied: Boolean(attempt?.progress.denied.length),
    },
    ending: null,
  };
  // A secret comes before all else, and is for its gate to refuse.
  if (secretIn.length > 0) return collected;
  // So that the loop's next owner need not pay for it again.
  if (job.lends && change && !problem && secretIn.length === 0 && facts.pushed?.attempt !== facts.attempt) {
    const pushing = pushCommit(await repositoryOf(workspace), job.id, change.to);
    collected.pushed = await pushing.then(
      () => ({ commit: change.to, attempt: facts.attempt }),
      () => undefined,
    );
  }
  // Work that its agent calls unfinished is going nowhere, so what a hook or a merge makes of it can wait.
  if (stoppedShort(facts) && !hasPassed({ ...facts, work: collected.work }, report)) return collected;
  // A repository's own hook is one more check, and the agent can mend what it objects to.
  if (problem?.reason === "hook") return { ...collected, ending: failedAs("verify", problem.detail, "git-hook") };
  if (problem?.reason === "conflict")
    return { ...collected, ending: failedAs("conflict", problem.detail, "unresolved") };
  if (problem) return { ...collected, ending: failedAs(problem.reason, problem.detail) };
  const now = { ...task, facts: { ...facts, work: collected.work, change: collected.change } };
  return needsTarget(now) ? { ...collected, ...(await takeInTarget(project, now, collected.work)) } : collected;
}

/** Where checks run side by side, there is no telling which workspace this task's will get. */
async function readyCheck({ stateDir }: EffectDependencies, { job, facts }: TaskInput): Promise<void> {
  const repo = facts.workspace?.worktree?.repo;
  if (repo && job.verify && job.checkSlots === 1) await expectCheck(stateDir, repo).catch(() => {});
}

async function takeInTarget(project: EffectDependencies, task: TaskInput, work: Work): Promise<Partial<Collected>> {
  const submission = submissionOf(project, task);
  const head = await findHead(submission, { fetch: false });
  // The merge queue will wait for whatever is in the way.
  if (typeof head !== "string") return {};
  const merged = await catchUp(submission.worktree, head, task.job.planItem?.file);
  if (merged.result === "current") return { work: { ...work, tip: merged.commit } };
  const ending = failedAs("conflict", merged.detail, merged.isRepeat ? "unresolved" : undefined);
  const relock = await relockCommand(await repositoryOf(workspaceOf(task)), head, merged.files, setupSettingsOf(task));
  return { ending, ...(relock && !merged.isRepeat && { relock }) };
}

/** Commits the work, if it is in a worktree. Null outside git, and for a task whose changes nobody asks about. */
export async function changeOf(project: EffectDependencies, task: TaskInput): Promise<Change | null> {
  const { planItem } = task.job;
  const { cwd, worktree } = workspaceOf(task);
  if (worktree) return commitWork(worktreeOf(project, task), commitOptionsOf(project, task));
  const tree = task.facts.before?.tree;
  return tree ? describeInPlace(cwd, tree, { planFile: planItem?.file, ownPaths: ownPaths(project, cwd) }) : null;
}

/** For a task that has a worktree. */
export function commitOptionsOf(project: EffectDependencies, task: TaskInput): CommitOptions {
  const { environments, stateDir } = project;
  const { id, title, gitHooks, signoff, planItem } = task.job;
  const cwd = worktreeOf(project, task).path;
  const env = envAt(cwd, stateDir, withoutNesting(environments.of(id)));
  const confine = (command: string[]) => confineHook(task, { command, cwd, env, stateDir });
  const secrets = environments.secretsOf(id);
  const { account, subject } = task.facts.report;
  const reverted = task.job.undoes?.commits.map((commit) => `This reverts commit ${commit}.`).join("\n");
  return {
    id,
    title,
    summary: reverted ?? account,
    subject: reverted ? title : subject,
    reverts: task.job.undoes?.commits.at(-1),
    planItem,
    gitHooks,
    signoff,
    env,
    confine,
    secrets,
  };
}

export async function workIdOf(workspace: Workspace, range: Pick<Change, "from" | "to"> | null, known: Work | null) {
  if (!range) return "unknown";
  return range.to === known?.tip ? known.id : idOfChange(workspace, range);
}

/** Work that breaks the setup would fail every task after it. A verify command would show that, and this task has none. */
async function needsSetupTried(task: TaskInput, { from, to, files }: Change): Promise<boolean> {
  const workspace = workspaceOf(task);
  if (!workspace.worktree || task.job.land === "keep" || task.job.verify || files.length === 0) return false;
  const repo = await repositoryOf(workspace);
  const [before, after] = await Promise.all([from, to].map((commit) => setupAt(repo, commit, setupSettingsOf(task))));
  return Boolean(before && after) && before?.digest !== after?.digest;
}

/** What has become of the task's item. Only work that is to land is asked about, and not once some of it has. */
export async function itemNow({ job: { planItem, land, push }, facts }: TaskInput): Promise<Work["item"]> {
  const worktree = facts.workspace?.worktree;
  if (!planItem || !worktree || land === "keep" || facts.landings.length > 0) return "same";
  const text = await planText(planItem.file, land === "merge" ? worktree.target : null).catch(() => null);
  const here = text === null ? "gone" : await stateOfItem(text, planItem);
  const mayDifferUpstream = here === "same" && push && land === "merge";
  return mayDifferUpstream ? itemUpstream(worktree, planItem).catch(() => here) : here;
}

/** The work goes on top of the upstream's commits, which the checkout may not have yet. */
async function itemUpstream(worktree: NonNullable<Workspace["worktree"]>, item: PlanItem): Promise<Work["item"]> {
  const repo = await checkoutAt(worktree.repo);
  const head = await findHead({ worktree, push: true, env: {} }, { fetch: false });
  const path = pathFrom(repo.root, item.file);
  const local = await planAt(repo, `refs/heads/${worktree.target}`, path);
  if (typeof head !== "string" || !local) return "same";
  const upstream = await planAt(repo, head, path);
  if (upstream?.id === local.id) return "same";
  return upstream ? stateOfItem(upstream.text, item) : "gone";
}

export function summaryOf(
  { from, to, files, insertions, deletions }: Change,
  notices: Notice[] = [],
): TaskFacts["change"] {
  const hasTests = files.some(({ path, status }) => status !== "deleted" && isTest(path));
  return { from, to, size: { files: files.length, insertions, deletions }, notices, hasTests };
}

/** What the task's agents may have written into the user's checkout, and not into their workspace. It is only advice. */
export async function strayWrites(project: EffectDependencies, { job, facts }: TaskInput): Promise<Notice[]> {
  const repo = facts.workspace?.worktree?.repo;
  const attempts = project.store.runs.ofTask(job.id).filter(({ role }) => role === "task");
  const periods = attempts.map(({ startedAt, end }): [number, number] => [startedAt, end?.at ?? Infinity]);
  const options = { planFile: job.planItem?.file, ownPaths: ownPaths(project, job.cwd) };
  const files = repo && periods.length > 0 ? await writtenInCheckout(repo, periods, options) : [];
  return files.length > 0 ? [{ kind: "written-in-checkout", files }] : [];
}
