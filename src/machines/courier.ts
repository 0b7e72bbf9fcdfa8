import { assign, or, setup } from "xstate";
import { promised } from "./effect.ts";
import type { Time } from "./time.ts";

const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 5 * 60_000;
const GIVE_UP_MS = 24 * 3_600_000;

/** A row of the journal that a target is to be told of. */
export interface Due {
  seq: number;
  at: number;
}

/** Why a notice did not arrive. */
export interface Undelivered {
  problem: string;
  /** The target has refused this notice for what it is, so it would do so again. */
  isFinal?: boolean;
  /** How long the target has asked to be left alone. */
  waitMs?: number;
}

interface CourierContext {
  time: Time;
  due: Due[];
  /** Failures since a notice last arrived. */
  failures: number;
  last: Undelivered | null;
}

const courierSetup = setup({
  types: {
    input: {} as Pick<CourierContext, "time" | "due">,
    context: {} as CourierContext,
    events: {} as { type: "notice"; due: Due },
  },
  actors: { send: promised<number, Undelivered | null>() },
  actions: {
    /** The target is never to be sent this row again. `lost` says why, if it did not arrive. */
    settle: (_, _outcome: { seq: number; lost: string | null }) => {},
  },
  guards: {
    anyDue: ({ context }) => context.due.length > 0,
    arrived: ({ context }) => context.last === null,
    hopeless: ({ context: { due, last, time } }) => last?.isFinal || time.epoch() - (due[0]?.at ?? 0) > GIVE_UP_MS,
  },
  delays: {
    backoff: ({ context: { failures, last } }) =>
      Math.min(LONGEST_PAUSE_MS, Math.max(FIRST_PAUSE_MS * 2 ** (failures - 1), last?.waitMs ?? 0)),
  },
});

const settleFirst = courierSetup.enqueueActions(({ context: { due, last }, enqueue }) => {
  enqueue({ type: "settle", params: { seq: due[0]?.seq ?? 0, lost: last?.problem ?? null } });
  enqueue.assign({ due: due.slice(1), failures: 0, last: null });
});

/** Brings one target its notices, in order and at least once. Each target has its own, so a dead one delays no other. */
export const courierMachine = courierSetup.createMachine({
  id: "courier",
  context: ({ input }) => ({ ...input, failures: 0, last: null }),
  initial: "idle",
  on: { notice: { actions: assign({ due: ({ context, event }) => [...context.due, event.due] }) } },
  states: {
    idle: { always: { guard: "anyDue", target: "sending" } },
    sending: {
      invoke: {
        src: "send",
        input: ({ context }) => context.due[0]?.seq ?? 0,
        onDone: { target: "sent", actions: assign({ last: ({ event }) => event.output }) },
      },
    },
    sent: {
      always: [
        { guard: or(["arrived", "hopeless"]), target: "idle", actions: settleFirst },
        { target: "waiting", actions: assign({ failures: ({ context }) => context.failures + 1 }) },
      ],
    },
    waiting: { after: { backoff: "sending" } },
  },
});
