import { and, assign, not, or } from "xstate";
import { failAs, runsWorker, setFacts, task, tellDriver, withFacts } from "../actions.ts";
import { setupOf } from "../assignments.ts";
import { iterationSetup } from "../setup.ts";

const askForAgent = tellDriver(({ job, facts }) => ({
  type: "admit",
  agents: job.agents.map((profile) => profile.name),
  // Finished work needs no agent to go through its gates.
  ignoreParking: (job.immediate && facts.attempt === 0) || facts.finished,
}));

/** Gets an agent and a workspace ready. Every attempt starts here. */
export const preflight = iterationSetup.createStateConfig({
  id: "preflight",
  meta: { phase: "preflight", resume: "preflight" },
  initial: "admitting",
  states: {
    admitting: {
      description: "The driver picks an agent that is not parked. If there is none, the task goes back to its queue.",
      entry: [setFacts({ ending: null, runId: null, check: null }), askForAgent],
      always: [
        { guard: "stopped", target: "#postMortem" },
        { guard: "draining", target: "#releasing" },
      ],
      on: {
        admitted: {
          target: "preparing",
          actions: assign(({ context, event }) => withFacts(context, { agent: event.agent })),
        },
        refused: "#releasing",
      },
    },
    preparing: {
      description: "A worktree is always made to the end. In place, this only waits for a person to leave the folder.",
      always: { guard: and(["stopped", "inPlace"]), target: "#postMortem" },
      invoke: {
        id: "prepare",
        src: "prepare",
        input: task,
        onDone: {
          target: "prepared",
          actions: assign(({ context, event }) => withFacts(context, event.output)),
        },
        onError: failAs("spawn"),
      },
    },
    prepared: {
      always: [
        { guard: or(["stopped", "failed"]), target: "#postMortem" },
        { guard: "needsSetup", target: "setup" },
        { target: "notingBefore" },
      ],
    },
    setup: { id: "setup", meta: { resume: "setup" }, ...runsWorker(setupOf, "prepared") },
    notingBefore: {
      description: "Whatever is in the workspace now is not the task's change.",
      invoke: {
        id: "noteBefore",
        src: "noteBefore",
        input: task,
        onDone: {
          target: "ready",
          actions: assign(({ context, event }) => withFacts(context, { before: event.output })),
        },
        onError: failAs("spawn"),
      },
    },
    ready: {
      always: [
        { guard: "stopped", target: "#postMortem" },
        { guard: and(["workIsFinished", not("messageWaits")]), target: "#gates" },
        { target: "#task" },
      ],
    },
  },
});
