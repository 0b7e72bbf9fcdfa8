// Lends a gate's trial a workspace to run in, and reads what came of it.

import { mkdirSync } from "node:fs";
import { join, relative } from "node:path";
import { messageOf } from "../../contract/refusal.ts";
import type { Checkout } from "../../git/git.ts";
import { realPath } from "../../git/paths.ts";
import { withNewTests, withOldTests } from "../../git/tests.ts";
import { commitTree } from "../../git/trees.ts";
import { tickedTree } from "../../landing/candidate.ts";
import type { TrialInput, TrialOutcome, TrialPlace } from "../../machines/task/effects.ts";
import type { RunFacts } from "../../machines/worker/facts.ts";
import { RunFiles } from "../../os/run-files.ts";
import { outputTail } from "../../process/output.ts";
import { plainText } from "../../text/text.ts";
import { diffBetween, repositoryOf } from "../../workspace/diff.ts";
import { ignoredWork } from "../../workspace/ignored.ts";
import { checkoutOfSnapshot, commitOfSnapshot, copyIgnored } from "../../workspace/in-place.ts";
import { statusWithIgnored } from "../../workspace/nested.ts";
import { entryOf, workspaceAround } from "../../workspace/pool.ts";
import { type Lent, lendAtCommit, returnLent } from "../../workspace/scratch.ts";
import { setupAt } from "../../workspace/setup.ts";
import { endSetup } from "../../workspace/setup-state.ts";
import { besideAgent } from "../../workspace/workspace.ts";
import type { EffectDependencies } from "../dependencies.ts";
import { interruptionOf } from "./post-mortem.ts";
import { ticksOf } from "./submission.ts";
import { mostIdle, setupSettingsOf, workspaceOf, worktreeOf } from "./task-files.ts";

const OUTPUT_BYTES = 6000;
const PASSED_OUTPUT_CHARS = 500;
/** Checks that hold a port or a database for only a moment may have passed side by side by luck. */
const IN_USE = /EADDRINUSE|EBUSY|(?:already|is) (?:in use|allocated|locked)|being accessed by other|deadlock/i;

export async function openTrial(project: EffectDependencies, task: TrialInput): Promise<TrialPlace | null> {
  const { job, facts, trial } = task;
  const workspace = workspaceOf(task);
  if (trial.where === "work" && !workspace.worktree) return { cwd: workspace.cwd, diff: "", setup: null };
  // The workspace is the trial's already if its setup has just ended, or an earlier daemon left a run there.
  const run = runOf(project, task);
  if (run?.role === "setup" && run.end && !(await noteSetup(project, run))) return null;
  if (trial.where === "copy" && !facts.change)
    throw new Error(`--review needs a git repository to see the change, and ${workspace.cwd} is in none`);
  const change = trial.where === "copy" && facts.change ? await diffBetween(workspace, facts.change) : "";
  const diff = project.environments.secretsOf(job.id).mask(change);
  if (run) return { cwd: run.cwd, diff, setup: run.role === "setup" && !run.end ? run.title : null };

  const { root, setup } = await lend(project, task);
  const ownRoot = workspace.worktree?.path ?? (await repositoryOf(workspace)).root;
  const cwd = join(root, relative(realPath(ownRoot), realPath(workspace.cwd)));
  mkdirSync(cwd, { recursive: true });
  return { cwd, diff, setup };
}

async function lend(project: EffectDependencies, task: TrialInput): Promise<Lent> {
  const { job, facts, trial } = task;
  const workspace = workspaceOf(task);
  const { stateDir } = project;
  const repo = await repositoryOf(workspace);
  const loan = { stateDir, repo, holder: job.id, afresh: trial.afresh };
  if (trial.where === "copy") {
    const commit = await commitTree(repo, `${facts.change?.to}^{tree}`, [], "The work under review");
    return lendAtCommit({ ...loan, kind: "scratch", commit, setup: null, afresh: true });
  }
  if (workspace.worktree) {
    const { branch, keeper } = worktreeOf(project, task);
    const mixed = (await mixedTree(repo, task)) ?? (await treeToLand(repo, task));
    // The merge queue's checks run on a candidate, and so do those that settle whether its failure there was its own.
    const candidate = mixed ? null : (facts.entry?.checking ?? facts.work?.candidate);
    const plain =
      trial.where === "base" ? (candidate?.parent ?? keeper.read()?.base) : (candidate?.commit ?? facts.work?.tip);
    const commit =
      mixed && plain ? await commitTree(repo, mixed, [plain], "The task's change, as it is checked") : plain;
    if (!commit) throw new Error(`${branch} has no commit to check`);
    const setup = await setupAt(repo, commit, setupSettingsOf(task));
    return lendAtCommit({ ...loan, kind: "check", commit, branch, setup });
  }
  const before = facts.before?.tree;
  if (!before) throw new Error(`There is no record of the files in ${workspace.cwd} as they were before the task`);
  const checkout = await checkoutOfSnapshot(workspace.cwd, before);
  const commit = await commitOfSnapshot(checkout, (await mixedTree(checkout, task)) ?? before);
  const setup = job.hooks.setup ? { command: job.hooks.setup, digest: before } : null;
  const lent = await lendAtCommit({ ...loan, kind: "scratch", commit, setup, afresh: true });
  await copyIgnored(repo, lent.root, stateDir);
  return lent;
}

