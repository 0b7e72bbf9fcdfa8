import { isEarlier, mergeRemoteBase, pullBranch, remoteTip } from "../../../forge/branch.ts";
import { feedbackFor } from "../../../forge/feedback.ts";
import type { Pull } from "../../../forge/forge.ts";
import type { PullRequest } from "../../../forge/model.ts";
import {
  judgeChecks,
  type MissingChecks,
  namesOf,
  type PullRequestStatus,
} from "../../../machines/task/pull-request.ts";
import type { Ending } from "../../../machines/task/record.ts";
import { failedAs, SUCCEEDED } from "../../../machines/task/record.ts";
import { Secrets } from "../../../secrets/secrets.ts";
import { oneLine } from "../../../text/text.ts";
import type { EffectDependencies } from "../../dependencies.ts";
import { endedBy, forgeStep } from "./step.ts";

/** Takes one look at the task's pull request, its checks and its reviews. */
export const watch = forgeStep(async (project, { job, facts, forge, remotes, worktree }) => {
  const known = facts.pullRequest;
  if (!known) throw new Error("the task has no pull request");
  const pull = await forge.pull(known.number);
  const { url, state, head } = pull;
  if (state !== "open") {
    const hasAll = !(await isEarlier(worktree, head, known.pushed));
    return endedBy({ ...known, state, pushed: hasAll ? known.pushed : head }, worktree, hasAll);
  }
  // For a while after a push the forge still names the commit before it, whose checks say nothing of the work.
  if (head !== known.head && head !== (await remoteTip(worktree, remotes))) return { result: "pending" };

  const before = head === known.head ? known : { ...known, head, since: Date.now(), checks: [] };
  const found = await pull.checks();
  const secrets = new Secrets(remotes.env);
  const shown = (name: string) => oneLine(secrets.mask(name), 80) || "a check";
  const checks = found.map(({ name, state }) => ({ name: shown(name), state }));
  const pullRequest: PullRequest = {
    ...before,
    url,
    checks,
    hadChecks: known.hadChecks || checks.length > 0,
    needs: undefined,
  };
  const ended = (ending: Ending, more?: object): PullRequestStatus => ({
    result: "ended",
    ending,
    pullRequest,
    ...more,
  });
  const cause = loopHasStopped(project, job.id) ? "loop-stopped" : undefined;

  // GitHub does not run a pull request's workflows while it has conflicts.
  if (pull.mergeable === false) {
    await pullBranch(worktree, remotes);
    const merged = await mergeRemoteBase(worktree, pull.base, remotes);
    if (merged?.result === "conflict")
      return ended(failedAs("conflict", merged.detail, cause ?? (merged.isRepeat ? "unresolved" : undefined)));
    if (merged) return { result: "behind", pullRequest };
  }

  const waitedMs = Date.now() - before.since;
  const seen = {
    checks,
    before: before.checks,
    waitedMs,
    graceMs: job.checksGrace,
    mergeable: pull.mergeable === true,
  };
  const looksGreen = ["passed", "none"].includes(judgeChecks(seen).result);
  const missing = looksGreen ? await missingChecks(pull, pullRequest, shown) : undefined;
  const verdict = judgeChecks(seen, missing);

  const requests = await pull.changeRequests();
  const fresh = requests.filter(({ id }) => !known.answered.some((answer) => answer.id === id));
  if (verdict.result === "failed" || fresh.length > 0) {
    const failed = found.filter((check) => check.state === "failed");
    const feedback = await feedbackFor(failed, fresh, secrets);
    await pullBranch(worktree, remotes);
    if (!cause) pullRequest.answered = [...known.answered, ...fresh.map(({ id }) => ({ id, head }))];
    const ending = fresh[0]
      ? failedAs("review", `${oneLine(fresh[0].reviewer)} asked for changes to ${url}`, cause)
      : failedAs("checks", `${oneLine(namesOf(checks, "failed").join(", "))} failed on ${url}`, cause);
    return ended(ending, { feedback });
  }
  const ignored = requests.find(({ id }) => known.answered.some((answer) => answer.id === id && answer.head === head));
  if (ignored) {
    const detail = `${oneLine(ignored.reviewer)} asked for changes to ${url}, and the agent made none. \`unwedge tell\` it what to do`;
    return ended(failedAs("review", detail, "review-ignored"));
  }

  switch (verdict.result) {
    case "pending":
      return {
        result: "pending",
        pullRequest: { ...pullRequest, needs: verdict.detail && `${url} ${verdict.detail}` },
      };
    case "passed": {
      const names = missing?.likely ?? [];
      return ended(SUCCEEDED, names.length > 0 ? { notice: { kind: "forge-checks-missing", names } } : {});
    }
    case "none":
      return ended(SUCCEEDED, { notice: { kind: "no-forge-check" } });
    case "stuck":
      return ended(failedAs("land", `${url} ${verdict.detail}`));
  }
});

/** `shown` makes a check's name as the task's record has it. */
async function missingChecks(pull: Pull, known: PullRequest, shown: (name: string) => string): Promise<MissingChecks> {
  const { checks, hadChecks, failedBefore = [] } = known;
  const missing = (names: string[]) =>
    [...new Set(names.map(shown))].filter((name) => !checks.some((check) => check.name === name));
  const likely = missing([...failedBefore, ...(await pull.usualChecks())]);
  if (hadChecks && checks.length === 0) likely.push("any check");
  return { required: missing(await pull.requiredChecks()), likely };
}

/** A task goes on waiting after its loop has stopped. It may not spend more then, since the loop's limits no longer hold it. */
function loopHasStopped({ store }: EffectDependencies, id: string): boolean {
  const { loopId, retriedByHand } = store.tasks.get(id) ?? {};
  const loop = store.note("driver")?.loop;
  return Boolean(loopId) && !retriedByHand && (loop?.id !== loopId || Boolean(loop?.stop));
}
