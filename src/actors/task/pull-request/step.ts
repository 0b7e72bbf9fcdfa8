// What the two steps of a pull request have in common.

import { ForgeUnavailable } from "../../../forge/errors.ts";
import type { Pull } from "../../../forge/forge.ts";
import type { PullRequest } from "../../../forge/model.ts";
import { type Destination, findDestination } from "../../../forge/repository.ts";
import type { TaskInput } from "../../../machines/task/model.ts";
import { namesOf, type PullRequestStatus } from "../../../machines/task/pull-request.ts";
import { failedAs, SUCCEEDED } from "../../../machines/task/record.ts";
import type { Worktree } from "../../../workspace/model.ts";
import type { EffectDependencies } from "../../dependencies.ts";
import { worktreeOf } from "../task-files.ts";

export interface ForgeTask extends TaskInput, Destination {
  worktree: Worktree;
}

/** Makes a step into an effect, for which a rate limit or an outage is an answer and not a failure. */
export function forgeStep(step: (project: EffectDependencies, task: ForgeTask) => Promise<PullRequestStatus>) {
  return async (project: EffectDependencies, task: TaskInput): Promise<PullRequestStatus> => {
    const worktree = worktreeOf(project, task);
    try {
      const env = project.environments.of(task.job.id);
      const destination = await findDestination(worktree.repo, env, worktree.target ?? "", task.facts.pullRequest);
      return await step(project, { ...task, ...destination, worktree });
    } catch (error) {
      if (!(error instanceof ForgeUnavailable)) throw error;
      return { result: "unavailable", until: error.until, detail: error.message };
    }
  };
}

/** The facts of a pull request whose checks are waited for from now on. */
export function factsOf({ facts, base }: ForgeTask, { number, url, state }: Pull, pushed: string): PullRequest {
  const { answered = [], hadChecks = false, checks = [] } = facts.pullRequest ?? {};
  const failedBefore = namesOf(checks, "failed");
  const wait = { head: pushed, since: Date.now(), checks: [] };
  return { number, url, repository: base.path, state, pushed, ...wait, hadChecks, failedBefore, answered };
}

/** For a pull request that a person has merged or closed. `hasAll` says whether it had all of the task's commits. */
export function endedBy(pullRequest: PullRequest, { branch }: Worktree, hasAll: boolean): PullRequestStatus {
  const { state, url } = pullRequest;
  const ending =
    state === "closed"
      ? failedAs("cancelled", `${url} was closed without being merged. The work is kept on ${branch}`)
      : hasAll
        ? SUCCEEDED
        : failedAs("land", `${url} was merged without the latest commits of ${branch}. A retry opens another for them`);
  return { result: "ended", ending, pullRequest };
}
