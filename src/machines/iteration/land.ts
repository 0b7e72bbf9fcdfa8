import { and, assign, not } from "xstate";
import * as act from "./actions.ts";
import { stoppable, task, verifier, worker } from "./invoke.ts";
import { iterationSetup } from "./setup.ts";

/** Commits a worktree's work and, in its turn, merges it, verified on top of the latest target. */
export const land = iterationSetup.createStateConfig({
  entry: act.phase("land"),
  exit: act.tell(() => ({ type: "land.release" })),
  initial: "committing",
  states: {
    committing: {
      entry: act.mark("land"),
      invoke: {
        id: "commit",
        src: "commit",
        input: task,
        onDone: [{ guard: "keepsBranch", target: "#closing" }, { target: "queued" }],
        onError: {
          target: "#review",
          actions: assign(({ context, event }) => act.fail(context, "land", event.error)),
        },
      },
    },
    queued: {
      description: "Tasks land one at a time.",
      entry: act.tell(() => ({ type: "land.request" })),
      always: { guard: and(["unsuccessful", not("adoptsVerify")]), target: "#review" },
      on: { "land.granted": "landing" },
    },
    landing: {
      always: [
        { guard: "landed", target: "#closing" },
        { guard: "adoptsVerify", target: "verifying" },
        { guard: "unsuccessful", target: "#review" },
        { guard: "needsVerify", target: "verifying" },
        { target: "merging" },
      ],
    },
    merging: {
      description: "Brings the target into the branch if it has moved; else moves the target to the branch.",
      entry: act.mark("land"),
      invoke: {
        id: "merge",
        src: "merge",
        input: task,
        onDone: {
          target: "landing",
          actions: assign(({ context, event }) => act.takeLanding(context, event.output)),
        },
        onError: {
          target: "landing",
          actions: assign(({ context, event }) => act.fail(context, "land", event.error)),
        },
      },
    },
    verifying: { entry: act.begin("reverify"), on: stoppable, invoke: worker(verifier, "landing") },
  },
});
