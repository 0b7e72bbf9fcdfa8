import type { DoneActorEvent } from "xstate";
import { assign } from "xstate";
import { failAs, runsWorker, setFacts, taskInput, tellDriver, withFacts } from "../actions.ts";
import { reviewOf } from "../assignments.ts";
import { failedAs } from "../endings.ts";
import type { ReviewResult } from "../review.ts";
import { afterInterruptedReview, afterReview } from "../review.ts";
import { iterationSetup } from "../setup.ts";

const worker = runsWorker(reviewOf, "judging");

const failForSpend = iterationSetup.assign(({ context }) =>
  withFacts(context, { ending: failedAs("cost", `it was not reviewed, since ${context.facts.stop?.detail}`) }),
);

const scheduleReview = iterationSetup.enqueueActions(({ context, event, enqueue }) => {
  const result = (event as DoneActorEvent<ReviewResult>).output;
  if (!("problem" in result) || !result.interruption) return;
  enqueue.assign(
    withFacts(context, afterInterruptedReview(context.facts, result.interruption, context.sources.time.epoch())),
  );
});

/** A second agent reads the change. It works in a copy that is thrown away, so it cannot change the work. */
export const review = iterationSetup.createStateConfig({
  id: "review",
  meta: { phase: "review", resume: "review" },
  initial: "starting",
  states: {
    starting: { always: [{ guard: "stopped", target: "#postMortem", actions: failForSpend }, { target: "copying" }] },
    copying: {
      invoke: {
        id: "openReview",
        src: "openReview",
        input: taskInput,
        onDone: [
          { guard: "stoppedNotForCost", target: "judging" },
          {
            target: "reading",
            actions: assign(({ context, event: { output } }) => ({
              reviewPrompt: output.prompt,
              ...withFacts(context, { scratchCwd: output.cwd }),
            })),
          },
        ],
        onError: failAs("land"),
      },
    },
    reading: {
      id: "reviewer",
      meta: { resume: "reviewer" },
      ...worker,
      on: { ...worker.on, spent: { actions: tellDriver(() => ({ type: "spent" })) } },
    },
    judging: {
      id: "judgeReview",
      description: "The copy is removed, and the verdict read. A reviewer that gave none is asked once more.",
      meta: { resume: "judgeReview" },
      invoke: {
        id: "closeReview",
        src: "closeReview",
        input: taskInput,
        onDone: [
          {
            guard: { type: "waitsForReviewer", params: ({ event }) => event.output },
            target: "waiting",
            actions: scheduleReview,
          },
          {
            target: "#nextGate",
            actions: assign(({ context, event }) => withFacts(context, afterReview(context.facts, event.output))),
          },
        ],
      },
    },
    waiting: {
      description: "The reviewer has met a usage limit or an outage, which says nothing of the work.",
      meta: { phase: "backoff" },
      always: [
        { guard: "stopped", target: "starting" },
        { guard: "draining", target: "#releasing", actions: setFacts({ finished: true }) },
      ],
      after: { backoff: "starting" },
    },
  },
});
