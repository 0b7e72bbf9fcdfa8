import type { ActorRefFrom, AnyActorRef } from "xstate";
import type { Usage } from "../../contract/run.ts";
import type { TaskStatus } from "../../contract/task.ts";
import { addUsage, NO_USAGE } from "../../contract/usage.ts";
import type { MergeQueueActor } from "../merge-queue/machine.ts";
import type { SpareActor } from "../spare.ts";
import type { Assignment } from "../task/assignments.ts";
import { usesModel } from "../task/assignments.ts";
import type { Job } from "../task/job.ts";
import type { taskMachine } from "../task/machine.ts";
import { hasFreedSlot } from "../task/merging.ts";
import type { Environment } from "../task/model.ts";
import type { TaskFacts } from "../task/record.ts";
import type { RunFacts } from "../worker/facts.ts";
import { usageOf } from "../worker/meter.ts";
import type { Claim, ClaimFilter, ClaimInput, Leftovers } from "./effects.ts";
import type { DriverFacts, Loop, LoopFacts } from "./facts.ts";
import type { ParkActor } from "./park.ts";
import { atMostIterations, isHalted, iterationsLeftOf } from "./rules.ts";
import { atReserve, type Reserved, stopAtOf, timeLeftMs, tooLateToStart, wrapUpAt } from "./schedule.ts";
import { type LoopTasks, tallyOf } from "./tally.ts";

/** Tasks that start together share their transactions, but the watchdog must not wait long for them. */
const MOST_AT_ONCE = 8;
/** Each task in a merge queue keeps its workspace. */
const MERGING_PER_SLOT = 2;

export const NO_LEFTOVERS: Leftovers = { unticked: [], heldBack: [], awaitingApproval: 0 };

export type TaskActor = ActorRefFrom<typeof taskMachine>;

export interface DriverInput {
  environment: Environment;
  concurrency: number;
  tickMs: number;
  /** How often to look at the queue without having been told that it has changed. */
  pollMs: number;
  /** Started by `serve`. Any other daemon exits once it is idle. */
  persistent: boolean;
  /** What an earlier daemon left: the driver's facts, and the tasks that it had claimed. */
  saved: DriverFacts | null;
  inherited: Claim[];
  /** Of the latest loop, as their records have them. Each is read again whenever it changes. */
  loopTasks: LoopTasks;
  /** The worker that runs a loop's source command. */
  sourceWorker(loop: LoopFacts, runId: string): Assignment;
}

