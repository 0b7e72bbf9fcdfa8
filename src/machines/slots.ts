import type { AnyActorRef } from "xstate";
import { assertEvent, setup } from "xstate";

/** Something that may run once fewer than `slots` do. With 1, no other starts until it has ended. */
interface Request {
  by: AnyActorRef;
  slots: number;
}

const slotsSetup = setup({
  types: {
    input: {} as { oneAtATime: boolean },
    context: {} as { oneAtATime: boolean; holders: Request[]; waiting: Request[] },
    events: {} as
      | ({ type: "acquire" } & Request)
      | { type: "release"; by: AnyActorRef }
      | { type: "checks.limit"; oneAtATime: boolean },
  },
  guards: {
    nextFits: ({ context: { oneAtATime, holders, waiting } }) => {
      const [next] = waiting;
      const limits = [...holders, ...waiting.slice(0, 1)].map(({ slots }) => (oneAtATime ? 1 : slots));
      return next !== undefined && holders.length < Math.min(...limits);
    },
  },
});

const grantNext = slotsSetup.enqueueActions(({ context: { holders, waiting }, enqueue }) => {
  const [next, ...rest] = waiting;
  if (!next) return;
  enqueue.assign({ holders: [...holders, next], waiting: rest });
  enqueue.sendTo(next.by, { type: "slot.granted" });
});

const leave = slotsSetup.assign(({ context, event }) => {
  assertEvent(event, ["acquire", "release"]);
  const isOther = ({ by }: Request) => by !== event.by;
  return { holders: context.holders.filter(isOther), waiting: context.waiting.filter(isOther) };
});

const wait = slotsSetup.assign(({ context, event }) => {
  assertEvent(event, "acquire");
  return { waiting: [...context.waiting, { by: event.by, slots: event.slots }] };
});

const limit = slotsSetup.assign(({ event }) => {
  assertEvent(event, "checks.limit");
  return { oneAtATime: event.oneAtATime };
});

/**
 * Lets the tasks' checks start, or this host's agents in a shared loop, first come, first served. It answers `acquire` with `slot.granted`. It is not saved:
 * after a restart, each task asks again.
 */
export const slotsMachine = slotsSetup.createMachine({
  id: "slots",
  context: ({ input }) => ({ ...input, holders: [], waiting: [] }),
  always: { guard: "nextFits", actions: grantNext },
  on: {
    acquire: { actions: [leave, wait] },
    release: { actions: leave },
    "checks.limit": { actions: limit },
  },
});
