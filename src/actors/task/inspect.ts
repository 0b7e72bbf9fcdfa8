import { changedCheckFiles } from "../../git/check-files.ts";
import type { Inspection, TaskInput } from "../../machines/task/effects.ts";
import { Secrets } from "../../secrets/secrets.ts";
import { commitWork } from "../../workspace/commit.ts";
import { branchTip } from "../../workspace/diff.ts";
import { describeInPlace } from "../../workspace/in-place.ts";
import type { Change } from "../../workspace/model.ts";
import type { EffectDependencies } from "../index.ts";
import { withHookEnv } from "./sandbox.ts";
import { fingerprintOf, ownPaths, workspaceOf, writeSummary } from "./task-files.ts";

export async function inspect(project: EffectDependencies, task: TaskInput): Promise<Inspection> {
  const { job, facts } = task;
  await writeSummary(task);
  const change = await changeOf(project, task);
  const before = facts.before?.fingerprint;
  const after = !change && before && job.expectsChange ? await fingerprintOf(project, task) : null;
  const attempt = facts.attemptRunId ? project.store.runs.get(facts.attemptRunId) : undefined;
  const { worktree } = workspaceOf(task);
  return {
    change,
    commit: worktree && (await branchTip(worktree)),
    changed: change ? change.files.length > 0 : after === null ? null : after !== before,
    checkFiles: change && job.verify ? await changedCheckFiles(job.verify, workspaceOf(task).cwd, change) : [],
    denied: Boolean(attempt?.progress.denied.length),
  };
}

export async function changeOf(project: EffectDependencies, task: TaskInput): Promise<Change | null> {
  const { title, gitHooks, planItem, id } = task.job;
  const { cwd, worktree } = workspaceOf(task);
  if (worktree) {
    const secrets = new Secrets(project.environments.of(id));
    return withHookEnv(project, task, worktree, (env) =>
      commitWork(worktree, { title, planItem, gitHooks, env, secrets }),
    );
  }
  const tree = task.facts.before?.tree;
  // Work in place lands nowhere, so it is not searched for secrets.
  return tree ? describeInPlace(cwd, tree, { planFile: planItem?.file, ownPaths: ownPaths(project, cwd) }) : null;
}
