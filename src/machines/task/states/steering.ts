// What a running task can be told, in any of its stages.

import { assertEvent } from "xstate";
import type { RunFacts } from "../../worker/facts.ts";
import { liveWorker, noteStop, withFacts } from "../actions.ts";
import { budgetsOfRun, withBudgets } from "../job.ts";
import { rejected } from "../resting.ts";
import { taskSetup } from "../setup.ts";

const { assign, enqueueActions } = taskSetup;

const cancel = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "cancel");
  enqueue.assign({ facts: rejected(context.facts, event.detail) });
  enqueue.raise({ type: "stop", stop: { reason: "cancelled", detail: event.detail } });
});

const keepMessage = assign(({ context, event }) => {
  assertEvent(event, "tell");
  return { messages: [...context.messages, event.message] };
});

/** The new budgets hold for the run that is live too. */
const changeBudgets = enqueueActions(({ context, event, enqueue, self }) => {
  assertEvent(event, "budgets");
  const job = withBudgets(context.job, event.budgets);
  enqueue.assign({ job });
  const run: RunFacts | undefined = liveWorker(self)?.getSnapshot().context.run;
  if (!run || run.role === "review") return;
  enqueue.sendTo("worker", { type: "budgets", budgets: budgetsOfRun(job, context.facts, run.role) });
});

/** One notice lists each route once, however often the agent tries. */
const noteOverstep = assign(({ context, event }) => {
  assertEvent(event, "overstepped");
  const { notices } = context.facts;
  const earlier = notices.find((notice) => notice.kind === "overstepped");
  const routes = [...new Set([...(earlier?.routes ?? []), event.route])];
  return withFacts(context, {
    notices: [...notices.filter((notice) => notice !== earlier), { kind: "overstepped", routes }],
  });
});

/** A stop is only noted here. Each state obeys it at the first point at which that is safe. */
export const steering = {
  stop: { actions: noteStop },
  cancel: { actions: cancel },
  tell: { guard: "takesMessages", actions: keepMessage },
  budgets: { actions: changeBudgets },
  overstepped: { actions: noteOverstep },
  drain: { actions: assign({ draining: true }) },
} as const;
