// What a person's commands do to the record of a task that is not running. The chart says when each is allowed.

import { failureOf } from "../../contract/failures.ts";
import { NO_USAGE } from "../../contract/usage.ts";
import { approval } from "../gates/approval.ts";
import { GATES, verdictOf, withVerdict } from "../gates/index.ts";
import { review } from "../gates/review.ts";
import { failedAs, HANDED_IN, hasLanded, NEW_ROUND, NO_FEEDBACK, type TaskFacts, type Work } from "./record.ts";

/** Whether a task that did not succeed has only to go through its gates and land. */
export function hasFinishedWork({ work, ending }: TaskFacts): boolean {
  return work !== null && ending !== null && ending.status !== "succeeded" && !failureOf(ending)?.needsAgent;
}

export function isRejected({ verdicts }: TaskFacts): boolean {
  return verdicts.some(({ gate, passed }) => gate === approval.name && !passed);
}

/** Whether a task that has ended has work that a person's word could land. A secret must be taken out first. */
export function canBeApproved(facts: TaskFacts): boolean {
  const { work, ending, workspace, pullRequest } = facts;
  if (!work || ending?.reason === "secret") return false;
  if (ending?.status === "succeeded") return Boolean(workspace?.worktree) && !hasLanded(facts) && !pullRequest;
  return hasFinishedWork(facts) || overruledGates(facts).length > 0;
}

/** Whether the way in which a task ended asks for a person. Whoever cancelled it, or turned its work down, knows. */
export function canBeDismissed(facts: TaskFacts): boolean {
  const { ending, notices, change, failedHook } = facts;
  if (!ending || ending.dismissed) return false;
  const isKept = hasFinishedWork(facts) && (!isRejected(facts) || ending.cause === "taken-over");
  return ending.status === "failed" || isKept || Boolean(failedHook || notices.length || change?.notices.length);
}

/** A task that is queued again gets new budgets and retries. Its workspace, session and feedback carry over. */
export function requeued(facts: TaskFacts, work: Work | null): TaskFacts {
  // The settings may have changed, or what the check needs been mended. Only a review costs money to repeat.
  const verdicts = facts.verdicts.filter(({ gate, passed, byPerson }) => passed && (byPerson || gate === review.name));
  // What has changed in the checkout since the task succeeded there is not its work.
  const succeededInPlace = facts.ending?.status === "succeeded" && !facts.workspace?.worktree;
  return {
    ...facts,
    ...NEW_ROUND,
    round: facts.round + 1,
    // If finished work fails a gate, the attempt that mends it is the first of this round.
    spent: { ms: 0, usage: NO_USAGE, attempts: work ? 0 : 1, freeRetries: {} },
    before: succeededInPlace ? null : facts.before,
    work,
    verdicts,
  };
}

/** Approves `work`, which is what the workspace holds now, and overrules the gates that objected to it. */
export function approved(facts: TaskFacts, work: Work): TaskFacts {
  const verdicts = [...overruledGates(facts), approval].reduce(
    (verdicts, gate) => withVerdict({ work, verdicts }, gate, { passed: true, detail: "approved", byPerson: true }),
    facts.verdicts,
  );
  // Work that the target has since broken gets its retries afresh. A person's own edit buys no attempt, which might undo it.
  const attempts = work.id === facts.work?.id ? 0 : facts.spent.attempts;
  const report = { ...facts.report, unfinished: undefined, isOverruled: true as const };
  return { ...facts, work, verdicts, report, waiting: null, spent: { ...facts.spent, attempts } };
}

/** Turns down the work, if there is any. No later loop then lands it: only `retry` and `approve` can. */
export function rejected(facts: TaskFacts, detail: string): TaskFacts {
  return { ...facts, verdicts: withVerdict(facts, approval, { passed: false, detail, byPerson: true }) };
}

export function cancelled(facts: TaskFacts, detail: string): TaskFacts {
  return { ...rejected(facts, detail), waiting: null, ending: failedAs("cancelled", detail) };
}

/** Whatever a person leaves in the workspace is theirs to hand back, with `retry`. */
export function takenOver(facts: TaskFacts): TaskFacts {
  const { work, ending } = facts;
  if (!ending || ending.status === "succeeded") return facts;
  // The agent's word was on the work as it left it.
  const report = { ...facts.report, status: null, unfinished: undefined };
  const handedIn = { ...facts, report, work: work ?? HANDED_IN, ending: { ...ending, cause: "taken-over" as const } };
  return rejected(handedIn, "a person took it over");
}

/** The next attempt goes on in `session`, with nothing to hear but a person's message. */
export function sentBack(facts: TaskFacts, session: TaskFacts["session"]): TaskFacts {
  return { ...facts, session, work: null, feedback: NO_FEEDBACK, waiting: null };
}

function overruledGates(facts: TaskFacts) {
  return GATES.filter((gate) => gate.canBeOverruled && verdictOf(facts, gate)?.passed === false);
}
