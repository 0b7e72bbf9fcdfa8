import type { LoopSummary, Stopped } from "../../contract/loop.ts";
import { oneLine, plural, someOf } from "../../text/text.ts";
import { formatDollars, isoTime } from "../../text/units.ts";
import type { Job } from "../task/job.ts";
import type { IterationOutput } from "../task/setup.ts";
import type { Leftovers } from "./effects.ts";
import type { LoopFacts } from "./facts.ts";

const MOST_NAMED = 5;
const MOST_SKIPPED = 100;
const SKIPPED =
  "These ids from the source were skipped, since earlier tasks have them (`unwedge retry ID` runs one again)";

/** The first reason to stop is the one that stands. */
export function stop(loop: LoopFacts, stopped: Stopped, detail: string): LoopFacts {
  return loop.stop ? loop : { ...loop, stop: { stopped, detail } };
}

/** A task that comes back from a wait was counted when it first began. */
export function afterStart(loop: LoopFacts, taskId: string, waited: boolean): LoopFacts {
  if (loop.open.includes(taskId)) return loop;
  const failed = loop.failed.filter((id) => id !== taskId);
  return { ...loop, iterations: loop.iterations + (waited ? 0 : 1), open: [...loop.open, taskId], failed };
}

export function afterIteration(loop: LoopFacts, job: Job, output: IterationOutput): LoopFacts {
  if (output.closing || output.facts.stop?.reason === "lease-lost") return afterTask(loop, job, output);
  // The loop cannot wait for a task that may end on another host, and does not wait for a person.
  return job.leaseMs === null && output.facts.waiting?.for !== "approval" ? loop : without(loop, job.id);
}

/** Counts a task's end, and applies the stop rules that depend on it. */
function afterTask(before: LoopFacts, job: Job, { taskId, facts, closing }: IterationOutput): LoopFacts {
  const { status, reason, detail, baseline } = facts.ending ?? {};
  const loop = without(before, taskId);
  if (status === "cancelled") return { ...loop, failed: [...loop.failed, taskId] };
  if (status !== "succeeded") {
    const failed = { ...loop, failed: [...loop.failed, taskId], note: reason === "verify" ? facts.note : null };
    if (reason === "auth" || reason === "quota") return stop(failed, "auth", `${facts.agent}: ${detail}`);
    // A workspace that cannot take in the dependencies' work is that one task's trouble.
    const isOwnTrouble = reason === "spawn" && !facts.workspace && job.dependencies.length > 0;
    // Otherwise every further task would fail in the same way.
    if ((reason === "spawn" && !isOwnTrouble) || baseline === "cannot-run")
      return stop(failed, "failures", detail ?? "");
    return afterFailure(failed, `${reason}: ${detail}`);
  }
  const idleInRow = closing?.changed === false ? loop.idleInRow + 1 : 0;
  const passed = { ...loop, succeeded: loop.succeeded + 1, failuresInRow: 0, idleInRow, note: null };
  if (closing?.markerSeen) return { ...passed, stop: { stopped: "done", detail: "the agent said that it is done" } };
  if (idleInRow < (loop.rules.idle ?? Infinity)) return passed;
  return stop(passed, "no-change", `${plural(idleInRow, "pass", "passes")} in a row changed nothing`);
}

/** A task that had begun, and is cancelled while it waits in the queue, counts as one cancelled while it runs. */
export function afterWithdrawal(loop: LoopFacts, taskId: string, hadBegun: boolean): LoopFacts {
  return hadBegun || loop.open.includes(taskId) ? { ...without(loop, taskId), failed: [...loop.failed, taskId] } : loop;
}

function without(loop: LoopFacts, taskId: string): LoopFacts {
  return { ...loop, open: loop.open.filter((id) => id !== taskId) };
}

export function afterSkipping(loop: LoopFacts, ids: string[]): LoopFacts {
  return ids.length === 0 ? loop : { ...loop, skipped: [...new Set([...loop.skipped, ...ids])].slice(0, MOST_SKIPPED) };
}

export function afterFailure(before: LoopFacts, detail: string): LoopFacts {
  const loop = { ...before, failuresInRow: before.failuresInRow + 1 };
  if (loop.failuresInRow < (loop.rules.failures ?? Infinity)) return loop;
  return stop(loop, "failures", `${plural(loop.failuresInRow, "failure")} in a row, the last with ${detail}`);
}

/** A loop is done only if all its work succeeded and is still there, so that exit 0 can be trusted. */
export function afterLastTask(loop: LoopFacts, { unticked, heldBack, awaitingApproval }: Leftovers): LoopFacts {
  const waiting = awaitingApproval > 0 && `${plural(awaitingApproval, "task waits", "tasks wait")} for approval`;
  const held =
    heldBack.length > 0 && `${plural(heldBack.length, "task is", "tasks are")} held back (${someTitles(heldBack)})`;
  const say = (...parts: (string | false)[]) => parts.filter(Boolean).join("; ");
  if (loop.failed.length > 0) {
    const failed = `nothing is left to try, but ${plural(loop.failed.length, "task")} did not succeed`;
    return stop(loop, "failures", say(failed, waiting, held));
  }
  if (unticked.length > 0) {
    const undone = `the plan no longer has the tick of ${someTitles(unticked)}, so that work may have been undone`;
    return stop(loop, "failures", say(undone, waiting, held));
  }
  if (waiting) return stop(loop, "waiting", say(waiting, held));
  return held ? stop(loop, "failures", `${held} by one that did not succeed`) : stop(loop, "done", "no work is left");
}

function someTitles(titles: string[]): string {
  const quoted = titles.map((text) => `"${oneLine(text, 60)}"`);
  return someOf(quoted, MOST_NAMED);
}

export function afterLastIteration(loop: LoopFacts): LoopFacts {
  return stop(loop, "max-iterations", `it has run its ${plural(loop.rules.iterations ?? 0, "iteration")}`);
}

/** Says how the loop's limit on spend is used up, if it is. `liveUsd` is the cost of its running attempts. */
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
export function resume(loop: LoopFacts, at: number): LoopFacts {
  const { iterations, elapsedMs, usage } = loop;
  const resumed = { at, iterations, elapsedMs, costUsd: usage.costUsd ?? 0, times: loop.resumed.times + 1 };
  return { ...loop, resumed, failuresInRow: 0, idleInRow: 0, failed: [], stop: null, ended: false };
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
    warnings: [
      ...(loop.polled?.problem ? [loop.polled.problem] : []),
      ...loop.outlook.passedOver,
      ...(loop.skipped.length > 0 ? [`${SKIPPED}: ${loop.skipped.join(", ")}`] : []),
    ],
    progress: progressOf(loop),
  };
}

export function progressOf({ outlook: { planSize }, succeeded, failed: failures }: LoopFacts): LoopSummary["progress"] {
  if (!planSize) return null;
  const { total, doneByOthers } = planSize;
  const done = Math.min(total, doneByOthers + succeeded);
  const failed = Math.min(total - done, failures.length);
  return { total, done, failed, left: total - done - failed };
}

/** Whether a loop has ended before its work was done, and waits for a person to resume it or accept that. */
export function isHalted({ ended, stop, dismissed }: LoopFacts): boolean {
  return ended && stop?.stopped !== "done" && !dismissed;
}
