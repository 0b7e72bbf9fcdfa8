import { and, assign, raise, stateIn } from "xstate";
import * as act from "./actions.ts";
import { nextClaim } from "./context.ts";
import type { Claimed } from "./effects.ts";
import { loopSetup } from "./setup.ts";
import { takeClaims } from "./supervise.ts";

const claimed = <Name extends string>(type: Name) =>
  ({ type, params: ({ event }: { event: { output: Claimed } }) => event.output }) as const;

/** The driver's region that takes tasks from the queue, for as long as it has room for them. */
export const claims = loopSetup.createStateConfig({
  initial: "waiting",
  states: {
    waiting: { id: "waiting", on: { wake: "checking" }, after: { poll: "checking" } },
    checking: {
      id: "checking",
      always: [{ guard: and([stateIn("#open"), "hasRoom"]), target: "claiming" }, { target: "waiting" }],
    },
    claiming: {
      id: "claiming",
      entry: assign({ claimedAt: ({ context }) => context.sources.time.epoch() }),
      invoke: {
        id: "claim",
        src: "claim",
        input: ({ context }) => nextClaim(context),
        onDone: [
          { guard: stateIn("#outdated"), target: "breathing", actions: takeClaims },
          { guard: claimed("foundTheLast"), target: "breathing.emptied", actions: takeClaims },
          { guard: claimed("found"), target: "breathing", actions: takeClaims },
          { target: "waiting", actions: [takeClaims, act.showPhase, raise({ type: "starved" })] },
        ],
        onError: "waiting",
      },
      initial: "current",
      states: { current: { on: { wake: "outdated" } }, outdated: { id: "outdated" } },
    },
    breathing: {
      id: "breathing",
      initial: "wanting",
      states: {
        wanting: { after: { breath: "#checking" } },
        emptied: {
          description: "The claim took all that there was, so another is made only if more comes.",
          on: { wake: "wanting" },
          after: { breath: { target: "#waiting", actions: raise({ type: "starved" }) } },
        },
      },
    },
  },
});
