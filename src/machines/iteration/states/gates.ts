import { assign, or } from "xstate";
import { failAs, giveVerdict, release, task, withFacts } from "../actions.ts";
import { afterInspection } from "../inspection.ts";
import { iterationSetup } from "../setup.ts";
import { land } from "./land.ts";
import { verify } from "./verify.ts";

/** All that stands between finished work and "succeeded". Any of it can send the task to its post-mortem. */
export const gates = iterationSetup.createStateConfig({
  id: "gates",
  // A task that has begun to land keeps its turn while it is checked again, so that nothing lands under it.
  exit: release("landing"),
  initial: "inspecting",
  states: {
    inspecting: {
      id: "inspect",
      description: "Work in a worktree is committed. A change that is empty, protected or holds a secret is refused.",
      meta: { resume: "inspect" },
      invoke: {
        id: "inspect",
        src: "inspect",
        input: task,
        onDone: {
          target: "inspected",
          actions: assign(({ context, event }) => withFacts(context, afterInspection(context, event.output))),
        },
        onError: failAs("land"),
      },
    },
    inspected: {
      id: "inspected",
      always: [
        { guard: or(["failed", "stoppedForGood", "messageWaits"]), target: "#postMortem" },
        { guard: "hasCheck", target: "verify" },
        { target: "passed" },
      ],
    },
    verify,
    passed: {
      id: "passed",
      entry: giveVerdict,
      always: [
        { guard: "messageWaits", target: "#postMortem" },
        // Only for a task that an older release was checking, since that committed after the check.
        { guard: "uncommitted", target: "inspecting" },
        { guard: "merges", target: "land" },
        { target: "#closing" },
      ],
    },
    land,
  },
});
