import type { Usage } from "../../contract/run.ts";
import type { OutputBatch } from "./effects.ts";
import { type FinishedCall, Fold } from "./fold.ts";
import { newHistory } from "./history.ts";
import { newMeter } from "./meter.ts";
import type { Progress } from "./progress-facts.ts";
import { takeEvent } from "./take-event.ts";

export function newProgress(sessionUsage: Usage): Progress {
  return {
    bytes: 0,
    meaningfulBytes: 0,
    resets: 0,
    outputAt: null,
    last: null,
    firstTokenMs: 0,
    noise: { lines: 0, last: null },
    thinkingMs: null,
    retryingMs: null,
    blocked: null,
    requests: [],
    tools: [],
    leftRunning: [],
    background: 0,
    wakeUp: false,
    text: "",
    repeatedText: null,
    agents: [newHistory()],
    fault: null,
    abort: null,
    exitCodeSet: false,
    resetAt: null,
    result: null,
    session: {},
    meter: newMeter(sessionUsage),
    denied: [],
    skippedLines: 0,
    peaks: {},
  };
}

/** Folds one read of output into what is known. It also returns the tool calls that the read finished. */
export function observe(before: Progress, batch: OutputBatch): { progress: Progress; calls: FinishedCall[] } {
  const fold = new Fold(before, batch);
  for (const event of batch.events) takeEvent(fold, event);
  return { progress: fold.finish(), calls: fold.calls };
}
