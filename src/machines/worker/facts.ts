// What is known of a run. The worker machine holds it, and the store keeps it for history and for adoption.
// Numbers named `…At` are epoch milliseconds, for people. Those named `…Ms` are run time: the time since the run
// started, on the watchdog's clock. Budgets are judged on run time alone.

import type { Dialect, Price } from "../../agents/profile.ts";
import type {
  Evidence,
  Outcome,
  ProcessSample,
  Reason,
  Role,
  RunState,
  Usage,
  Visibility,
} from "../../contract/run.ts";
import type { ProcessId } from "../../os/processes.ts";
import type { BudgetName, Budgets } from "../../settings/budgets.ts";
import type { Counters } from "./effects.ts";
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
export interface Kill {
  ending: Ending | null;
  ms: number;
}

export interface Ending {
  outcome: Outcome;
  reason: Reason | null;
  detail: string | null;
}

export interface RunEnd extends Ending {
  at: number;
  ms: number;
  exitCode: number | null;
}

export interface Watchdog {
  tickMs: number;
  action: "kill" | "warn";
}
