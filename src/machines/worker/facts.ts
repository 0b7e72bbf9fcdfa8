// What is known of a run. The worker machine holds it, and the store keeps it for history and for adoption.
// Numbers named `…At` are epoch milliseconds, for people. Those named `…Ms` are run time: the time since the run
// started, on the watchdog's clock. Budgets are judged on run time alone.

import type { Conversation } from "../../agents/live/conversation.ts";
import type { Delivery, LiveInput } from "../../agents/live/types.ts";
import type { Dialect, Price } from "../../agents/profile.ts";
import type {
  Evidence,
  Outcome,
  ProcessSample,
  Reason,
  Rescue,
  Role,
  RunState,
  Usage,
  Visibility,
} from "../../contract/run.ts";
import type { ProcessId } from "../../os/processes.ts";
import type { BudgetName, Budgets } from "../../settings/budgets.ts";
import type { OpenTool, Progress } from "./progress-facts.ts";

/** The part of a run that is decided before it starts. */
export interface RunSpec {
  id: string;
  taskId: string;
  role: Role;
  attempt: number;
  agent: string;
  title: string;
  host: string;
  cwd: string;
  dialect: Dialect;
  model: string | null;
  budgets: Budgets;
  watchdog: Watchdog;
  prices: Record<string, Price>;
  /** What the agent last reported for the session that this run resumes. */
  sessionUsage: Usage;
}

export interface RunFacts extends RunSpec {
  state: RunState;
  startedAt: number;
  /** The clock's reading at run time zero. */
  origin: number;
  process: RunProcess | null;
  /** The `wall` budget that its guard was started with. */
  guardWall: number | null;
  /** Null unless it is a live session that has not ended. */
  channel: Channel | null;
  /** Once a live session has ended, how far each of its messages had come. */
  deliveries: Record<string, Delivery>;
  wedges: WedgeFacts[];
  rescues: RescueFacts[];
  /** How many rescues it may have. */
  mostRescues: number;
  /** When an idle tool was last left alone, because it sleeps or could not be ended. */
  idleSparedMs: number;
  cursor: Cursor;
  progress: Progress;
  sampling: Sampling | null;
  /** The bytes that its processes use, while that is more than the memory budget. */
  excessMemory: number | null;
  workspace: { fingerprint: string; changedMs: number; checkedMs: number } | null;
  visibility: Visibility;
  visibilityCause: string | null;
  diagnosis: Diagnosis | null;
  /** Why we are ending the process. Null while it runs, and if it ends by itself. */
  kill: Kill | null;
  end: RunEnd | null;
  warnings: string[];
}

/** The command, the `sh` that is its parent, and the guard that ends it if no daemon does. */
export interface RunProcess {
  wrapper: ProcessId;
  guard: ProcessId;
  command: ProcessId;
  /** In a live session, the `sh` that copies the `stdin` file to the command. */
  feeder?: ProcessId;
}

/** Our side of a live session. */
export interface Channel {
  conversation: Conversation;
  /** Messages that came while the process was being started or adopted. */
  held: Extract<LiveInput, { type: "message" }>[];
  /** The lines that are not known to be in the `stdin` file yet, each with its place there. */
  unwritten: { offset: number; line: string }[];
  /** The size of the `stdin` file once those are in it. */
  bytes: number;
  /** How long a request is held for a person. */
  askLimit: number | null;
  /** When each open request was raised. */
  asked: { id: string; ms: number }[];
  closedMs: number | null;
}

/** A stretch in which a run was stuck. `untilMs` is null while it lasts. */
export interface WedgeFacts {
  budget: BudgetName;
  detail: string;
  fromAt: number;
  fromMs: number;
  untilMs: number | null;
}

/** One try at freeing a run. `how` is its latest step. */
export interface RescueFacts extends Omit<Rescue, "at" | "budget"> {
  at: number;
  budget: BudgetName;
  /** What the agent could do better, if that is known. */
  advice: string;
  /** The call that was stuck. */
  call: Pick<OpenTool, "id" | "startedMs"> | null;
  /** Whether the step has had its effect: the call has ended, or the turn has. Only progress after that frees the run. */
  released: boolean;
  underWay: boolean;
}

/** Byte offsets in a run's files up to which `Progress` is current. */
export interface Cursor {
  stdout: number;
  stderr: number;
  transcript: number;
  timing: number;
}

/** What samples of a run's processes have shown during one silence. */
export interface Sampling {
  /** The last progress before the silence, which identifies it. */
  quietSinceMs: number;
  sampledMs: number;
  /** From the latest sample. Null if no process could be read. */
  counters: Counters | null;
  /** Null until there are two samples to compare. `causeMs` is when the cause was last looked up. */
  verdict: {
    state: Evidence["state"];
    sinceMs: number;
    sinceAt: number;
    cause: string | null;
    causeMs: number | null;
  } | null;
  /** The latest sample that did not find the processes idle. */
  workedMs: number | null;
}

/** A budget that has run out. */
export interface Breach {
  budget: BudgetName;
  reason: Reason;
  detail: string;
}

/** What the run was doing when a budget ran out, recorded before any signal. */
export interface Diagnosis extends Breach {
  at: number;
  ms: number;
  tools: OpenTool[];
  last: Progress["last"];
  noise: Progress["noise"];
  /** Null when the process table could not be read. */
  processes: ProcessSample[] | null;
}

/** `ending` is null when the agent's own result stands. */
interface Kill {
  ending: Ending | null;
  ms: number;
}

export interface Ending {
  outcome: Outcome;
  reason: Reason | null;
  detail: string | null;
}

interface RunEnd extends Ending {
  at: number;
  ms: number;
  exitCode: number | null;
}

export interface Watchdog {
  tickMs: number;
  action: "kill" | "warn";
}

/** Running totals of a set of processes. Two readings show whether they did anything in between. */
export interface Counters {
  cpuMs: number;
  ioBytes: number;
  /** It changes when a process starts or ends. */
  pidsHash: number;
}
