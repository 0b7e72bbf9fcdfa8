import { startFromRemote } from "../../../forge/branch.ts";
import { ignoreOutage } from "../../../forge/errors.ts";
import { checkAccess, findDestination, requireForge } from "../../../forge/repository.ts";
import type { TaskInput } from "../../../machines/task/model.ts";
import type { Worktree } from "../../../workspace/model.ts";
import type { EffectDependencies } from "../../dependencies.ts";

/** Throws, before any money is spent, if the task could not open a pull request. An outage is no reason to. */
export async function checkForge(project: EffectDependencies, { job }: TaskInput, target: string | null) {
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
