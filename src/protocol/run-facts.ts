// What is known of a run. The worker machine holds it, and the store keeps it for history and for adoption.
// Numbers named `…At` are epoch milliseconds, for people. Those named `…Ms` are run time: the time since the run
// started, on the watchdog's clock. Budgets are judged on run time alone.

import type { Fault } from "./agent-event.ts";
import type { BudgetName, Budgets } from "./budgets.ts";
import type { Dialect, Price, Watchdog } from "./job.ts";
import type { Outcome, ProcessSample, Reason, Role, RunState, Usage, Visibility } from "./run.ts";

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

/** Pids recur, so a process is a pid and its start time, within one boot. */
export interface ProcessId {
  pid: number;
  start: string;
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

export interface Progress {
  bytes: number;
  meaningfulBytes: number;
  resets: number;
  outputAt: number | null;
  last: { what: string; at: number; ms: number } | null;
  noise: { lines: number; last: string | null };
  thinkingMs: number | null;
  retryingMs: number | null;
  blocked: { prompt: string; ms: number } | null;
  tools: OpenTool[];
  background: number;
  /** The end of the latest message. */
  text: string;
  cycles: { all: Cycle; calls: Cycle };
  fault: Fault | null;
  abort: Fault | null;
  resetAt: number | null;
  result: { fault: Fault | null; ms: number } | null;
  session: { id?: string; model?: string; provider?: string };
  meter: Meter;
  denied: string[];
  skippedLines: number;
  /** The longest that each timed budget's clock has run before being reset. */
  peaks: Partial<Record<BudgetName, number>>;
}

export interface OpenTool {
  id: string;
  name: string;
  call: string;
  digest: number;
  ms: number;
}

/** `streaks[p - 1]` counts the latest items that equal the item `p` places before them. */
export interface Cycle {
  recent: number[];
  streaks: number[];
}

export interface Meter {
  increments: Usage;
  estimates: Usage;
  message: { id?: string; usage: Usage };
  session: Usage;
  before: Usage;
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
