import type { ActorRefFrom, AnyActorRef } from "xstate";
import { assertEvent, setup } from "xstate";
import type { Entry } from "../../contract/row.ts";
import { isoTime } from "../../text/units.ts";
import type { Interruption } from "../task/effects.ts";
import type { IterationReport } from "../task/setup.ts";
import type { Time } from "../time.ts";
import type { Park } from "./facts.ts";

interface ParkContext extends Park {
  time: Time;
  driver: AnyActorRef;
}

type Interrupted = Extract<IterationReport, { type: "interrupted" }>;
type ParkEvent = Interrupted | { type: "trial.started" | "trial.passed" | "trial.ended"; taskId: string };

/**
 * The wait where no reset time is known, and what each failed trial multiplies it by. An outage's grows slowly: its
 * trials cost nothing, and with doubling every slot can stay idle after it for as long again as it lasted.
 */
const WAITS: Record<Interruption["cause"], { firstMs: number; longestMs: number; factor: number }> = {
  limit: { firstMs: 60_000, longestMs: 1_800_000, factor: 2 },
  outage: { firstMs: 5000, longestMs: 120_000, factor: 1.25 },
  login: { firstMs: 15_000, longestMs: 120_000, factor: 2 },
};

/** With no wait at all, no factor would lengthen it. */
const SHORTEST_WAIT_MS = 500;

/** A reset time that has just passed means that the limit will be lifted soon. */
const SOON_MS = 5000;

/** When an agent that has failed `strikes` trials is next worth trying. */
export function reopensAt({ cause, until, firstWaitMs }: Interruption, strikes: number, now: number): number {
  if (until !== null && until > now) return until;
  const { firstMs, longestMs, factor } = WAITS[cause];
  const first = Math.max(SHORTEST_WAIT_MS, firstWaitMs ?? firstMs);
  return now + Math.round(Math.min(longestMs, (until === null ? first : SOON_MS) * factor ** strikes));
}

export function parkedRow({ agent, detail }: Interrupted, until: number): Entry {
  return { event: "parked", agent, until: isoTime(until), detail };
}

const parkSetup = setup({
  types: { input: {} as ParkContext, context: {} as ParkContext, events: {} as ParkEvent },
  actions: { record: (_, _entry: Entry) => {} },
  guards: {
    onTrial: ({ context }) => context.trial !== null,
    timeIsUp: ({ context }) => context.until <= context.time.epoch(),
    fromTrial: ({ context, event }) => "taskId" in event && event.taskId === context.trial,
  },
  // Reset times are on the wall clock, which goes on while the machine sleeps, so the time is looked at each minute.
  delays: { reset: ({ context }) => Math.min(60_000, context.until - context.time.epoch()) },
});

const waitLonger = (newStrikes: number) =>
  parkSetup.enqueueActions(({ context, event, enqueue }) => {
    assertEvent(event, "interrupted");
    const strikes = context.strikes + newStrikes;
    const until = Math.max(context.until, reopensAt(event, strikes, context.time.epoch()));
    enqueue.assign({ strikes, until, trial: null });
    enqueue({ type: "record", params: parkedRow(event, until) });
  });

/** One parked agent. No task gets it until its time is up, and then one task finds out whether it works again. */
export const parkMachine = parkSetup.createMachine({
  id: "park",
  context: ({ input }) => input,
  on: { interrupted: { target: ".parked", actions: waitLonger(1) } },
  initial: "parked",
  states: {
    parked: {
      always: [
        { guard: "onTrial", target: "trial" },
        { guard: "timeIsUp", target: "ready" },
      ],
      after: { reset: { target: "parked", reenter: true } },
      // Tasks that were already running meet the same trouble together, and that is one strike.
      on: { interrupted: { target: "parked", reenter: true, actions: waitLonger(0) } },
    },
    ready: {
      entry: parkSetup.enqueueActions(({ context, enqueue }) => enqueue.sendTo(context.driver, { type: "wake" })),
      on: {
        "trial.started": {
          target: "trial",
          actions: parkSetup.assign({ trial: ({ event }) => ("taskId" in event ? event.taskId : null) }),
        },
      },
    },
    trial: {
      on: {
        "trial.passed": { guard: "fromTrial", target: "open" },
        "trial.ended": { guard: "fromTrial", target: "ready", actions: parkSetup.assign({ trial: null }) },
      },
    },
    open: { type: "final" },
  },
});

export type ParkActor = ActorRefFrom<typeof parkMachine>;
