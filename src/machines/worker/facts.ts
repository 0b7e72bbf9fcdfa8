// What is known of a run. The worker machine holds it, and the store keeps it for history and for adoption.
// Numbers named `…At` are epoch milliseconds, for people. Those named `…Ms` are run time: the time since the run
// started, on the watchdog's clock. Budgets are judged on run time alone.

import type { Dialect, Price } from "../../agents/profile.ts";
import type { Outcome, ProcessSample, Reason, Role, RunState, Usage, Visibility } from "../../contract/run.ts";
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
  cursor: Cursor;
  progress: Progress;
  workspace: { fingerprint: string; changedMs: number; checkedMs: number } | null;
  visibility: Visibility;
  visibilityCause: string | null;
  diagnosis: Diagnosis | null;
  /** Why we are ending the process. Null while it runs, and if it ends by itself. */
  kill: Kill | null;
  end: RunEnd | null;
  warnings: string[];
}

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

export interface Breach {
  budget: BudgetName;
  reason: Reason;
  detail: string;
}

/** The scene at the moment a budget ran out, before any signal. */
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
