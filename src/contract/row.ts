import type { MachineName } from "./chart.ts";
import type { LoopSummary } from "./loop.ts";
import type { Activity, Attention, Run, RunState, Visibility } from "./run.ts";
import type { Phase, Status } from "./status.ts";
import type { TaskReason, TaskStatus } from "./task.ts";

interface OfRun {
  runId: string;
  taskId: string;
}

interface Health extends OfRun {
  attempt: number;
  agent: string;
  state: RunState;
  activity: Activity | null;
  attention: Attention | null;
  visibility: Visibility;
  wallClockMs: number;
  idleMs: number;
  clockResets: number;
  meaningfulBytes: number;
  noProgressTimeoutMs: number | null;
  watchdogFired: boolean;
}

interface Entries {
  transition: OfRun & { from: RunState | null; to: RunState; detail?: string };
  "watchdog-health": Health;
  "loop-phase": { iteration: number; phase: Phase };
  /** Any change of an actor's states. `offsets` says how far a worker's output had come. */
  step: Partial<OfRun> & {
    machine: MachineName;
    states: string[];
    edges: string[];
    offsets?: { stdout: number; stderr: number; transcript: number };
  };
  tool: OfRun & { callId: string; name: string; call: string; failed: boolean; durationMs: number; endedAt: string };
  blocked: OfRun & { detail: string };
  warning: Partial<OfRun> & { detail: string };
  adopted: OfRun;
  "run-ended": OfRun & { run: Run; model: string | null; provider: string | null };
  task: { taskId: string; status: TaskStatus; title: string; reason?: TaskReason | null; detail?: string | null };
  parked: { agent: string; until: string; detail: string };
  "loop-ended": { loop: LoopSummary };
}

/** A fact for the journal, before it has a place there. */
export type Entry<Event extends keyof Entries = keyof Entries> = { [E in Event]: { event: E } & Entries[E] }[Event];

export type Row<Event extends keyof Entries = keyof Entries> = { seq: number; ts: string } & Entry<Event>;

export type SocketMessage = { type: "snapshot"; seq: number; status: Status } | { type: "event"; event: Row };
