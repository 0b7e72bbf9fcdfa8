import type { Visibility } from "../contract/run.ts";
import type { PaneUpdate } from "../machines/worker/effects.ts";

/** A terminal multiplexer's server. Any call may reject, and none takes longer than `CALL_TIMEOUT_MS`. */
export interface Multiplexer {
  visibility: Visibility;
  /** The panes that are provably this run's, by what was fixed when they were made. */
  find(runId: string): Promise<string[]>;
  open(runId: string, viewer: string[]): Promise<string>;
  /** Shows the run's state, where the multiplexer has a place for it. */
  report(pane: string, runId: string, update: PaneUpdate): Promise<void>;
  /** Ends the report, and closes the pane unless it is to be kept. */
  finish(pane: string, keep: boolean): Promise<void>;
}

export const CALL_TIMEOUT_MS = 3000;

export function labelOf(runId: string): string {
  return `unwedge-${runId}`;
}
