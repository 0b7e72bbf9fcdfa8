// Where a project meets the sandbox, apart from starting its workers.

import { rmdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf, Refusal } from "../../contract/refusal.ts";
import { confinementOf } from "../../machines/task/assignments.ts";
import type { Job } from "../../machines/task/job.ts";
import type { TaskInput } from "../../machines/task/model.ts";
import type { Services } from "../../project/services.ts";
import { requireBubblewrap } from "../../sandbox/bubblewrap.ts";
import { withConfinedHooks } from "../../sandbox/git-hooks.ts";
import type { Env } from "../../secrets/environments.ts";
import { CONFIG_FILE } from "../../settings/config-file.ts";
import type { Worktree } from "../../workspace/model.ts";
import { workspaceAround } from "../../workspace/pool.ts";

/** Refuses work that asks for a sandbox where there can be none, while the user is looking. */
export async function checkSandbox({ sandbox }: Pick<Job, "sandbox">, env: Env): Promise<void> {
  if (!sandbox) return;
  await requireBubblewrap(env).catch((error) => Promise.reject(new Refusal(400, `${messageOf(error)}.`, "sandbox")));
}

/** Runs a git step with the environment for the repository's hooks, which are confined if the task is. */
export function withHookEnv<T>(
  { environments, stateDir }: Pick<Services, "environments" | "stateDir">,
  task: TaskInput,
  { path: cwd }: Pick<Worktree, "path">,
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
    if (store.runs.unfinished().every(({ cwd }) => workspaceAround(cwd, stateDir))) rmdirSync(placeholder);
  } catch {
    // There is none.
  }
}
