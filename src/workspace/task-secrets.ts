// Works out what a task's project adds to the secrets of its environment, and what it takes from them.

import { join } from "node:path";
import { idOf } from "../git/cat-file.ts";
import { checkoutAround } from "../git/checkout.ts";
import { valuesHeldAt } from "../git/held-values.ts";
import { secretsInEnvFiles } from "../secrets/env-files.ts";
import type { Environments } from "../secrets/environments.ts";
import { secretValues } from "../secrets/secrets.ts";
import { includedPaths } from "./include.ts";
import type { Workspace } from "./model.ts";

interface TaskPlace {
  /** In the user's checkout. */
  cwd: string;
  worktree: Workspace["worktree"];
}

/** Call this before any process of the task starts. */
export async function learnSecrets(environments: Environments, taskId: string, place: TaskPlace): Promise<void> {
  const { cwd, worktree } = place;
  const ofEnvironment = secretValues(environments.of(taskId));
  if (!worktree && ofEnvironment.length === 0) return;
  // Work in place needs no git. Where git cannot answer, every value stays a secret.
  const repo = await checkoutAround(cwd).catch(() => null);
  if (!repo) return;
  const included = worktree ? await includedPaths(repo) : [];
  // A workspace may still hold the values of an earlier copy.
  const { copied: earlier } = environments.projectSecrets(taskId);
  const copied = [
    ...new Set([...earlier, ...(await secretsInEnvFiles(included.map((path) => join(repo.root, path))))]),
  ];
  const values = [...new Set([...ofEnvironment, ...copied])];
  const commit = values.length > 0 && (await idOf(repo, worktree?.target ? `refs/heads/${worktree.target}` : "HEAD"));
  const committed = commit ? await valuesHeldAt(repo, commit, values).catch(() => []) : [];
  environments.keepProjectSecrets(taskId, { copied, committed });
}
