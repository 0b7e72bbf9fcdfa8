import type { DoneActorEvent } from "xstate";
import { and, assign, not, or } from "xstate";
import { failAs, runsWorker, setFacts, taskInput, tellDriver, withFacts } from "../actions.ts";
import { setupOf } from "../assignments.ts";
import type { Prepared } from "../effects.ts";
import { ignoresParking } from "../retries.ts";
import { iterationSetup } from "../setup.ts";

const askForAgent = tellDriver((task) => ({
  type: "admit",
  agents: task.job.agents.map((profile) => profile.name),
  ignoreParking: ignoresParking(task),
}));

const parkAsElsewhere = iterationSetup.enqueueActions(({ context, event, enqueue }) => {
  const until = (event as DoneActorEvent<Prepared>).output.limitedUntil;
  const detail = "another project has met this login's usage limit";
  enqueue(tellDriver(() => ({ type: "interrupted", cause: "limit", until, agent: context.facts.agent, detail })));
});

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
        input: taskInput,
        onDone: [
          {
            guard: { type: "limitedElsewhere", params: ({ event }) => event.output },
            target: "admitting",
            actions: parkAsElsewhere,
          },
          {
            target: "prepared",
            actions: assign(({ context, event: { output } }) =>
              withFacts(context, { workspace: output.workspace, live: output.live }),
            ),
          },
        ],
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
        input: taskInput,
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
