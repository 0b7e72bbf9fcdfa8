import { and, not, stateIn } from "xstate";
import * as act from "./actions.ts";
import { driverSetup } from "./setup.ts";

const isAtWork = and([stateIn("#active"), not(stateIn("#scheduled"))]);

/**
 * The loop's `maxTime` and `stopAt`. They have a region of their own, so that a timer can be set again without disturbing
 * the loop. A timer stands still while the machine sleeps, so the time of day is read by a guard. The timer only makes
 * sure that it is read at the right moment; any other event, such as the next poll, has it read as well.
 */
export const deadline = driverSetup.createStateConfig({
  initial: "off",
  states: {
    off: { always: { guard: isAtWork, target: "counting" } },
    counting: {
      always: { guard: not(stateIn("#active")), target: "off" },
      after: { maxTime: { actions: act.timeOutLoop } },
      on: { "loop.set": { guard: stateIn("#active"), target: "off" } },
      initial: "early",
      states: {
        early: {
          always: { guard: "wrapUpIsDue", target: "wrappingUp" },
          after: { untilWrapUp: { target: "early", reenter: true } },
        },
        wrappingUp: {
          description: "Live agents are asked to finish, and no further attempt starts.",
          entry: act.wrapUp,
          always: { guard: "stopIsDue", target: "over" },
          after: { untilStop: { target: "wrappingUp", reenter: true } },
        },
        over: { entry: act.cutShort("stop-at", "the loop's time was up") },
      },
    },
  },
});
