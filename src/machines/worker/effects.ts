// What the worker asks of its actors, and what they report.

import type { AgentEvent, UsageEvent } from "../../agents/events.ts";
import type { Profile } from "../../agents/profile.ts";
import type { RunState, Visibility } from "../../contract/run.ts";
import type { Cursor, RunFacts, RunProcess } from "./facts.ts";

/** What to start, and with what on stdin. */
export interface Launch {
  program: { shell: string } | { profile: Profile; resume?: string };
  stdin: string;
  /** The task or loop whose environment it gets. */
  owner: string;
  env: Record<string, string>;
  pane: PaneChoice | null;
  leaseMs: number | null;
  /** Whose lease that is, if not its task's. */
  leaseHolder?: string;
  sandbox?: Confinement;
  attached?: Attached;
}

/** The `unwedge run` that starts the command itself, which so inherits its stdin, umask, niceness and limits. */
export interface Attached {
  pid: number;
  givesStdin: boolean;
  /** Whether the command's stderr goes to its stdout, so that their lines keep their order. */
  mergesOutput: boolean;
}

/** What a sandboxed run needs besides its folder. */
export interface Confinement {
  /** The project's root, from which the paths in `write` start. */
  project: string;
  /** `sandbox.write`, as it was written. */
  write: string[];
  /** Files in the state folder that it may read. */
  read: string[];
  /** The branch of the task's worktree. Null in place. */
  branch: string | null;
}

export interface RunInput {
  run: RunFacts;
  launch: Launch;
  /** Whether an earlier daemon had begun the run. */
  adopted: boolean;
}

/** One read of a run's output. `replayed` marks output that an earlier daemon had already seen. */
export interface OutputBatch {
  events: AgentEvent[];
  bytes: number;
  cursor: Cursor;
  ms: number;
  at: number;
  /** When its files were last written, in epoch milliseconds. On a busy machine that is well before the read. */
  printedAt?: number;
  replayed: boolean;
  /** Trouble in reading it that a person should know of. */
  warnings?: string[];
}

/** The size and the times of one read of output. */
export type Read = Pick<OutputBatch, "bytes" | "ms" | "at" | "printedAt">;

export type ProcessEvent =
  /** When the command really started, on the watchdog's clock and for people. It comes before any output. */
  | { type: "started"; origin: number; at: number }
  | { type: "spawned"; process: RunProcess; stdinClosed?: boolean }
  /** A live session's `stdin` file is complete up to this size. */
  | { type: "wrote"; bytes: number }
  | { type: "unspawnable"; detail: string; exitCode: number | null }
  | { type: "output"; reading: OutputBatch }
  /** What it prints no longer reaches its files, or they are gone. */
  | { type: "outputLost"; cause: string }
  | { type: "exit" };

export type ProcessOrder =
  /** Cancels the start of a command that has not started yet. Either way, `spawned` or `exit` follows. */
  | { type: "withhold" }
  /** The run's channel or its budgets have changed. They are saved before they are acted on. */
  | { type: "update"; run: RunFacts };

/** Whose processes to sample: those of an agent's open tool call or, without `call`, all of a run's. */
export interface Subject {
  runId: string;
  call: { agent: { pid: number; group: number }; openedAt: number } | null;
}

/** What an open call has running. `sleeping`: one of its processes is an explicit wait, such as `sleep 600`. */
export interface ToolProcesses {
  count: number;
  sleeping: boolean;
}

/** Whose processes to end, and the time between SIGTERM and SIGKILL. */
export interface ToolOrder extends Subject {
  graceMs: number;
}

export interface PaneEvent {
  type: "pane";
  visibility: Visibility;
  cause: string | null;
}

export interface PaneUpdate {
  type: "update";
  state: RunState;
  blocked: boolean;
}

/** What a run leaves on disk once its processes are gone. */
export interface ExitReport {
  /** Null if no status was recorded. */
  exitCode: number | null;
  /** When the status was recorded. */
  exitedAt: number | null;
  /** Set if the run's guard ended it, because no daemon did. `linger`: its agent had finished, and did not exit. */
  guarded: "wall" | "linger" | "lease-lost" | null;
  /** Why some of its output could not be read, if so. */
  outputLost?: string;
  /** What a plain command wrote to `UNWEDGE_SUMMARY_FILE`. It stands for an agent's final message. */
  summary?: string;
  /** What its sub-agents spent, if its stream left that out. */
  subAgentUsage?: UsageEvent[];
  warnings: string[];
}

export interface Stop {
  reason: "cancelled" | "lease-lost" | "cost" | "internal";
  detail: string;
  /** Set if its loop's time has run out, which is no verdict on the task. */
  cause?: "cut-short";
}

export interface PaneChoice {
  kind: "auto" | "tmux" | "herdr";
  keepFailed: boolean;
}
