import type { AnyActorRef } from "xstate";
import { assertEvent, setup } from "xstate";

interface Request {
  by: AnyActorRef;
  exclusive: boolean;
}

export type LockName = "landing" | "checks";

const lockSetup = setup({
  types: {
    input: {} as { name: LockName },
    context: {} as { name: LockName; holders: AnyActorRef[]; waiting: Request[] },
    events: {} as ({ type: "acquire" } & Request) | { type: "release"; by: AnyActorRef },
  },
  guards: {
    alreadyHolds: ({ context, event }) => context.holders.includes(event.by),
    noHolder: ({ context }) => context.holders.length === 0,
    nextIsExclusive: ({ context }) => context.waiting[0]?.exclusive === true,
    nextIsShared: ({ context }) => context.waiting[0]?.exclusive === false,
  },
});

const grantNext = lockSetup.enqueueActions(({ context: { name, holders, waiting }, enqueue }) => {
  const [next, ...rest] = waiting;
  if (!next) return;
  enqueue.assign({ holders: [...holders, next.by], waiting: rest });
  enqueue.sendTo(next.by, { type: `${name}.granted` });
});

const grantAgain = lockSetup.enqueueActions(({ context, event, enqueue }) =>
  enqueue.sendTo(event.by, { type: `${context.name}.granted` }),
);

const joinQueue = lockSetup.assign(({ context, event }) => {
  assertEvent(event, "acquire");
  const { by, exclusive } = event;
  return { waiting: [...context.waiting.filter((request) => request.by !== by), { by, exclusive }] };
});

const leave = lockSetup.assign(({ context, event }) => ({
  holders: context.holders.filter((holder) => holder !== event.by),
  waiting: context.waiting.filter(({ by }) => by !== event.by),
}));

/**
 * A first-come, first-served lock between tasks, held by many together or by one alone. It answers `acquire`
 * with `NAME.granted`. It is not saved: after a restart, each task asks again for what it needs.
 */
export const lockMachine = lockSetup.createMachine({
  id: "lock",
  context: ({ input }) => ({ ...input, holders: [], waiting: [] }),
  on: {
    acquire: [{ guard: "alreadyHolds", actions: grantAgain }, { actions: joinQueue }],
    release: { actions: leave },
  },
  initial: "free",
  states: {
    free: {
      always: [
        { guard: "nextIsExclusive", target: "exclusive", actions: grantNext },
        { guard: "nextIsShared", target: "shared", actions: grantNext },
      ],
    },
    shared: {
      always: [
        { guard: "nextIsShared", actions: grantNext },
        { guard: "noHolder", target: "free" },
      ],
    },
    exclusive: { always: { guard: "noHolder", target: "free" } },
  },
});
