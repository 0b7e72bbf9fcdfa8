import { type DoneActorEvent, setup } from "xstate";
import type { Entry } from "../../contract/row.ts";
import type { Heartbeat } from "../../contract/status.ts";
import { promised } from "../effect.ts";
import { iterationMachine } from "../iteration/machine.ts";
import type { IterationNews, IterationOutput } from "../iteration/setup.ts";
import { untilTick } from "../time.ts";
import type { Stop } from "../worker/effects.ts";
import { workerMachine } from "../worker/machine.ts";
import { type DriverContext, type DriverInput, endedTasks, loopNow, roomOf } from "./context.ts";
import type { Claim, Claimed, ClaimInput, Feed, FeedInput } from "./effects.ts";
import type { DriverFacts, LoopFacts } from "./facts.ts";
import { closedLanes, untilNextReset } from "./parks.ts";
import { atMostIterations } from "./rules.ts";

/** What the API, and the process's signals, may ask of the driver. */
export type DriverCommand =
  | { type: "queued" }
  | { type: "start"; claim: Claim }
  | { type: "cancel"; taskId: string; stop: Stop }
  /** A task of the loop was cancelled while it waited in the queue. */
  | { type: "withdrawn"; taskId: string }
  | { type: "pause" }
  | { type: "resume" }
  | { type: "loop.start"; loop: LoopFacts }
  | { type: "loop.stop"; now: boolean }
  | { type: "drain"; now: boolean }
  /** Exit now, and leave the workers to the next daemon. */
  | { type: "leave" }
  | { type: "client.came" }
  | { type: "client.left" };

export type DriverEvent =
  | DriverCommand
  | DoneActorEvent
  | (IterationNews & { taskId: string })
  | { type: "xstate.done.actor.iteration.*"; output: IterationOutput }
  | { type: "xstate.error.actor.iteration.*"; actorId: string; error: unknown }
  | { type: "started" }
  /** A slot may be free, or a task may have become claimable. */
  | { type: "wake" }
  /** A slot is free, and the queue has nothing for it. */
  | { type: "starved" };

export const loopSetup = setup({
  types: { input: {} as DriverInput, context: {} as DriverContext, events: {} as DriverEvent },
  actors: {
    iteration: iterationMachine,
    worker: workerMachine,
    claim: promised<ClaimInput, Claimed>(),
    feed: promised<FeedInput, Feed>(),
  },
  actions: {
    record: (_, _entry: Entry) => {},
    saveDriver: (_, _facts: DriverFacts) => {},
    writeHeartbeat: (_, _beat: Heartbeat) => {},
    housekeep: () => {},
  },
  guards: {
    wasPaused: ({ context }) => context.paused,
    lasting: ({ context }) => context.lasting,
    hasRoom: ({ context }) => roomOf(context) > 0,
    noIterations: ({ context }) => context.slots.length === 0,
    noClients: ({ context }) => context.clients === 0,
    waitsForAgent: ({ context }) => context.backlog > 0 && closedLanes(context.parks, context.claimedAt).length > 0,
    loopUnfinished: ({ context: { loop } }) => loop !== null && !loop.ended,
    loopHalted: ({ context: { loop } }) => Boolean(loop?.ended) && loop?.stop?.stopped !== "done",
    ruleHolds: ({ context }) => Boolean(context.loop?.stop),
    hasCommand: ({ context }) => context.loop?.source.kind === "command",
    taskEndedSince: ({ context }) => context.look.ended !== endedTasks(context),
    takenElsewhere: ({ context }) => context.loop?.source.kind === "queue" && context.backlog === 0,
    allEnded: ({ context }) => context.loop?.open.length === 0,
    lastIterationEnded: ({ context: { loop } }) => loop?.open.length === 0 && atMostIterations(loop),
    noneRunning: ({ context }) => !context.slots.some((slot) => slot.counted),
    succeeded: (_, outcome: string | undefined) => outcome === "succeeded",
    queued: (_, feed: Feed) => feed === "queued",
    waiting: (_, feed: Feed) => feed === "waiting",
    found: (_, { claims }: Claimed) => claims.length > 0,
    foundTheLast: (_, { claims, more }: Claimed) => claims.length > 0 && !more,
  },
  delays: {
    tick: ({ context: { sources, slots, tickMs } }) =>
      untilTick(
        sources.time.now(),
        slots.reduce((least, slot) => Math.min(least, slot.tickMs), tickMs),
      ),
    poll: ({ context }) => context.pollMs,
    // Reset times are on the wall clock, which goes on while the machine sleeps, so they are looked at each minute.
    reset: ({ context: { parks, sources } }) => {
      const ms = untilNextReset(parks, sources.time.epoch());
      return ms === Infinity ? ms : Math.min(ms, 60_000);
    },
    maxTime: ({ context }) => {
      const loop = loopNow(context);
      return loop ? Math.max(0, (loop.rules.timeMs ?? Infinity) - (loop.elapsedMs - loop.resumed.elapsedMs)) : Infinity;
    },
    /** Between two claims, so that a burst of spawns cannot stall the watchdog. */
    breath: 0,
    sourceRetry: 2000,
    idleExit: 2000,
  },
});
