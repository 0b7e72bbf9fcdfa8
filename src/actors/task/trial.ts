// Gives a gate's trial a folder to run in, and reads what came of it.

import { messageOf } from "../../contract/refusal.ts";
import type { TrialInput, TrialOutcome, TrialPlace } from "../../machines/task/effects.ts";
import type { RunFacts } from "../../machines/worker/facts.ts";
import { RunFiles } from "../../os/run-files.ts";
import { outputTail } from "../../process/output.ts";
import { Secrets } from "../../secrets/secrets.ts";
import { plainText } from "../../text/text.ts";
import { closeBaseline, openBaseline } from "../../workspace/baseline.ts";
import { closeCopy, diffBetween, openCopy } from "../../workspace/diff.ts";
import { discardCheckLeftovers } from "../../workspace/leftovers.ts";
import type { EffectDependencies } from "../dependencies.ts";
import { interruptionOf } from "./post-mortem.ts";
import { workspaceOf, worktreeOf } from "./task-files.ts";

const OUTPUT_BYTES = 6000;

/** A run that an earlier daemon left keeps the folder that it has. */
export async function openTrial(project: EffectDependencies, task: TrialInput): Promise<TrialPlace> {
  const { job, facts, trial } = task;
  const { stateDir, environments } = project;
  const workspace = workspaceOf(task);
  const adoptedIn = runOf(project, task)?.cwd;
  if (trial.where === "workspace") return { cwd: workspace.cwd, diff: "" };
  if (trial.where === "base") {
    const source = workspace.worktree ? worktreeOf(project, task) : null;
    return {
      cwd: adoptedIn ?? (await openBaseline(workspace.cwd, source, facts.before?.tree ?? null, stateDir)),
      diff: "",
    };
  }
  if (!facts.change)
    throw new Error(`--review needs a git repository to see the change, and ${workspace.cwd} is in none`);
  const diff = new Secrets(environments.of(job.id)).mask(await diffBetween(workspace, facts.change));
  return { cwd: adoptedIn ?? (await openCopy(workspace, facts.change, stateDir)), diff };
}

export async function closeTrial(project: EffectDependencies, task: TrialInput): Promise<TrialOutcome | null> {
  await tidy(project, task);
  const run = runOf(project, task);
  if (!run?.end) return null;
  const { outcome, detail, exitCode, at } = run.end;
  const passed = outcome === "succeeded";
  const isReviewer = "profile" in task.trial.program;
  return {
    role: run.role,
    endedAt: at,
    exitCode,
    failure: passed ? null : (detail ?? "it did not run"),
    output: isReviewer
      ? await messageOfReviewer(project, run)
      : passed
        ? ""
        : await tailOf(project, run, "stdout", "stderr"),
    overlapped: !passed && project.store.runs.alongside(run).some(({ role }) => role === "verify"),
    interruption: isReviewer && !passed ? interruptionOf(project, task, run) : null,
  };
}

async function tidy(project: EffectDependencies, task: TrialInput): Promise<void> {
  const { job, facts, trial } = task;
  const workspace = workspaceOf(task);
  // A throwaway checkout that stays behind does the work no harm.
  const warn = (error: unknown) => project.health.warn(messageOf(error), { taskId: job.id });
  if (trial.where === "copy") await closeCopy(workspace, project.stateDir).catch(warn);
  else if (trial.where === "base")
    await closeBaseline(workspace, facts.before?.tree ?? null, project.stateDir).catch(warn);
  else if (workspace.worktree && facts.work?.tip)
    await discardCheckLeftovers(worktreeOf(project, task), facts.work.tip);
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