export interface DriverContext extends DriverInput, Pick<DriverFacts, "iteration" | "loop" | "windows"> {
  /** One for each claimed task, oldest first. */
  tasks: TaskActor[];
  /** One for each parked agent, by its name. */
  parks: Map<string, ParkActor>;
  /** One for each target branch on which a task has been to land. */
  mergeQueues: Map<string, MergeQueueActor>;
  /** One for each workspace that is being set up ahead of its task. */
  spares: SpareActor[];
  checkSlots: AnyActorRef;
  /** This host's share of a shared loop's agents. */
  agentSlots: AnyActorRef;
  oneCheckAtATime: boolean;
  /** Open requests and sockets. */
  clients: number;
  /** Queued tasks, as of the last claim. */
  backlog: number;
  /** When the first task that waits until a set time is due, as of the last claim. */
  nextDueAt: number | null;
  /** Of finished attempts, since the latest loop started; with none, of all. */
  usage: Usage;
  /** The clock's reading at which the loop's `elapsedMs` was last brought up to date. */
  loopClock: number;
  /** How many tasks have ended or gone back to the queue. Each may have changed what can start. */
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

export function newContext(input: DriverInput, checkSlots: AnyActorRef, agentSlots: AnyActorRef): DriverContext {
  const { iteration = 0, loop = null, windows = {}, oneCheckAtATime = false } = input.saved ?? {};
  return {
    ...input,
    iteration,
    loop,
    windows,
    tasks: [],
    parks: new Map(),
    spares: [],
    mergeQueues: new Map(),
    checkSlots,
    agentSlots,
    oneCheckAtATime,
    clients: 0,
    backlog: 0,
    nextDueAt: null,
    usage: input.saved?.usage ?? tallyOf(input.loopTasks, 0).usage,
    loopClock: input.environment.time.now(),
    exits: 0,
    sourceScan: { runId: null, ended: 0, ...NO_LEFTOVERS },
    writesHeartbeat: input.persistent,
  };
}

export function jobOf(task: TaskActor): Job {
  return task.getSnapshot().context.job;
}

export function actorOf({ tasks }: DriverContext, taskId: string): TaskActor | undefined {
  return tasks.findLast((task) => jobOf(task).id === taskId);
}

/** The latest loop's tasks, with this one as it is now. One that has no part in that loop is left out. */
export function withLoopTask(
  context: DriverContext,
  id: string,
  facts: TaskFacts | null,
  status: TaskStatus,
): LoopTasks {
  const { loop, loopTasks, environment } = context;
  if (!loop || facts?.loop?.id !== loop.id) return loopTasks;
  const endedAt = status === "queued" || status === "running" ? null : environment.time.epoch();
  return new Map(loopTasks).set(id, { status, endedAt, usage: facts.loop.usage });
}

/** Whether a task counts towards the stop rules of a loop that is at work. */
export function countsTowards(loop: LoopFacts | null, job: Job): loop is LoopFacts {
  return loop !== null && !loop.ended && job.loop?.id === loop.id;
}

export function actorsOfLoop({ tasks, loop }: DriverContext): TaskActor[] {
  return tasks.filter((task) => countsTowards(loop, jobOf(task)));
}

/** What these tasks' live runs have used so far, on any host. */
export function liveUsage(tasks: AnyActorRef[]): Usage {
  return tasks.reduce((sum, task) => {
    const run: RunFacts | undefined = task.getSnapshot().children.worker?.getSnapshot().context.run;
    if (run && usesModel(run.role) && !run.end) return addUsage(sum, usageOf(run));
    const { loan }: TaskFacts = task.getSnapshot().context.facts;
    return (loan?.runs ?? []).map(({ usage }) => usage).reduce(addUsage, sum);
  }, NO_USAGE);
}

/** The agents that no further task may start with. */
export function closedAgents({ parks, loop, windows, environment }: DriverContext): string[] {
  const parked = [...parks].flatMap(([agent, park]) => {
    const snapshot = park.getSnapshot();
    return snapshot.matches("parked") || snapshot.matches("trial") ? agent : [];
  });
  return [...parked, ...atReserve(loop, windows, environment.time.epoch()).map(({ agent }) => agent)];
}

/** The window that keeps the loop from working, if no agent that is waited for comes back before the loop would stop. */
export function lastingReserve(context: DriverContext): Reserved | undefined {
  const loop = timedLoop(context);
  // A window that has just reset still counts here, since its agent is about to be given a task.
  const reserved = atReserve(loop, context.windows, loop?.resumed.at ?? 0);
  if (!loop || reserved.length === 0) return undefined;
  const end = Math.min(stopAtOf(loop), context.environment.time.epoch() + timeLeftMs(loop));
  const parkedUntil = [...context.parks].flatMap(([name, park]) =>
    reserved.some(({ agent }) => agent === name) ? [] : park.getSnapshot().context.until,
  );
  const returns = [...reserved.map(({ resetsAt }) => Date.parse(resetsAt)), ...parkedUntil];
  return returns.every((time) => time >= end || time < loop.resumed.at) ? reserved[0] : undefined;
}

/** Whether the loop, though it has not stopped, begins no further task. */
export function isClosed(loop: LoopFacts, { environment }: DriverContext): boolean {
  return atMostIterations(loop) || tooLateToStart(loop, environment.time.epoch()) !== null;
}

export function concurrencyOf({ loop, concurrency }: DriverContext): number {
  return (loop && !loop.ended && loop.concurrency) || concurrency;
}

/** How many more tasks may be claimed. A task of `run` takes no slot, and nor does one whose landing is blocked. */
export function freeSlots(context: DriverContext, tasks = context.tasks): number {
  const concurrency = concurrencyOf(context);
  const counted = tasks
    .map((task) => task.getSnapshot().context)
    .filter(({ job, facts }) => !job.immediate && facts.leftQueue?.why !== "blocked");
  // With one slot, each task is to build on the last. With more, agents must still not run far ahead of the checks.
  const mostMerging = concurrency === 1 ? 0 : MERGING_PER_SLOT * concurrency;
  return concurrency - counted.length + Math.min(mostMerging, counted.filter(hasFreedSlot).length);
}

/** The oldest task that is back from the merge queue, if a slot is free for it. */
export function nextToRegainSlot(context: DriverContext): TaskActor | undefined {
  const waiting = context.tasks.filter((task) => task.getSnapshot().hasTag("wantsSlot"));
  const others = context.tasks.filter((task) => !waiting.includes(task));
  return waiting.length > 0 && freeSlots(context, others) > 0 ? waiting[0] : undefined;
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
  const full = loop !== null && !loop.ended && (loop.startAt !== undefined || isClosed(loop, context));
  const wrapsUp = context.environment.time.epoch() >= wrapUpAt(loop);
  // A loop over the queue has every queued task for its work, so what stops it holds them all back.
  const scope = loop?.source.kind === "queue" ? "all" : "loop";
  return {
    closedLanes: closedAgents(context),
    loopId: loop && !loop.stop && !wrapsUp ? loop.id : null,
    holdNew: stopping || full ? scope : "none",
  };
}

/** The loop with its time brought up to date. */
export function timedLoop({ loop, loopClock, environment }: DriverContext): LoopFacts | null {
  return loop && !loop.ended && !loop.startAt
    ? { ...loop, elapsedMs: loop.elapsedMs + environment.time.now() - loopClock }
    : loop;
}

export function loopNow(context: DriverContext): Loop | null {
  const loop = timedLoop(context);
  return loop && { ...loop, tally: tallyOf(context.loopTasks, loop.resumed.at) };
}

/** A count that rises whenever a task stops running, or one of the loop's is cancelled in the queue. */
export function endedTasks({ loop, exits }: DriverContext): number {
  return loop ? exits + loop.iterations - loop.open.length : 0;
}
