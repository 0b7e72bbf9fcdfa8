import type { ActorRefFrom, AnyActorRef } from "xstate";
import type { Usage } from "../../contract/run.ts";
import { addUsage, NO_USAGE } from "../../contract/usage.ts";
import type { LockName } from "../lock.ts";
import type { Assignment } from "../task/assignments.ts";
import { usesModel } from "../task/assignments.ts";
import type { Job } from "../task/job.ts";
import type { iterationMachine } from "../task/machine.ts";
import type { Sources } from "../task/setup.ts";
import type { RunFacts } from "../worker/facts.ts";
import { usageOf } from "../worker/meter.ts";
import type { Claim, ClaimFilter, ClaimInput, Leftovers } from "./effects.ts";
import type { DriverFacts, LoopFacts } from "./facts.ts";
import type { ParkActor } from "./park.ts";
import { atMostIterations, isHalted, iterationsLeftOf } from "./rules.ts";

/** Tasks that start together share their transactions, but the watchdog must not wait long for them. */
const MOST_AT_ONCE = 8;

export const NO_LEFTOVERS: Leftovers = { unticked: [], heldBack: [], awaitingApproval: 0 };

export type IterationActor = ActorRefFrom<typeof iterationMachine>;

export interface DriverInput {
  sources: Sources;
  concurrency: number;
  tickMs: number;
  /** How often to look at the queue without having been told that it has changed. */
  pollMs: number;
  /** Started by `serve`. Any other daemon exits once it is idle. */
  persistent: boolean;
  /** What an earlier daemon left: the driver's facts, and the tasks that it had claimed. */
  saved: DriverFacts | null;
  inherited: Claim[];
  /** The worker that runs a loop's source command. */
  sourceWorker(loop: LoopFacts, runId: string): Assignment;
}

export interface DriverContext extends DriverInput, Pick<DriverFacts, "iteration" | "loop"> {
  /** One for each claimed task, oldest first. */
  iterations: IterationActor[];
  /** One for each parked agent, by its name. */
  parks: Map<string, ParkActor>;
  locks: Record<LockName, AnyActorRef>;
  /** Open requests and sockets. */
  clients: number;
  /** Queued tasks, as of the last claim. */
  backlog: number;
  /** When the first task that waits until a set time is due, as of the last claim. */
  nextDueAt: number | null;
  /** Of finished attempts, since the latest loop started; with none, since the daemon did. */
  usage: Usage;
  /** The clock's reading at which the loop's `elapsedMs` was last brought up to date. */
  loopClock: number;
  /** How many iterations have ended or gone back to the queue. Each may have changed what can start. */
  exits: number;
  /** The latest read of the loop's source. */
  sourceScan: Leftovers & {
    /** The run of the source command. */
    runId: string | null;
    /** What `endedTasks` was when it began. */
    ended: number;
  };
  /** `run` alone must leave no file in the project, so the heartbeat is written only once there is other work. */
  writesHeartbeat: boolean;
}

export function newContext(input: DriverInput, locks: DriverContext["locks"]): DriverContext {
  const { iteration = 0, loop = null } = input.saved ?? {};
  return {
    ...input,
    iteration,
    loop,
    iterations: [],
    parks: new Map(),
    locks,
    clients: 0,
    backlog: 0,
    nextDueAt: null,
    usage: loop?.usage ?? NO_USAGE,
    loopClock: input.sources.time.now(),
    exits: 0,
    sourceScan: { runId: null, ended: 0, ...NO_LEFTOVERS },
    writesHeartbeat: input.persistent,
  };
}

export function jobOf(iteration: IterationActor): Job {
  return iteration.getSnapshot().context.job;
}

export function iterationOf({ iterations }: DriverContext, taskId: string): IterationActor | undefined {
  return iterations.findLast((iteration) => jobOf(iteration).id === taskId);
}

/** Whether a task counts towards the stop rules of a loop that is at work. */
export function countsTowards(loop: LoopFacts | null, job: Job): loop is LoopFacts {
  return loop !== null && !loop.ended && job.loop?.id === loop.id;
}

export function loopIterations({ iterations, loop }: DriverContext): IterationActor[] {
  return iterations.filter((iteration) => countsTowards(loop, jobOf(iteration)));
}

/** What the attempts that are running under these iterations have used so far. */
export function liveUsage(iterations: AnyActorRef[]): Usage {
  return iterations.reduce((sum, iteration) => {
    const run: RunFacts | undefined = iteration.getSnapshot().children.worker?.getSnapshot().context.run;
    return run && usesModel(run.role) && !run.end ? addUsage(sum, usageOf(run)) : sum;
  }, NO_USAGE);
}

/** The agents that no further task may start with. */
export function closedAgents({ parks }: DriverContext): string[] {
  return [...parks].flatMap(([agent, park]) => {
    const snapshot = park.getSnapshot();
    return snapshot.matches("parked") || snapshot.matches("trial") ? agent : [];
  });
}

export function concurrencyOf({ loop, concurrency }: DriverContext): number {
  return (loop && !loop.ended && loop.concurrency) || concurrency;
}

/** How many more tasks may be claimed. A task of `run` takes no slot. */
export function freeSlots(context: DriverContext): number {
  return concurrencyOf(context) - context.iterations.filter((iteration) => !jobOf(iteration).immediate).length;
}

export function nextClaim(context: DriverContext): ClaimInput {
  const { loop, parks } = context;
  const iterationsLeft = loop && !loop.ended ? Math.max(1, iterationsLeftOf(loop)) : Infinity;
  // While an agent is parked, tasks are claimed one by one, since only the first may be its trial.
  const most = parks.size > 0 ? 1 : Math.min(freeSlots(context), iterationsLeft, MOST_AT_ONCE);
  return { filter: claimFilter(context), most, loop };
}

function claimFilter(context: DriverContext): ClaimFilter {
  const { loop } = context;
  const stopping = loop !== null && (loop.ended ? isHalted(loop) : loop.stop !== null);
  const full = loop !== null && !loop.ended && atMostIterations(loop);
  // A loop over the queue has every queued task for its work, so what stops it holds them all back.
  const scope = loop?.source.kind === "queue" ? "all" : "loop";
  return {
    closedLanes: closedAgents(context),
    loopId: loop && !loop.stop ? loop.id : null,
    holdNew: stopping || full ? scope : "none",
  };
}

/** The loop with its time brought up to date. */
export function loopNow({ loop, loopClock, sources }: DriverContext): LoopFacts | null {
  return loop && !loop.ended ? { ...loop, elapsedMs: loop.elapsedMs + sources.time.now() - loopClock } : loop;
}

/** A count that rises whenever a task stops running, or one of the loop's is cancelled in the queue. */
export function endedTasks({ loop, exits }: DriverContext): number {
  return loop ? exits + loop.iterations - loop.open.length : 0;
}
