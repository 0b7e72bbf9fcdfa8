import { tokensOf } from "../../../contract/usage.ts";
import { push, unpushedInTarget } from "../../../forge/branch.ts";
import { describe, withRecord } from "../../../forge/description.ts";
import { ForgeRefusal } from "../../../forge/errors.ts";
import type { Forge, Pull } from "../../../forge/forge.ts";
import { approval } from "../../../machines/gates/approval.ts";
import { hasPassed, verdictOf } from "../../../machines/gates/index.ts";
import { review } from "../../../machines/gates/review.ts";
import type { TaskInput } from "../../../machines/task/model.ts";
import { Secrets } from "../../../secrets/secrets.ts";
import { oneLine, plural } from "../../../text/text.ts";
import { formatCount, formatDollars } from "../../../text/units.ts";
import { describeNotice } from "../../../ui/format/notices.ts";
import { endedBy, factsOf, forgeStep } from "./step.ts";

/** Pushes the branch, and opens its pull request unless the forge has one for it. So it can be repeated after a crash. */
export const publish = forgeStep(async (_, task) => {
  const { job, facts, forge, remotes, worktree } = task;
  const { branch, target } = worktree;
  const known = facts.pullRequest;
  const tip = facts.work?.tip ?? "";
  const pulls = await forge.pullsOf(branch);
  const open = pulls.find(({ state }) => state === "open");
  if (!open) {
    if (known?.state === "merged" && known.pushed === tip) return endedBy(known, worktree, true);
    // One whose end the task has already reported is history: a person has since asked for a retry, or for more work.
    const ended = pulls.find(({ number, head }) =>
      number === known?.number ? known.state === "open" : number > (known?.number ?? 0) && head === tip,
    );
    if (ended) {
      const hasAll = tip === ended.head || tip === known?.pushed;
      return endedBy(factsOf(task, ended, hasAll ? tip : ended.head), worktree, hasAll);
    }
  }

  const unpushed = open ? 0 : await unpushedInTarget(worktree, remotes);
  const pushed = await push(worktree, tip, job.title, known?.pushed ?? null, remotes);
  if (!pushed) return { result: "behind" };
  const secrets = new Secrets(remotes.env);
  const record = recordOf(task);
  const body = open && withRecord(open.body, record, secrets);
  if (body && body !== open.body) await open.setBody(body);
  const pull =
    open ??
    (await openPull(forge, branch, {
      base: target ?? "",
      title: oneLine(secrets.mask(job.title)) || job.id,
      body: describe(facts.report.account, record, secrets),
    }));
  return {
    result: "pushed",
    pullRequest: factsOf(task, pull, pushed),
    notice: unpushed > 0 ? { kind: "unpushed-commits", count: unpushed, target: target ?? "" } : undefined,
  };
});

/** A forge allows one open pull request for a branch and its base. If another request has just opened it, that one is used. */
async function openPull(forge: Forge, ...[branch, fields]: Parameters<Forge["open"]>): Promise<Pull> {
  try {
    return await forge.open(branch, fields);
  } catch (error) {
    const open = error instanceof ForgeRefusal && (await forge.pullsOf(branch)).find(({ state }) => state === "open");
    if (!open) throw error;
    return open;
  }
}

/** What a reader of the pull request should know of how its work was made. */
function recordOf({ job, facts }: TaskInput): string[] {
  const { usage } = facts.spent;
  const tokens = tokensOf(usage);
  const cost = usage.costUsd === null ? "not known" : formatDollars(usage.costUsd);
  // The names of the files in the user's checkout are not for the public.
  const notices = facts.change?.notices.filter(({ kind }) => kind !== "written-in-checkout") ?? [];
  const reviewed = verdictOf(facts, review)?.byPerson ? "overruled by a person" : "passed";
  return [
    job.verify ? `Check passed: ${job.titles[job.verify]}` : "No check was run before the push",
    ...(job.reviewer ? [`Review by a second agent: ${reviewed}`] : []),
    ...(hasPassed(facts, approval) ? ["Approved by a person before the push"] : []),
    ...notices.map((notice) => `Warning: ${describeNotice(notice)}`),
    `Cost: ${cost}${tokens ? `, ${formatCount(tokens)} tokens` : ""}`,
    `Task ${job.id}: ${plural(facts.attempt, "attempt")} by ${facts.agent}`,
  ];
}
