import { type DoneActorEvent, setup } from "xstate";
import { promised } from "./effect.ts";
import type { Time } from "./time.ts";

export interface LoopLease {
  loopId: string;
  token: string;
  durationMs: number;
  /** When the last acknowledged renewal was sent. */
  renewedAt: number;
}

interface OwnershipContext {
  time: Time;
  lease: LoopLease | null;
}

const LOOK_MS = 1000;

const ownershipSetup = setup({
  types: {
    input: {} as OwnershipContext,
    context: {} as OwnershipContext,
    events: {} as { type: "opened"; lease: LoopLease } | DoneActorEvent<LoopLease | null>,
  },
  actors: {
    /** Reads the shared loop, and takes it over if it has no owner. */
    look: promised<void, LoopLease | null>(),
    /** Renews the lease and publishes the loop. Resolves to null if another host has it, or has started a later one. */
    renew: promised<LoopLease, LoopLease | null>(),
  },
  actions: { giveUp: (_, _loopId: string) => {} },
  guards: { hasLease: ({ context }) => context.lease !== null },
  delays: {
    renewal: ({ context }) => Math.min(LOOK_MS, (context.lease?.durationMs ?? 0) / 12),
    // As with a task's lease, the last third is for ending the loop's agents before another host can start them.
    leaseSafety: ({ context: { lease, time } }) =>
      Math.max(0, (lease?.renewedAt ?? 0) + ((lease?.durationMs ?? 0) * 2) / 3 - time.epoch()),
  },
});

const takeLease = ownershipSetup.assign(({ event }) => ({ lease: "lease" in event ? event.lease : event.output }));

const giveUp = ownershipSetup.enqueueActions(({ context, enqueue }) => {
  enqueue({ type: "giveUp", params: context.lease?.loopId ?? "" });
  enqueue.assign({ lease: null });
});

/** Whether this host owns the shared queue's latest loop. Exactly one does, for as long as any is up. */
export const ownershipMachine = ownershipSetup.createMachine({
  id: "ownership",
  context: ({ input }) => input,
  on: { opened: { target: ".owning", actions: takeLease } },
  initial: "following",
  states: {
    following: {
      always: { guard: "hasLease", target: "owning" },
      initial: "looking",
      states: {
        looking: {
          invoke: { id: "look", src: "look", onDone: { target: "waiting", actions: takeLease }, onError: "waiting" },
        },
        waiting: { after: { [LOOK_MS]: "looking" } },
      },
    },
    owning: {
      id: "owning",
      after: { leaseSafety: { target: "following", actions: giveUp } },
      initial: "waiting",
      states: {
        waiting: { after: { renewal: "renewing" } },
        renewing: {
          invoke: {
            id: "renew",
            src: "renew",
            input: ({ context }) => context.lease as LoopLease,
            onDone: [
              { guard: ({ event }) => event.output === null, target: "#ownership.following", actions: giveUp },
              { target: "#owning", reenter: true, actions: takeLease },
            ],
            onError: "waiting",
          },
        },
      },
    },
  },
});
