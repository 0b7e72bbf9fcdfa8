// What a run's output has shown so far. Numbers named `…Ms` are run time, as in facts.ts.

import type { Fault } from "../../agents/events.ts";
import type { Usage } from "../../contract/run.ts";
import type { BudgetName } from "../../settings/budgets.ts";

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
