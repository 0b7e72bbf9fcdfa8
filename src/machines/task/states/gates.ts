import { assign, or } from "xstate";
import { failAs, releaseLock, taskInput, withFacts } from "../actions.ts";
import { afterInspection } from "../inspection.ts";
import { iterationSetup } from "../setup.ts";
import { land } from "./land.ts";
import { pullRequest } from "./pull-request.ts";
import { review } from "./review.ts";
import { verify } from "./verify.ts";

const awaitApproval = iterationSetup.enqueueActions(({ context, enqueue }) => {
  const { id: taskId, title } = context.job;
  enqueue.assign(
    withFacts(context, { waiting: { for: "approval", until: null, resume: "preflight" }, finished: true, stop: null }),
  );
  enqueue({ type: "record", params: { event: "approval", taskId, title } });
});

/** All that stands between finished work and "succeeded". Any of it can send the task to its post-mortem. */
export const gates = iterationSetup.createStateConfig({
  id: "gates",
  // A task that has begun to land keeps its turn while it is checked again, so that nothing lands under it.
  exit: releaseLock("landing"),
  initial: "inspecting",
  states: {
    inspecting: {
      id: "inspect",
      description: "Work in a worktree is committed. A change that is empty, protected or holds a secret is refused.",
      meta: { resume: "inspect" },
      invoke: {
        id: "inspect",
        src: "inspect",
        input: taskInput,
        onDone: {
          target: "next",
          actions: assign(({ context, event }) => withFacts(context, afterInspection(context, event.output))),
        },
        onError: failAs("land"),
      },
    },
    next: {
      id: "nextGate",
      description: "The gates come in this order, and each is passed once for a given commit.",
      always: [
        { guard: or(["failed", "stoppedNotForCost", "messageWaits"]), target: "#postMortem" },
        { guard: { type: "mustPass", params: "verify" }, target: "verify" },
        // Only for a task that an older release was checking, since that committed after the check.
        { guard: "uncommitted", target: "inspecting" },
        { guard: { type: "mustPass", params: "review" }, target: "review" },
        { guard: { type: "mustPass", params: "approval" }, target: "#releasing", actions: awaitApproval },
        { guard: "merges", target: "land" },
        { guard: "opensPullRequest", target: "pullRequest" },
        { target: "#closing" },
      ],
    },
    verify,
    review,
    land,
    pullRequest,
  },
});