/** For a check before the merge queue, if the plan is to have a tick that the work's own commit lacks. */
async function treeToLand(repo: Checkout, { job, facts: { entry, work }, trial }: TrialInput): Promise<string | null> {
  const isBeforeQueue = trial.where === "work" && job.land === "merge" && !entry && !work?.candidate;
  return isBeforeQueue && work?.tip && ticksOf(job).length > 0 ? tickedTree(repo, work.tip, ticksOf(job)) : null;
}

/** For a trial that takes its code from one side of the change, and tests from the other. */
async function mixedTree(repo: Checkout, { trial, facts: { change } }: TrialInput): Promise<string | null> {
  if (!change) return null;
  if (trial.where === "new-tests") return withNewTests(repo, change);
  if (trial.where !== "old-tests") return null;
  const tests = change.notices.flatMap((notice) => (notice.kind === "tests-weakened" ? notice.tests : []));
  const checkFiles = change.notices.flatMap((notice) => (notice.kind === "check-changed" ? notice.files : []));
  return withOldTests(
    repo,
    change,
    tests.map(({ path }) => path),
    checkFiles,
  );
}

/** Tells the pool how a setup went. Resolves to whether it passed. */
async function noteSetup({ stateDir }: EffectDependencies, { cwd, end }: RunFacts): Promise<boolean> {
  const [root, passed] = [workspaceAround(cwd, stateDir), end?.outcome === "succeeded"];
  if (root) await endSetup(root, passed);
  return passed;
}

export async function closeTrial(project: EffectDependencies, task: TrialInput): Promise<TrialOutcome | null> {
  const run = runOf(project, task);
  const hasOutcome = run?.end && !(run.role === "setup" && (await noteSetup(project, run)));
  const outcome = hasOutcome ? await outcomeOf(project, task, run) : null;
  // A baseline for work in place has a copy of every ignored file, which is not worth keeping.
  const isCopyOfCheckout = task.trial.role === "baseline" && !workspaceOf(task).worktree;
  await returnLent(project.stateDir, task.job.id, isCopyOfCheckout ? 0 : mostIdle(project)).catch((error) =>
    project.health.warn(messageOf(error), { taskId: task.job.id }),
  );
  return outcome;
}

async function outcomeOf(project: EffectDependencies, task: TrialInput, run: RunFacts): Promise<TrialOutcome> {
  const { role, program, where } = task.trial;
  const { outcome, detail, exitCode = null, at: endedAt = 0 } = run.end ?? {};
  const failure = outcome === "succeeded" ? null : (detail ?? "it did not run");
  const plain = {
    ...{ role, runId: run.id, endedAt, exitCode, failure, output: "", overlapped: false, interruption: null },
    ...(task.trial.turn === "alone" && { wasAlone: true as const }),
  };
  if ("profile" in program) {
    const interruption = failure ? interruptionOf(project, task, run) : null;
    return { ...plain, output: await messageOfReviewer(project, run), interruption };
  }
  const output = await tailOf(project, run, "stdout", "stderr");
  if (!failure) return { ...plain, output: output.slice(-PASSED_OUTPUT_CHARS) };
  const overlapped = project.store.runs.alongside(run).some(({ role }) => role === "verify");
  const root = where === "work" && workspaceOf(task).worktree ? workspaceAround(run.cwd, project.stateDir) : null;
  return {
    ...plain,
    output,
    overlapped,
    ...(overlapped && !IN_USE.test(output) && project.store.runs.havePassedSideBySide(run) && { canShare: true }),
    ...(run.role === "setup" && { setupFailed: true, failure: `\`${run.title}\` failed: ${failure}` }),
    ...(root && !entryOf(root)?.isFresh && { wasWarm: true }),
    ...(root && { lacked: await ignoredFilesOf(project, task) }),
  };
}

function ignoredFilesOf(project: EffectDependencies, task: TrialInput): Promise<string[]> {
  const work = besideAgent(worktreeOf(project, task), async (open) => ignoredWork(open, await statusWithIgnored(open)));
  // It is only advice, and a person may have removed the worktree.
  return work.then(
    ({ files, bulk }) => [...files, ...bulk],
    () => [],
  );
}

function runOf({ store }: EffectDependencies, { facts: { run } }: TrialInput): RunFacts | undefined {
  return run?.step === "trial" ? store.runs.get(run.id) : undefined;
}

function messageOfReviewer(project: EffectDependencies, run: RunFacts): Promise<string> | string {
  return run.dialect.like ? run.progress.text : tailOf(project, run, "stdout");
}

async function tailOf({ stateDir }: EffectDependencies, { id }: RunFacts, ...pipes: ("stdout" | "stderr")[]) {
  const tails = pipes.map((pipe) => outputTail(new RunFiles(stateDir, id), pipe, OUTPUT_BYTES).catch(() => ""));
  return plainText((await Promise.all(tails)).join("")).trim();
}
