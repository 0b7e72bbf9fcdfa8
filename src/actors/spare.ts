// Makes a spare workspace, and gives it to the pool.

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { inTurn, requireBranch } from "../git/checkout.ts";
import type { SpareInput, SparePlace } from "../machines/spare.ts";
import { repositoryOf } from "../workspace/diff.ts";
import { addSpare, listPool, spareHolder } from "../workspace/pool.ts";
import { lendAtCommit, returnLent } from "../workspace/scratch.ts";
import { setupAt } from "../workspace/setup.ts";
import { endSetup } from "../workspace/setup-state.ts";
import { learnSecrets } from "../workspace/task-secrets.ts";
import type { EffectDependencies } from "./dependencies.ts";
import { mostIdle, setupSettingsOf, workspaceOf, worktreeOf } from "./task/task-files.ts";

export function makeSpare(
  project: EffectDependencies,
  { model, loopId, runId, wanted }: SpareInput,
): Promise<SparePlace | null> {
  const { stateDir, environments } = project;
  const holder = spareHolder(runId);
  return inTurn(holder, async () => {
    const [worktree, settings] = [worktreeOf(project, model), setupSettingsOf(model)];
    const repo = await repositoryOf(workspaceOf(model));
    const { commit } = await requireBranch(repo, worktree.target ?? "");
    const setup = await setupAt(repo, commit, settings);
    if (!setup || !addSpare(stateDir, repo, holder, wanted)) return null;
    await learnSecrets(environments, loopId, { cwd: model.job.cwd, worktree });
    const { root } = await lendAtCommit({ stateDir, repo, kind: "agent", holder, commit, setup });
    const cwd = join(root, settings.folder);
    mkdirSync(cwd, { recursive: true });
    return { cwd, setup: setup.command };
  });
}

/** It waits for a `makeSpare` that was told to stop. */
export function returnSpare(
  project: EffectDependencies,
  { runId, passed }: SpareInput & { passed: boolean },
): Promise<void> {
  const holder = spareHolder(runId);
  return inTurn(holder, async () => {
    const held = listPool(project.stateDir).find((workspace) => workspace.holder === holder);
    if (held) await endSetup(held.root, passed).finally(() => returnLent(project.stateDir, holder, mostIdle(project)));
  });
}
