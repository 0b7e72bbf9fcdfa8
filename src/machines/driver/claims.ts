import type { DoneActorEvent } from "xstate";
import { and, assertEvent, not, stateIn } from "xstate";
import { nextClaim, nextToRegainSlot } from "./context.ts";
import type { Claimed } from "./effects.ts";
import { driverSetup, wake } from "./setup.ts";
import { startTask } from "./supervisor.ts";

const claimed = <Name extends string>(type: Name) =>
  ({ type, params: ({ event }: { event: { output: Claimed } }) => event.output }) as const;

const startClaimed = driverSetup.enqueueActions(({ event, enqueue }) => {
  const { claims, backlog, nextDueAt } = (event as DoneActorEvent<Claimed>).output;
  enqueue.assign({ backlog, nextDueAt });
  for (const claim of claims) enqueue(startTask(claim));
});

const setConcurrency = driverSetup.assign(({ event }) => {
  assertEvent(event, "concurrency.set");
  return { concurrency: event.concurrency };
});

const returnSlot = driverSetup.enqueueActions(({ context, enqueue }) => {
  const task = nextToRegainSlot(context);
  if (task) enqueue.sendTo(task, { type: "slot.regained" });
});

const starve = driverSetup.raise({ type: "starved" });

/** The driver's region that takes tasks from the queue, for as long as it has free slots. */
export const claims = driverSetup.createStateConfig({
  on: { "concurrency.set": { actions: [setConcurrency, wake] }, "slot.wanted": { actions: wake } },
  initial: "waiting",
  states: {
    waiting: { id: "waiting", on: { wake: "checking" }, after: { poll: "checking" } },
    checking: {
      id: "checking",
      always: [
        { guard: "taskCanRegainSlot", target: "yielding", actions: returnSlot },
        { guard: and([stateIn("#open"), not(stateIn("#draining")), "hasFreeSlot"]), target: "claiming" },
        { target: "waiting" },
      ],
    },
    claiming: {
      id: "claiming",
      invoke: {
        id: "claim",
        src: "claim",
        input: ({ context }) => nextClaim(context),
        onDone: [
          { guard: stateIn("#outdated"), target: "yielding", actions: startClaimed },
          { guard: claimed("foundTheLast"), target: "yielding.emptied", actions: startClaimed },
          { guard: claimed("foundSome"), target: "yielding", actions: startClaimed },
          { target: "waiting", actions: [startClaimed, starve] },
        ],
        onError: "waiting",
      },
      initial: "current",
      states: {
        current: { on: { wake: "outdated" } },
        outdated: { id: "outdated", description: "Something changed during the claim, so another one follows." },
      },
    },
    yielding: {
      id: "yielding",
      initial: "wanting",
      states: {
        wanting: { after: { nextTurn: "#checking" } },
        emptied: {
          description: "The claim took all that there was, so another is made only if more comes.",
          on: { wake: "wanting" },
          after: { nextTurn: { target: "#waiting", actions: starve } },
        },
      },
    },
  },
});
