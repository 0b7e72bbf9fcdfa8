// Where a project meets the sandbox, apart from starting its workers.

import { rmdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../actors/environments.ts";
import { requireBubblewrap } from "../actors/sandbox/bubblewrap.ts";
import { withConfinedHooks } from "../actors/sandbox/git-hooks.ts";
import { ownCheckout } from "../actors/sandbox/layout.ts";
import { messageOf, Refusal } from "../contract/refusal.ts";
import { confinementOf } from "../machines/iteration/assignments.ts";
import type { TaskInput } from "../machines/iteration/effects.ts";
import type { Job } from "../machines/iteration/job.ts";
import type { Worktree } from "../machines/iteration/workspace.ts";
import { CONFIG_FILE } from "../settings/config-file.ts";
import type { Services } from "./services.ts";

/** Refuses work that asks for a sandbox where there can be none, while the user is looking. */
export async function checkSandbox({ sandbox }: Pick<Job, "sandbox">, env: Env): Promise<void> {
  if (!sandbox) return;
  await requireBubblewrap(env).catch((error) => Promise.reject(new Refusal(400, `${messageOf(error)}.`, "sandbox")));
}

/** Runs a git step with the environment for the repository's hooks, which are confined if the task is. */
export function withHookEnv<T>(
  { environments, stateDir }: Pick<Services, "environments" | "stateDir">,
  task: TaskInput,
  { path: cwd }: Worktree,
  step: (env: Env) => Promise<T>,
): Promise<T> {
  const [env, confinement] = [environments.of(task.job.id), confinementOf(task)];
  if (!confinement || !task.job.gitHooks) return step(env);
  return withConfinedHooks({ ...confinement, command: ["git"], cwd, env, like: null, stateDir }, step);
}

/** Removes the empty folder that a sandbox keeps in place of a missing unwedge.yaml, once no run is at work in place. */
export function tidyAfterSandbox({ store, root, stateDir }: Pick<Services, "store" | "root" | "stateDir">): void {
  const placeholder = join(root, CONFIG_FILE);
  try {
    if (!statSync(placeholder).isDirectory()) return;
    if (store.runs.unfinished().every(({ cwd }) => ownCheckout(cwd, stateDir))) rmdirSync(placeholder);
  } catch {
    // There is none.
  }
}
