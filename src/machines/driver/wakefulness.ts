import { and, not, or, stateIn } from "xstate";
import { driverSetup } from "./setup.ts";

/** A loop that is paused, or whose daemon is dormant, waits for a person. */
const loopNeedsIt = and([stateIn("#active"), stateIn("#open"), "loopKeepsAwake"]);

/** The driver's region that keeps the machine from sleeping while there is work, or a start to wait for. */
export const wakefulness = driverSetup.createStateConfig({
  initial: "released",
  states: {
    released: {
      always: [
        { guard: loopNeedsIt, target: "held" },
        { guard: "taskKeepsAwake", target: "wanted" },
      ],
    },
    wanted: {
      description: "A task that is over in a moment is not worth a process.",
      always: { guard: not("taskKeepsAwake"), target: "released" },
      after: { briefTask: "held" },
    },
    held: {
      invoke: { id: "keepAwake", src: "keepAwake" },
      always: { guard: not(or([loopNeedsIt, "taskKeepsAwake"])), target: "released" },
    },
  },
});
