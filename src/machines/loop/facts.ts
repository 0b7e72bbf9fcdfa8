import type { LoopRequest, Stopped } from "../../contract/loop.ts";
import type { Usage } from "../../contract/run.ts";
import type { StoredRequest } from "../iteration/job.ts";

export type Source =
  | { kind: "queue" }
  | { kind: "repeat"; file?: string }
  | { kind: "plan"; file: string }
  | { kind: "command"; command: string };

/** Null is off. */
export interface StopRules {
  iterations: number | null;
  timeMs: number | null;
  costUsd: number | null;
  failures: number | null;
  idle: number | null;
}

/** What is known of a loop. */
export interface LoopFacts {
  id: string;
  request: Omit<LoopRequest, "caller"> & Pick<StoredRequest, "cwd" | "inMultiplexer">;
  source: Source;
  rules: StopRules;
  concurrency: number | null;
  startedAt: number;
  elapsedMs: number;
  iterations: number;
  usage: Usage;
  /** The counters as they stood at the last `resume`, from which the stop rules count. */
  resumed: { iterations: number; elapsedMs: number; costUsd: number; times: number };
  failuresInRow: number;
  idleInRow: number;
  failed: number;
  /** Tasks that have begun and not ended, parked ones too. */
  open: string[];
  note: string | null;
  stop: { stopped: Stopped; detail: string } | null;
  ended: boolean;
}

/** An agent at a usage limit. Once `until` has passed, one task (`trial`) finds out whether it is over. */
export interface Park {
  until: number;
  strikes: number;
  trial: string | null;
}

/** What the loop driver keeps over a restart. */
export interface DriverFacts {
  iteration: number;
  paused: boolean;
  parks: Record<string, Park>;
  loop: LoopFacts | null;
}
