import type { LoopSummary, Stopped } from "../../contract/loop.ts";
import { plural } from "../../text/text.ts";
import { formatDollars, isoTime } from "../../text/units.ts";
import type { IterationOutput } from "../iteration/setup.ts";
import type { LoopFacts } from "./facts.ts";

/** The first reason to stop is the one that stands. */
export function stop(loop: LoopFacts, stopped: Stopped, detail: string): LoopFacts {
  return loop.stop ? loop : { ...loop, stop: { stopped, detail } };
}

/** Counts a task's end, and applies the stop rules that hang on it. */
export function afterTask(before: LoopFacts, { taskId, facts, closing }: IterationOutput): LoopFacts {
  const { status, reason, detail } = facts.ending ?? {};
  const loop = without(before, taskId);
  if (status === "cancelled") return { ...loop, failed: loop.failed + 1 };
  if (status !== "succeeded") {
    const failed = { ...loop, failed: loop.failed + 1, note: reason === "verify" ? facts.note : null };
    if (reason === "auth" || reason === "quota") return stop(failed, "auth", `${facts.agent}: ${detail}`);
    if (reason === "spawn") return stop(failed, "failures", detail ?? "a task could not start");
    return afterFailure(failed, `${reason}: ${detail}`);
  }
  const idleInRow = closing?.changed === false ? loop.idleInRow + 1 : 0;
  const passed = { ...loop, failuresInRow: 0, idleInRow, note: null };
  if (closing?.markerSeen) return { ...passed, stop: { stopped: "done", detail: "the agent said that it is done" } };
  if (idleInRow < (loop.rules.idle ?? Infinity)) return passed;
  return stop(passed, "no-change", `${plural(idleInRow, "pass", "passes")} in a row changed nothing`);
}

/** A task that had begun is cancelled while it waits in the queue. It counts as one cancelled while it runs. */
export function afterWithdrawal(loop: LoopFacts, taskId: string): LoopFacts {
  return loop.open.includes(taskId) ? { ...without(loop, taskId), failed: loop.failed + 1 } : loop;
}

export function without(loop: LoopFacts, taskId: string): LoopFacts {
  return { ...loop, open: loop.open.filter((id) => id !== taskId) };
}

export function afterFailure(before: LoopFacts, detail: string): LoopFacts {
  const loop = { ...before, failuresInRow: before.failuresInRow + 1 };
  if (loop.failuresInRow < (loop.rules.failures ?? Infinity)) return loop;
  return stop(loop, "failures", `${plural(loop.failuresInRow, "failure")} in a row, the last with ${detail}`);
}

/** A loop is done only if all its work succeeded, so that exit 0 can be trusted. */
export function afterLastTask(loop: LoopFacts): LoopFacts {
  if (loop.failed === 0) return stop(loop, "done", "no work is left");
  return stop(loop, "failures", `nothing is left to try, but ${plural(loop.failed, "task")} did not succeed`);
}

export function overCost(loop: LoopFacts, liveUsd: number): string | null {
  const spent = (loop.usage.costUsd ?? 0) + liveUsd - loop.resumed.costUsd;
  const limit = loop.rules.costUsd;
  return limit !== null && spent >= limit ? `spent ${formatDollars(spent)} of its ${formatDollars(limit)}` : null;
}

export function atMostIterations(loop: LoopFacts): boolean {
  return iterationsLeftOf(loop) <= 0;
}

export function iterationsLeftOf(loop: LoopFacts): number {
  return (loop.rules.iterations ?? Infinity) - (loop.iterations - loop.resumed.iterations);
}

/** A resumed loop keeps its totals, and each stop rule counts from here. */
export function resume(loop: LoopFacts): LoopFacts {
  const { iterations, elapsedMs, usage } = loop;
  const resumed = { iterations, elapsedMs, costUsd: usage.costUsd ?? 0, times: loop.resumed.times + 1 };
  return { ...loop, resumed, failuresInRow: 0, idleInRow: 0, failed: 0, stop: null, ended: false };
}

export function summarise(loop: LoopFacts): LoopSummary {
  const { id, iterations, usage, ended, stop } = loop;
  return {
    id,
    stopped: (ended && stop?.stopped) || null,
    detail: stop?.detail ?? null,
    iterations,
    usage,
    startedAt: isoTime(loop.startedAt),
    elapsedMs: Math.round(loop.elapsedMs),
  };
}
