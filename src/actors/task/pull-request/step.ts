// What the two steps of a pull request have in common.

import { ForgeUnavailable } from "../../../forge/errors.ts";
import type { Forge } from "../../../forge/gh.ts";
import type { PullRequest } from "../../../forge/model.ts";
import type { Pull } from "../../../forge/pulls.ts";
import { findForge } from "../../../forge/repository.ts";
import type { TaskInput } from "../../../machines/task/model.ts";
import type { PullRequestStatus } from "../../../machines/task/pull-request.ts";
import { failedAs, SUCCEEDED } from "../../../machines/task/record.ts";
import type { Worktree } from "../../../workspace/model.ts";
import type { EffectDependencies } from "../../dependencies.ts";
import { worktreeOf } from "../task-files.ts";

interface ForgeTask extends TaskInput {
  forge: Forge;
  worktree: Worktree;
}

/** Makes a step into an effect, for which a rate limit or an outage is an answer and not a failure. */
export function forgeStep(step: (project: EffectDependencies, task: ForgeTask) => Promise<PullRequestStatus>) {
  return async (project: EffectDependencies, task: TaskInput): Promise<PullRequestStatus> => {
    const worktree = worktreeOf(project, task);
    try {
      const forge = await findForge(worktree.repo, project.environments.of(task.job.id));
      return await step(project, { ...task, forge, worktree });
    } catch (error) {
      if (!(error instanceof ForgeUnavailable)) throw error;
      return { result: "unavailable", until: error.until, detail: error.message };
    }
  };
}

/** The facts of a pull request whose checks are waited for from now on. */
export function factsOf(pull: Pull, pushed: string, earlier: PullRequest | null): PullRequest {
  const { number, url, state } = pull;
  const { answered = [], hadChecks = false } = earlier ?? {};
  return { number, url, state, pushed, head: pushed, since: Date.now(), checks: [], hadChecks, answered };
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
