import type { Ending } from "../task/record.ts";
import { isShared } from "../task/record.ts";
import { mayRetry } from "../task/retries.ts";
import { fail, type Judged, type Judgement } from "./gate.ts";

/** For work that has made its own job easier. The agent is asked once to take that back, and then a person decides. */
export function sendBackThenHold(task: Judged, ending: Ending, feedback: string): Judgement {
  // Work in place cannot be kept apart while it waits, nor can a task of a shared queue wait on one host.
  const canWait = Boolean(task.facts.workspace?.worktree) && !isShared(task.lease);
  return canWait && !mayRetry(task, ending) ? { result: "hold", objection: ending.detail } : fail(ending, feedback);
}
