import type { AnyActorRef } from "xstate";
import { setup } from "xstate";
import { isFinished } from "../../agents/live/conversation.ts";
import type { Answer } from "../../agents/live/types.ts";
import type { Entry } from "../../contract/row.ts";
import type { Activity, ProcessSample, Rescue, RunState, Usage, UsageWindow } from "../../contract/run.ts";
import type { BudgetName, Budgets } from "../../settings/budgets.ts";
import { ongoing, promised } from "../effect.ts";
import type { Time } from "../time.ts";
import { untilTick } from "../time.ts";
import { activityOf, awaitsBackground } from "./activity.ts";
import { overspent } from "./breaches.ts";
import { awaitsAnswer } from "./channel.ts";
import { askDeadline, nearestDeadline, needsLastSample, timeLeft } from "./deadlines.ts";
import type {
  ExitReport,
  Launch,
  PaneEvent,
  PaneUpdate,
  ProcessEvent,
  ProcessOrder,
  RunInput,
  Stop,
  Subject,
  ToolOrder,
  ToolProcesses,
} from "./effects.ts";
import {
  canSample,
  currentSampling,
  isWorkingSilently,
  needsCause,
  nextSampleMs,
  workExtendsBudget,
} from "./evidence.ts";
import type { Counters, RunFacts, RunSpec } from "./facts.ts";
import { canRescue, isToolIdle, mayEndTool, mayInterrupt, rescueUnderWay, stepDeadlineMs } from "./rescue.ts";
import { hopelessFault } from "./verdicts.ts";

const MEMORY_PROBE_MS = 1000;

export interface WorkerInput {
  time: Time;
  spec: RunSpec;
  launch: Launch;
  /** What an earlier daemon knew of this run. */
  saved?: RunFacts | null;
  /** The actor that gets its `WorkerReport`s. */
  parent?: AnyActorRef;
}

export interface WorkerContext {
  time: Time;
  launch: Launch;
  run: RunFacts;
  adopted: boolean;
  parent?: AnyActorRef;
}

export type WorkerEvent =
  | ProcessEvent
  | PaneEvent
  | { type: "observed" }
  | { type: "sampleNow" }
  /** A budget is about to run out, but the run has output or an exit status that has not been read. */
  | { type: "unread" }
  | { type: "tell"; id: string; text: string; interrupt: boolean }
  | { type: "answer"; requestId: string; answer: Answer }
  | { type: "budgets"; budgets: Budgets }
  /** Raised once the budgets have changed, so that each timer is set again. */
  | { type: "rearm" }
  | { type: "stop"; stop: Stop }
  | { type: "detach" };

/** What a state shows in the status. Where no active state names one, the run keeps the last `state` it had. */
export interface WorkerMeta {
  state: RunState;
  activity: Activity;
}

export type WorkerReport =
  { type: "answered" } | { type: "spent"; usage: Usage } | { type: "windows"; agent: string; windows: UsageWindow[] };

/** Milliseconds since the run started, on the watchdog's clock. */
export function runTime({ time, run }: WorkerContext): number {
  return time.now() - run.origin;
}

function budget(name: BudgetName) {
  return ({ context }: { context: WorkerContext }) => timeLeft(context.run, name, runTime(context));
}

