import { startFromRemote } from "../../../forge/branch.ts";
import { ignoreOutage } from "../../../forge/errors.ts";
import { checkAccess, findDestination, requireForge } from "../../../forge/repository.ts";
import type { TaskInput } from "../../../machines/task/model.ts";
import { isShared } from "../../../machines/task/record.ts";
import type { Worktree } from "../../../workspace/model.ts";
import type { EffectDependencies } from "../../dependencies.ts";

export const NO_PULL_REQUESTS_ON_SHARED_QUEUE =
  "--land pr does not work on a shared queue, where a task that waits could move to a host that lacks its worktree. Use a loop or `run`";

/** Throws, before any money is spent, if the task could not open a pull request. An outage is no reason to. */
export async function checkForge(project: EffectDependencies, { job, lease }: TaskInput, target: string | null) {
  if (isShared(lease)) throw new Error(NO_PULL_REQUESTS_ON_SHARED_QUEUE);
  const env = project.environments.of(job.id);
  await requireForge(job.cwd, env, target);
  await findDestination(job.cwd, env, target ?? "")
    .then((destination) => checkAccess(destination, target ?? ""))
    .catch(ignoreOutage);
}

/** Pull requests are merged on the forge, so the local target falls further behind with each. */
export function catchUpWithRemote(project: EffectDependencies, { job }: TaskInput, worktree: Worktree): Promise<void> {
  return findDestination(worktree.repo, project.environments.of(job.id), worktree.target ?? "")
    .then(({ remotes }) => startFromRemote(worktree, remotes))
    .catch(ignoreOutage);
}
