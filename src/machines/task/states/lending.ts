// In a shared loop, an attempt runs on this host if that has a slot free, and otherwise on whichever host takes it first.
// All else stays with the task here: its retries, its spend, its gates and its landing.

import { assertEvent, type DoneActorEvent, not, or, sendTo } from "xstate";
import type { Run } from "../../../contract/run.ts";
import { addUsage, NO_USAGE } from "../../../contract/usage.ts";
import { noteStop, takeRun, taskInput, tellDriver, withFacts } from "../actions.ts";
import { addToPrompt } from "../messages.ts";
import { taskSetup } from "../setup.ts";

const { assign, enqueueActions } = taskSetup;

const askForSlot = enqueueActions(({ context: { job, agentSlots }, enqueue, self }) =>
  enqueue.sendTo(agentSlots, { type: "acquire", by: self, slots: job.lends?.ownSlots }),
);

export const freeSlot = enqueueActions(({ context: { job, agentSlots }, enqueue, self }) => {
  if (job.lends) enqueue.sendTo(agentSlots, { type: "release", by: self });
});

const makeOffer = assign(({ context, event }) =>
  withFacts(context, {
    pushed: { commit: (event as DoneActorEvent<string>).output, attempt: context.facts.attempt },
    loan: { id: context.environment.newId(), messages: context.messages.length, runs: [] },
  }),
);

const noteRuns = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "loan.changed");
  const { loan } = context.facts;
  enqueue.assign(withFacts(context, { loan: loan && { ...loan, runs: event.runs } }));
  enqueue(tellDriver(() => ({ type: "spent" })));
});

/** What its runs spent counts, though they gave nothing back. */
const endLoan = (lost: Run[]) =>
  enqueueActions(({ context, enqueue }) => {
    const { spent, loop, lostRuns = [] } = context.facts;
    const usage = lost.map((run) => run.usage).reduce(addUsage, NO_USAGE);
    enqueue.assign(
      withFacts(context, {
        loan: undefined,
        lostRuns: [...lostRuns, ...lost],
        spent: { ...spent, usage: addUsage(spent.usage, usage) },
        loop: loop && { ...loop, usage: addUsage(loop.usage, usage) },
      }),
    );
    if (lost.length > 0) enqueue(tellDriver(() => ({ type: "attempted", usage, unpriced: false })));
  });

const takeBack = enqueueActions(({ event, enqueue }) => {
  assertEvent(event, "loan.recalled");
  enqueue(endLoan(event.runs));
});

/** From here on, it is as if the attempt had run on this host. */
const takeReturn = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "loan.returned");
  const { run, commit, ending } = event;
  const { messages, facts } = context;
  const [attempt, told] = [facts.attempt + 1, facts.loan?.messages ?? 0];
  if (run)
    enqueue.assign({
      ...withFacts(context, {
        ...{
          attempt,
          attemptRunId: run.id,
          run: { step: "attempt", id: run.id },
          work: null,
          verdicts: [],
          trials: [],
        },
        pushed: commit ? { commit, attempt } : facts.pushed,
      }),
      messages: [...addToPrompt(messages.slice(0, told), run.id), ...messages.slice(told)],
    });
  enqueue(endLoan(event.runs.filter(({ id }) => id !== run?.id)));
  if (run) enqueue(takeRun(run));
  if (ending) enqueue({ type: "fail", params: ending });
});

const cancelLoan = enqueueActions(({ context: { facts }, enqueue }) => {
  if (facts.stop?.reason !== "lease-lost") enqueue.sendTo("loan", { type: "cancel" });
});

export const lending = taskSetup.createStateConfig({
  meta: { phase: "task" },
  initial: "starting",
  states: {
    starting: { always: [{ guard: "hasLoan", target: "lent" }, { target: "asking" }] },
    asking: { entry: askForSlot, on: { "slot.granted": "#attempt" }, after: { nextTurn: "pushing" } },
    pushing: {
      description: "Its files go to the remote. A slot that is granted meanwhile is asked for again afterwards.",
      entry: freeSlot,
      invoke: {
        id: "pushWork",
        src: "pushWork",
        input: taskInput,
        onDone: [
          { guard: "mustStop", target: "#recovering" },
          { target: "lent", actions: makeOffer },
        ],
        onError: "waiting",
      },
    },
    waiting: {
      description: "Its files cannot leave this host, as in the middle of a merge, so it waits for a slot here.",
      entry: askForSlot,
      always: [
        { guard: "mustStop", target: "#recovering", actions: freeSlot },
        { guard: "draining", target: "#releasing" },
      ],
      on: { "slot.granted": "#attempt" },
    },
    lent: {
      invoke: { id: "loan", src: "loan", input: taskInput },
      always: { description: "The loop's next owner goes on with the loan.", guard: "leaseLost", target: "#releasing" },
      on: {
        "loan.changed": { actions: noteRuns },
        "loan.returned": { target: "#attempted", actions: [freeSlot, takeReturn] },
        "loan.recalled": [
          { guard: or(["stopped", "draining"]), target: "waiting", actions: takeBack },
          { target: "#attempt", actions: takeBack },
        ],
        stop: { actions: [noteStop, cancelLoan] },
      },
      initial: "offered",
      states: {
        offered: {
          entry: askForSlot,
          on: {
            "slot.granted": { actions: sendTo("loan", { type: "recall" }) },
            "loan.changed": { guard: "loanIsHeld", target: "borrowed", actions: noteRuns },
          },
        },
        borrowed: {
          entry: freeSlot,
          on: { "loan.changed": { guard: not("loanIsHeld"), target: "offered", actions: noteRuns } },
        },
      },
    },
  },
});