/** The effects, guards and delays that the worker's chart refers to by name. */
export const workerSetup = setup({
  types: { input: {} as WorkerInput, context: {} as WorkerContext, events: {} as WorkerEvent, output: {} as RunFacts },
  actors: {
    process: ongoing<RunInput, ProcessOrder>(),
    pane: ongoing<RunInput, PaneUpdate>(),
    /** Resolves once a slice of the output that is waiting has been reported. */
    catchUp: promised<{ runId: string }>(),
    diagnose: promised<RunFacts, ProcessSample[]>(),
    /** Resolves once no process of the run is left. */
    sweep: promised<{ run: RunFacts; signal: "SIGTERM" | "SIGKILL" }>(),
    collect: promised<RunFacts, ExitReport>(),
    counters: promised<Subject, Counters | null>(),
    idleCause: promised<Subject, string | null>(),
    findTool: promised<Subject, ToolProcesses>(),
    endTool: promised<ToolOrder>(),
    /** Resolves to the bytes in use if they are over the limit, and otherwise to null. */
    memoryOver: promised<{ runId: string; limit: number }, number | null>(),
    fingerprint: promised<{ cwd: string; maxAgeMs: number }, string | null>(),
  },
  actions: {
    save: (_, _run: RunFacts) => {},
    record: (_, _entry: Entry) => {},
  },
  guards: {
    is: ({ context }, activity: Activity) => activityOf(context.run.progress) === activity,
    awaitsBackground: ({ context: { run } }) =>
      activityOf(run.progress) === "finishing" && awaitsBackground(run.progress),
    hopeless: ({ context }) => hopelessFault(context.run.progress) !== null,
    overspent: ({ context }) => overspent(context.run) !== null,
    hasResult: ({ context }) => context.run.progress.result !== null,
    // Stopping an agent that has given its result saves no money, and loses the result.
    nothingToSave: ({ context, event }) =>
      event.type === "stop" && event.stop.reason === "cost" && context.run.progress.result !== null,
    canSample: ({ context }) => canSample(context.run),
    cannotSample: ({ context }) => !canSample(context.run),
    hasVerdict: ({ context }) => Boolean(currentSampling(context.run)?.verdict),
    needsCause: ({ context }) => needsCause(context.run),
    needsLastSample: ({ context }) => needsLastSample(context.run),
    workExtendsBudget: ({ context }) => workExtendsBudget(context.run),
    workingSilently: ({ context }) => isWorkingSilently(context.run),
    killOrdered: ({ context }) => context.run.kill !== null,
    wasWedged: ({ context }) => context.run.state === "wedged",
    warnOnly: ({ context }) => context.run.watchdog.action === "warn",
    // A result ends a wedge however late it comes, since the process can then be dismissed with nothing lost.
    recovered: ({ context, context: { run } }) =>
      !overspent(run) &&
      (activityOf(run.progress) === "finishing" || (nearestDeadline(run)?.ms ?? Infinity) > runTime(context)),
    isLive: ({ context }) => context.run.channel !== null,
    stdinClosed: ({ context, event }) =>
      typeof context.run.channel?.closedMs === "number" || (event.type === "spawned" && event.stdinClosed === true),
    conversationFinished: ({ context: { run } }) =>
      run.channel !== null && isFinished(run.channel.conversation, run.progress.reported !== undefined),
    hasRequests: ({ context }) => askDeadline(context.run) !== null,
    awaitsAnswer: ({ context, event }) =>
      event.type === "answer" && awaitsAnswer(context.run, event.requestId, runTime(context)),
    canRescue: ({ context }) => canRescue(context.run),
    toolIdle: ({ context }) => isToolIdle(context.run),
    mayEndTool: ({ context }) => mayEndTool(context.run),
    mayInterrupt: ({ context }) => mayInterrupt(context.run),
    rescueUnderWay: ({ context }) => rescueUnderWay(context.run) !== undefined,
    atStep: ({ context }, how: Rescue["how"]) => rescueUnderWay(context.run)?.how === how,
    released: ({ context }) => rescueUnderWay(context.run)?.released === true,
    freed: ({ context }) => rescueUnderWay(context.run)?.freed === true,
    // The repeats that a rescue is to end are still counted until it has.
    overspentInRescue: ({ context }) => ![null, "repeats"].includes(overspent(context.run)),
    killedByUs: ({ context: { run } }) => run.kill !== null || run.end?.outcome === "killed",
  },
  // A timer runs for what is left of its budget, so entering a state again, even in another daemon, adds no time.
  delays: {
    firstToken: budget("firstToken"),
    noProgress: budget("noProgress"),
    thinking: budget("thinking"),
    tool: budget("tool"),
    provider: budget("provider"),
    blocked: budget("blocked"),
    linger: budget("linger"),
    wall: budget("wall"),
    grace: ({ context }) => {
      const { run, launch } = context;
      // Another host may start this task a third of a lease from now.
      const most = run.kill?.ending?.reason === "lease-lost" ? (launch.leaseMs ?? Infinity) / 6 : Infinity;
      const used = run.kill ? runTime(context) - run.kill.ms : 0;
      return Math.max(0, Math.min(run.budgets.grace ?? Infinity, most) - used);
    },
    tick: ({ context: { time, run } }) => untilTick(time.now(), run.watchdog.tickMs, run.watchdog.tickMs / 2),
    workflowProbe: ({ context: { run } }) =>
      run.role === "task" ? Math.max(100, (run.budgets.workflow ?? Infinity) / 10) : Infinity,
    nextSample: ({ context }) => Math.max(0, nextSampleMs(context.run) - runTime(context)),
    memoryProbe: ({ context }) => (context.run.budgets.memory ? MEMORY_PROBE_MS : Infinity),
    spawnTimeout: ({ context }) => (context.adopted ? Infinity : 60_000),
    ask: ({ context }) => Math.max(0, (askDeadline(context.run)?.ms ?? Infinity) - runTime(context)),
    rescueStep: ({ context }) => stepDeadlineMs(context.run),
    // An agent needs a moment to queue a message, if the model is to read it together with the call's result.
    notice: ({ context }) => (context.run.channel ? 300 : 0),
    findToolTimeout: 5000,
    diagnosisTimeout: 1000,
    killTimeout: 10_000,
  },
});
