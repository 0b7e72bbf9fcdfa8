import { assertEvent } from "xstate";
import { messageOf } from "../../contract/refusal.ts";
import type { Phase } from "../../contract/status.ts";
import type { TaskReason } from "../../contract/task.ts";
import type { Stop } from "../worker/effects.ts";
import type { WorkerInput } from "../worker/setup.ts";
import type { Landing, Review } from "./effects.ts";
import type { Step, TaskFacts } from "./facts.ts";
import { backoffMs, endingFor, failed } from "./policy.ts";
import { type IterationContext, type IterationEvent, type IterationNews, iterationSetup } from "./setup.ts";
import type { Assignment } from "./steps.ts";

const { assign, enqueueActions } = iterationSetup;

type Change = Partial<IterationContext>;

/** An order to stop gives way only to a stronger one. A loop's spend is the weakest: it lets finished work land. */
const STOP_RANK: Record<Stop["reason"], number> = { cost: 0, cancelled: 1, "lease-lost": 2, internal: 3 };

export function amend({ facts }: IterationContext, change: Partial<TaskFacts>): Change {
  return { facts: { ...facts, ...change } };
}

export const save = enqueueActions(({ context, enqueue }) => enqueue({ type: "saveTask", params: context }));

/** Tells the loop driver. */
export const tell = (news: (context: IterationContext, event: IterationEvent) => IterationNews | null) =>
  enqueueActions(({ context, event, enqueue, self }) => {
    const message = news(context, event);
    if (message && self._parent) enqueue.sendTo(self._parent, { ...message, taskId: context.job.id });
  });

export const phase = (phase: Phase) => tell(() => ({ type: "task.phase", phase }));

/** Records the step before its effect begins, so that a restarted daemon goes on from it. */
export const mark = (step: Step) => [assign(({ context }) => amend(context, { step })), save];

/** Marks a step that has a worker, and names the run, unless that run is there to be adopted. */
export const begin = (step: Step) => [
  assign(({ context }) => {
    const { saved, facts, sources } = context;
    if (saved) return {};
    const runId = sources.newId();
    const attempt = step === "task" ? { attempt: facts.attempt + 1, attemptRunId: runId } : {};
    return amend(context, { step, runId, ...attempt });
  }),
  save,
];

export function workerInput(context: IterationContext, assignment: Assignment): WorkerInput {
  return { ...assignment, time: context.sources.time, saved: context.saved };
}

export const askToStart = tell(({ job, facts }) => ({
  type: "task.admit",
  agents: job.agents.map((profile) => profile.name),
  ignoreParking: job.immediate && facts.attempt === 0,
}));

export const relayReport = tell((_, event) => {
  assertEvent(event, ["answered", "spent"]);
  return event.type === "spent" ? { type: "task.spent", usage: event.usage } : { type: "task.answered" };
});

export const reportLimit = tell(({ facts, review }) =>
  review?.limit
    ? { type: "task.limited", agent: facts.agent, ...review.limit, detail: facts.ending?.detail ?? "" }
    : null,
);

export const takeStop = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "stop");
  const { stop } = event;
  const earlier = context.facts.stop;
  if (!earlier || STOP_RANK[stop.reason] > STOP_RANK[earlier.reason]) enqueue.assign(amend(context, { stop }));
  enqueue(save);
});

export const stopWorker = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "stop");
  enqueue(takeStop);
  if (event.stop.reason !== "cost" || context.facts.step === "task") enqueue.sendTo("worker", event);
});

export const stopWith = (stop: Stop) => iterationSetup.raise({ type: "stop", stop });

export const endIfStopped = assign(({ context }) => {
  const { stop, ending } = context.facts;
  return stop && (stop.reason !== "cost" || !ending) ? amend(context, { ending: endingFor(stop) }) : {};
});

export function fail(context: IterationContext, reason: TaskReason, error: unknown): Change {
  return amend(context, { ending: failed(reason, messageOf(error)) });
}

export function takeLanding(context: IterationContext, landing: Landing): Change {
  if ("detail" in landing) return fail(context, landing.result, landing.detail);
  return landing.result === "landed" ? amend(context, { landed: true }) : { unverified: true };
}

export function takeReview(context: IterationContext, review: Review): Change {
  const { note, session, savedRef } = review;
  const savedRefs = [...new Set([...context.facts.savedRefs, ...(savedRef ? [savedRef] : [])])];
  return { review, ...amend(context, { note, session, savedRefs }) };
}

export const chargeRetry = assign(({ context }) => {
  const { job, facts, sources } = context;
  const retryAt = sources.time.epoch() + backoffMs(job, facts, sources.random());
  return amend(context, { retriesUsed: facts.retriesUsed + 1, retryAt });
});

export const startAfresh = assign(({ context }) => amend(context, { ending: null, runId: null }));
