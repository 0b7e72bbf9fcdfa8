import type { LoopRequest, Stopped } from "../../contract/loop.ts";
import type { Usage, UsageWindow } from "../../contract/run.ts";
import type { Defaults } from "../../settings/resolve.ts";
import type { StoredRequest } from "../task/job.ts";
import type { Tally } from "./tally.ts";

/** Where a loop's tasks come from. */
export type Source =
  | { kind: "queue" }
  | { kind: "repeat"; file?: string }
  | { kind: "plan"; file: string }
  | { kind: "command"; command: string; pollMs?: number };

/** Null is off. */
export interface StopRules {
  iterations: number | null;
  timeMs: number | null;
  stopAt?: number;
  /** The percentage of each usage window to leave. */
  reserve?: number | null;
  costUsd: number | null;
  failures: number | null;
  /** Whether a failure counts only if it has the same cause as the last, and that is not the task's own difficulty. */
  needsCommonCause?: boolean;
  idle: number | null;
}

/** What the latest read of a loop's plan showed. */
export interface Outlook {
  /** `doneByOthers` counts the tasks that are ticked, less those that this loop did. Null without a plan. */
  planSize: { total: number; doneByOthers: number } | null;
  /** Sentences about what looks like work, and is not run. */
  passedOver: string[];
  /** How long this project's tasks usually take. Only a loop with a stop time asks. */
  usualMs?: number;
}

export const NO_OUTLOOK: Outlook = { planSize: null, passedOver: [] };

/** What is stored of a loop. */
export interface LoopFacts {
  id: string;
  request: Omit<LoopRequest, "caller"> & Pick<StoredRequest, "cwd" | "inMultiplexer" | "branch" | "secretNames">;
  /** The flags of `serve` and unwedge.yaml, as they were when the loop was started or last resumed. */
  defaults: Defaults;
  source: Source;
  rules: StopRules;
  concurrency: number | null;
  keepAwake?: boolean;
  /** Set if the hosts of a shared queue work on it together: how long its owner's lease lasts. */
  leaseMs?: number;
  /** For a plan: a sentence on the order of its items, as they were when the loop was asked for. */
  order?: string;
  /** When it was asked for. */
  startedAt: number;
  /** Set while it waits for its start. */
  startAt?: number;
  elapsedMs: number;
  iterations: number;
  /** The time of the start or the last `resume`, and the counters as they stood then. The stop rules count from there. */
  resumed: { at: number; iterations: number; elapsedMs: number; costUsd: number; times: number };
  failuresInRow: number;
  /** What the latest failure could have in common with the next. */
  commonCause?: string;
  /** Passes in a row that changed no file. */
  idleInRow: number;
  /** The ids of the tasks that have begun and not ended, parked ones too. */
  open: string[];
  /** The ids that the source listed, but that belong to tasks from before this loop. */
  skipped: string[];
  /** For a loop that polls. Null until its source has answered. `problem` is set while the source is failing. */
  polled: { problem: string | null } | null;
  outlook: Outlook;
  /** For a repeated prompt: what the next pass is told of this one's failed check. */
  note: string | null;
  stop: { stopped: Stopped; detail: string } | null;
  ended: boolean;
  /** Whether a person has accepted its halt. */
  dismissed?: boolean;
}

/** A loop as it stands now. */
export interface Loop extends LoopFacts {
  tally: Tally;
}

/** An agent that cannot work for now. Once `until` has passed, one task (`trial`) finds out whether it can again. */
export interface Park {
  until: number;
  /** How many trials have failed. */
  strikes: number;
  trial: string | null;
}

/** What is kept of the driver over a restart. */
export interface DriverFacts {
  iteration: number;
  paused: boolean;
  /** Missing from an earlier release's. */
  usage?: Usage;
  parks: Record<string, Park>;
  /** By agent. */
  windows: Record<string, UsageWindow[]>;
  /** Set once checks have been found to disturb each other. */
  oneCheckAtATime?: boolean;
  loop: LoopFacts | null;
}

export function newLoop(
  definition: Pick<
    LoopFacts,
    "id" | "request" | "defaults" | "source" | "rules" | "concurrency" | "keepAwake" | "startedAt" | "startAt"
  >,
): LoopFacts {
  return {
    ...definition,
    elapsedMs: 0,
    iterations: 0,
    resumed: { at: definition.startedAt, iterations: 0, elapsedMs: 0, costUsd: 0, times: 0 },
    failuresInRow: 0,
    idleInRow: 0,
    open: [],
    skipped: [],
    polled: null,
    outlook: NO_OUTLOOK,
    note: null,
    stop: null,
    ended: false,
  };
}

/** How long the loop waits before it asks a dry source again. Undefined for a loop that is done then. */
export function pollMsOf(loop: LoopFacts | null): number | undefined {
  return loop?.source.kind === "command" ? loop.source.pollMs : undefined;
}
