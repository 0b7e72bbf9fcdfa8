import { assign } from "xstate";
import * as act from "./actions.ts";
import { endRescue } from "./rescue-states.ts";
import { workerSetup } from "./setup.ts";

export const stopping = workerSetup.createStateConfig({
  id: "stopping",
  meta: { activity: "stopping" },
  description: "However a run ends, even in success, all of its processes are ended.",
  entry: act.save,
  initial: "terminating",
  states: {
    terminating: {
      invoke: {
        id: "sigterm",
        src: "sweep",
        input: ({ context }) => ({ run: context.run, signal: "SIGTERM" }),
        onDone: "collecting",
      },
      after: { grace: "killing" },
    },
    killing: {
      invoke: {
        id: "sigkill",
        src: "sweep",
        input: ({ context }) => ({ run: context.run, signal: "SIGKILL" }),
        onDone: "collecting",
      },
      after: { killTimeout: "collecting" },
    },
    collecting: {
      description: "The last output and the exit status are read. Any survivor is reported.",
      invoke: {
        id: "collect",
        src: "collect",
        input: ({ context }) => context.run,
        onDone: {
          target: "collected",
          actions: assign(({ context, event }) => act.conclude(context, event.output)),
        },
      },
    },
    collected: { entry: endRescue, always: [{ guard: "killedByUs", target: "#killed" }, { target: "#exited" }] },
  },
});
