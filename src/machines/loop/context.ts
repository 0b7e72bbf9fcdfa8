import type { Usage } from "../../contract/run.ts";
import type { Heartbeat, Phase } from "../../contract/status.ts";
import { addUsage, NO_USAGE } from "../../contract/usage.ts";
import { isoTime } from "../../text/units.ts";
import type { Sources } from "../iteration/setup.ts";
import type { Assignment } from "../iteration/steps.ts";
import type { Claim, ClaimFilter, ClaimInput } from "./effects.ts";
import type { DriverFacts, LoopFacts } from "./facts.ts";
import { closedLanes } from "./parks.ts";
import { atMostIterations, iterationsLeftOf } from "./rules.ts";

/** Tasks that start together share their transactions, but the watchdog must not wait long for them. */
const MOST_AT_ONCE = 8;

export interface DriverInput {
  sources: Sources;
  pid: number;
  concurrency: number;
  tickMs: number;
  /** How often to look at a queue that nobody has said is worth looking at. */
  pollMs: number;
  /** Started by `serve`. Any other daemon leaves once it is idle. */
  lasting: boolean;
  saved: DriverFacts | null;
  /** The tasks that an earlier daemon had claimed. */
  inherited: Claim[];
  /** The worker that runs a loop's source command. */
  sourceWorker(loop: LoopFacts, runId: string): Assignment;
}

/** The driver's note of one running iteration. */
export interface Slot {
  taskId: string;
  immediate: boolean;
  /** Whether it counts towards the loop. */
  counted: boolean;
  /** Whether it came from a queue that other hosts claim from. */
  shared: boolean;
  tickMs: number;
  phase: Phase;
  /** Of its live attempt. */
  usage: Usage;
}

export interface DriverContext extends DriverInput, DriverFacts {
  /** Oldest first. */
  slots: Slot[];
  /** Tasks that want to land. The first one may. */
  landing: string[];
  clients: number;
  /** Queued tasks, as of the last claim. */
  backlog: number;
  /** When the last claim began. */
  claimedAt: number;
  /** Of finished attempts, since the daemon or the latest loop started. */
  usage: Usage;
  /** The clock's reading at which the loop's `elapsedMs` was last brought up to date. */
  loopClock: number;
  /** The latest look at the loop's source: its command's run, and how many tasks had ended by then. */
  look: { runId: string | null; ended: number };
  beat: Heartbeat;
  /** `run` alone must leave no file in the project, so the heartbeat is written only once there is other work. */
  beatsToFile: boolean;
}

export function newContext(input: DriverInput): DriverContext {
  const { sources, saved, pid } = input;
  const facts = saved ?? { iteration: 0, paused: false, parks: {}, loop: null };
  const now = isoTime(sources.time.epoch());
  return {
    ...input,
    ...facts,
    slots: [],
    landing: [],
    clients: 0,
    backlog: 0,
    claimedAt: 0,
    usage: facts.loop && !facts.loop.ended ? facts.loop.usage : NO_USAGE,
    loopClock: sources.time.now(),
    look: { runId: null, ended: 0 },
    beat: { iteration: facts.iteration, phase: "stopped", pid, updatedAt: now, beatAt: now },
    beatsToFile: input.lasting,
  };
}

export function phaseOf({ slots, paused, loop, parks, backlog, sources }: DriverContext): Phase {
  const newest = slots.at(-1);
  if (newest) return newest.phase;
  if (paused) return "paused";
  if (loop?.ended && loop.stop?.stopped !== "done") return "halted";
  return backlog > 0 && closedLanes(parks, sources.time.epoch()).length > 0 ? "parked" : "idle";
}

export function concurrencyOf({ loop, concurrency }: DriverContext): number {
  return (loop && !loop.ended && loop.concurrency) || concurrency;
}

export function roomOf(context: DriverContext): number {
  return concurrencyOf(context) - context.slots.filter((slot) => !slot.immediate).length;
}

export function nextClaim(context: DriverContext): ClaimInput {
  const { loop, parks } = context;
  const iterationsLeft = loop && !loop.ended ? Math.max(1, iterationsLeftOf(loop)) : Infinity;
  // Of the tasks that wait for a parked agent, one goes first to try it.
  const most = Object.keys(parks).length > 0 ? 1 : Math.min(roomOf(context), iterationsLeft, MOST_AT_ONCE);
  return { filter: claimFilter(context), most, loop };
}

function claimFilter({ loop, parks, sources }: DriverContext): ClaimFilter {
  const stopping = loop !== null && loop.stop !== null && !(loop.ended && loop.stop.stopped === "done");
  const full = loop !== null && !loop.ended && atMostIterations(loop);
  // The queue is a queue loop's own work, so what stops that loop holds the whole queue.
  const scope = loop?.source.kind === "queue" ? "all" : "loop";
  return {
    closedLanes: closedLanes(parks, sources.time.epoch()),
    loopId: loop && !loop.stop ? loop.id : null,
    holdNew: stopping || full ? scope : "none",
  };
}

export function liveUsage(slots: Slot[]): Usage {
  return slots.reduce((sum, slot) => (slot.usage === NO_USAGE ? sum : addUsage(sum, slot.usage)), NO_USAGE);
}

/** The loop with its time brought up to date. */
export function loopNow({ loop, loopClock, sources }: DriverContext): LoopFacts | null {
  return loop && !loop.ended ? { ...loop, elapsedMs: loop.elapsedMs + sources.time.now() - loopClock } : loop;
}

export function endedTasks({ loop }: DriverContext): number {
  return loop ? loop.iterations - loop.open.length : 0;
}

export function childId(taskId: string): string {
  return `iteration.${taskId}`;
}
