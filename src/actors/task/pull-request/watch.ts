import { isEarlier, mergeRemoteBase, pullBranch, remoteTip } from "../../../forge/branch.ts";
import { checksOf } from "../../../forge/checks.ts";
import { feedbackFor } from "../../../forge/feedback.ts";
import type { Check } from "../../../forge/model.ts";
import { getPull } from "../../../forge/pulls.ts";
import { changeRequestsOf } from "../../../forge/reviews.ts";
import type { PullRequestStatus } from "../../../machines/task/pull-request.ts";
import { judgeChecks } from "../../../machines/task/pull-request.ts";
import type { Ending } from "../../../machines/task/record.ts";
import { failedAs, SUCCEEDED } from "../../../machines/task/record.ts";
import { Secrets } from "../../../secrets/secrets.ts";
import { oneLine } from "../../../text/text.ts";
import type { EffectDependencies } from "../../dependencies.ts";
import { endedBy, forgeStep } from "./step.ts";

/** Takes one look at the task's pull request, its checks and its reviews. */
export const watch = forgeStep(async (project, { job, facts, forge, worktree }) => {
  const known = facts.pullRequest;
  if (!known) throw new Error("the task has no pull request");
  const pull = await getPull(forge, known.number);
  const { number, url, state, head } = pull;
  if (state !== "open") {
    const hasAll = !(await isEarlier(worktree, head, known.pushed));
    return endedBy({ ...known, state, pushed: hasAll ? known.pushed : head }, worktree, hasAll);
  }
  // For a while after a push the forge still names the commit before it, whose checks say nothing of the work.
  if (head !== known.head && head !== (await remoteTip(worktree, forge.env))) return { result: "pending" };

  const before = head === known.head ? known : { ...known, head, since: Date.now(), checks: [] };
  const found = await checksOf(forge, head);
  const secrets = new Secrets(forge.env);
  const checks = found.map(({ name, state }) => ({ name: oneLine(secrets.mask(name), 80), state }));
  const pullRequest = { ...before, checks };
  const ended = (ending: Ending, more?: object): PullRequestStatus => ({
    result: "ended",
    ending,
    pullRequest,
    ...more,
  });
  const cause = loopHasStopped(project, job.id) ? "loop-stopped" : undefined;
  const seen = { checks, before: before.checks, waitedMs: Date.now() - before.since, graceMs: job.checksGrace };
  let verdict = judgeChecks({ ...seen, expected: false });
  if (verdict === "none" && checks.length === 0)
    verdict = judgeChecks({ ...seen, expected: known.hadChecks || (await checksOf(forge, pull.base.sha)).length > 0 });
  pullRequest.hadChecks ||= checks.length > 0;

  // GitHub does not run a pull request's workflows while it has conflicts.
  if (pull.conflicts) {
    await pullBranch(worktree, forge.env);
    const merged = await mergeRemoteBase(worktree, pull.base.ref, forge.env);
    if (merged?.result === "conflict")
      return ended(failedAs("conflict", merged.detail, cause ?? (merged.isRepeat ? "unresolved" : undefined)));
    return { result: merged ? "behind" : "pending", pullRequest };
  }

  const requests = await changeRequestsOf(forge, number);
  const fresh = requests.filter(({ id }) => !known.answered.some((answer) => answer.id === id));
  if (verdict === "failed" || fresh.length > 0) {
    const failed = found.filter((check) => check.state === "failed");
    const feedback = await feedbackFor(forge, number, failed, fresh);
    await pullBranch(worktree, forge.env);
    if (!cause) pullRequest.answered = [...known.answered, ...fresh.map(({ id }) => ({ id, head }))];
    const ending = fresh[0]
      ? failedAs("review", `${oneLine(fresh[0].reviewer)} asked for changes to ${url}`, cause)
      : failedAs("checks", `${namesOf(checks, "failed")} failed on ${url}`, cause);
    return ended(ending, { feedback });
  }
  const ignored = requests.find(({ id }) => known.answered.some((answer) => answer.id === id && answer.head === head));
  if (ignored) {
    const detail = `${oneLine(ignored.reviewer)} asked for changes to ${url}, and the agent made none. \`unwedge tell\` it what to do`;
    return ended(failedAs("review", detail, "review-ignored"));
  }

  switch (verdict) {
    case "pending":
      return { result: "pending", pullRequest };
    case "passed":
      return ended(SUCCEEDED);
    case "none":
      return ended(SUCCEEDED, { notice: { kind: "no-forge-check" } });
    case "cancelled":
      return ended(
        failedAs("land", `${namesOf(checks, "cancelled")} was cancelled on ${url}. Run it again, then retry`),
      );
    case "overdue":
      return ended(failedAs("land", `${namesOf(checks, "pending")} has not ended on ${url} after a day`));
  }
});

/** A task goes on waiting after its loop has stopped. It may not spend more then, since the loop's limits no longer hold it. */
function loopHasStopped({ store }: EffectDependencies, id: string): boolean {
  const { loopId, retriedByHand } = store.tasks.get(id) ?? {};
  const loop = store.note("driver")?.loop;
  return Boolean(loopId) && !retriedByHand && (loop?.id !== loopId || Boolean(loop?.stop));
}

function namesOf(checks: Check[], state: Check["state"]): string {
  return oneLine(checks.flatMap((check) => (check.state === state ? check.name : [])).join(", "));
}
