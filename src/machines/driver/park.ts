import type { ActorRefFrom, AnyActorRef } from "xstate";
import { assertEvent, setup } from "xstate";
import type { Entry } from "../../contract/row.ts";
import { isoTime } from "../../text/units.ts";
import { reopensAt } from "../task/retries.ts";
import type { TaskReport } from "../task/setup.ts";
import type { Time } from "../time.ts";
import type { Park } from "./facts.ts";

interface ParkContext extends Park {
  time: Time;
  driver: AnyActorRef;
}

type Interrupted = Extract<TaskReport, { type: "interrupted" }>;
type ParkEvent = Interrupted | { type: "trial.started" | "trial.passed" | "trial.ended"; taskId: string };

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
