import { assign, or } from "xstate";
import type { Landing } from "../../../workspace/model.ts";
import { acquireLock, failAs, taskInput, withFacts } from "../actions.ts";
import { failedAs } from "../endings.ts";
import type { IterationContext } from "../setup.ts";
import { iterationSetup } from "../setup.ts";

const takeLanding = (context: IterationContext, landing: Landing) => {
  if (landing.result === "landed") return withFacts(context, { landed: true, commit: landing.commit });
  // The files are new to the check. The change itself is still the one that was reviewed and approved.
  if (landing.result === "behind")
    return withFacts(context, { passed: context.facts.passed.filter((gate) => gate !== "verify") });
  return withFacts(context, { ending: failedAs(landing.result, landing.detail) });
};

/** Moves the target branch to the task's work, one task at a time, and only to files that have passed the check. */
export const land = iterationSetup.createStateConfig({
  id: "land",
  meta: { phase: "land", resume: "land" },
  initial: "waiting",
  states: {
    waiting: {
      entry: acquireLock("landing", true),
      always: { guard: or(["stoppedNotForCost", "messageWaits"]), target: "#postMortem" },
      on: { "landing.granted": "merging" },
    },
    merging: {
      description: "If the target has moved, the work is only put on top of it, to be checked again.",
      on: { tell: undefined },
      invoke: {
        id: "merge",
        src: "merge",
        input: taskInput,
        onDone: {
          target: "merged",
          actions: assign(({ context, event }) => takeLanding(context, event.output)),
        },
        onError: failAs("land"),
      },
    },
    merged: { always: [{ guard: "landed", target: "#closing" }, { target: "#nextGate" }] },
  },
});
