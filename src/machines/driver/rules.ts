import { failureOf } from "../../contract/failures.ts";
import type { LoopSummary, Stopped } from "../../contract/loop.ts";
import { oneLine, plural, someOf } from "../../text/text.ts";
import { formatDollars, isoTime } from "../../text/units.ts";
import type { TaskContext } from "../task/setup.ts";
import type { Leftovers } from "./effects.ts";
import type { Loop, LoopFacts } from "./facts.ts";
import type { Tally } from "./tally.ts";

const MOST_NAMED = 5;
const MOST_SKIPPED = 100;
const SKIPPED =
  "These ids from the source were skipped, since earlier tasks have them (`unwedge retry ID` runs one again)";

/** The first reason to stop is the one that stands. */
export function stop(loop: LoopFacts, stopped: Stopped, detail: string): LoopFacts {
  return loop.stop ? loop : { ...loop, stop: { stopped, detail } };
}

/** A task counts as one iteration, however often it waits or is sent back. */
export function afterStart(loop: LoopFacts, taskId: string, hadBegun: boolean): LoopFacts {
  if (loop.open.includes(taskId)) return loop;
  return { ...loop, iterations: loop.iterations + (hadBegun ? 0 : 1), open: [...loop.open, taskId] };
}

export function afterRest(loop: LoopFacts, task: TaskContext): LoopFacts {
  const { job, facts, closing } = task;
  if (closing || facts.stop?.reason === "lease-lost") return afterTask(without(loop, job.id), task);
  // The loop cannot wait for a task that may end on another host, and does not wait for a person.
  return job.leaseMs === null && facts.waiting?.until !== null ? loop : without(loop, job.id);
}

/** Applies the stop rules that depend on how a task has ended. */
function afterTask(loop: LoopFacts, { facts, closing, postMortem }: TaskContext): LoopFacts {
  const { ending, agent, feedback } = facts;
  if (!ending || ending.status === "cancelled") return loop;
  if (ending.status === "failed") {
    const { reason, detail } = ending;
    const failed = { ...loop, note: reason === "verify" ? feedback.toMend : null };
    const { stopsLoop: stopped, common } = failureOf(ending) ?? {};
    if (stopped) return stop(failed, stopped, stopped === "auth" ? `${agent}: ${detail}` : (detail ?? ""));
    // The next item would start from the failed one's files, which only a person can tell from their own.
    if (facts.notices.some(({ kind }) => kind === "left-in-checkout"))
      return stop(
        failed,
        "failures",
        "an item failed, and its changes are still in your checkout. Keep or remove them first",
      );
    const why = `${reason}: ${detail}`;
    if (!loop.rules.needsCommonCause) return afterFailure(failed, why);
    const commonCause = common || postMortem?.unanswered ? `${ending.cause ?? reason}` : undefined;
    const failuresInRow = commonCause === loop.commonCause ? loop.failuresInRow : 0;
    const counted = { ...failed, commonCause, failuresInRow };
    return commonCause ? afterFailure(counted, why) : counted;
  }
  const idleInRow = closing?.changed === false ? loop.idleInRow + 1 : 0;
  const passed = { ...loop, failuresInRow: 0, idleInRow, note: null };
  if (closing?.markerSeen) return { ...passed, stop: { stopped: "done", detail: "the agent said that it is done" } };
  if (idleInRow < (loop.rules.idle ?? Infinity)) return passed;
  return stop(passed, "no-change", `${plural(idleInRow, "pass", "passes")} in a row changed nothing`);
}

export function without(loop: LoopFacts, taskId: string): LoopFacts {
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
export function afterLastTask(
  loop: LoopFacts,
  tally: Tally,
  { unticked, heldBack, awaitingApproval }: Leftovers,
): LoopFacts {
  const waiting =
    awaitingApproval > 0 && `${plural(awaitingApproval, "task waits", "tasks wait")} for approval or an answer`;
  const held =
    heldBack.length > 0 && `${plural(heldBack.length, "task is", "tasks are")} held back (${someTitles(heldBack)})`;
  const say = (...parts: (string | false)[]) => parts.filter(Boolean).join("; ");
  const failed = tally.failed > 0 && `${plural(tally.failed, "task")} did not succeed`;
  const cancelled = tally.cancelled > 0 && `${plural(tally.cancelled, "task was", "tasks were")} cancelled`;
  if (failed || cancelled)
    return stop(loop, "failures", `nothing is left to try, but ${say(failed, cancelled, waiting, held)}`);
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
export function overCost(loop: Loop, liveUsd: number): string | null {
  const spent = (loop.tally.usage.costUsd ?? 0) + liveUsd - loop.resumed.costUsd;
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
export function resume({ tally: { usage }, ...loop }: Loop, at: number): LoopFacts {
  const { iterations, elapsedMs } = loop;
  const resumed = { at, iterations, elapsedMs, costUsd: usage.costUsd ?? 0, times: loop.resumed.times + 1 };
  return { ...loop, resumed, failuresInRow: 0, idleInRow: 0, stop: null, ended: false };
}

export function summarise(loop: Loop): LoopSummary {
  const { id, iterations, tally, ended, stop } = loop;
  return {
    id,
    stopped: (ended && stop?.stopped) || null,
    detail: stop?.detail ?? null,
    iterations,
    usage: tally.usage,
    startedAt: isoTime(loop.startedAt),
    startAt: isoTime(loop.startAt ?? null),
    stopAt: isoTime(loop.rules.stopAt ?? null),
    reserve: loop.rules.reserve ?? null,
    elapsedMs: Math.round(loop.elapsedMs),
    warnings: [
      ...(loop.polled?.problem ? [loop.polled.problem] : []),
      ...loop.outlook.passedOver,
      ...(loop.skipped.length > 0 ? [`${SKIPPED}: ${loop.skipped.join(", ")}`] : []),
    ],
    order: loop.order,
    progress: progressOf(loop),
  };
}

export function progressOf({ outlook: { planSize }, tally }: Loop): LoopSummary["progress"] {
  if (!planSize) return null;
  const { total, doneByOthers } = planSize;
  const done = Math.min(total, doneByOthers + tally.succeeded);
  const failed = Math.min(total - done, tally.failed);
  return { total, done, failed, left: total - done - failed };
}

/** Whether a loop has ended before its work was done, and waits for a person to resume it or accept that. */
export function isHalted({ ended, stop, dismissed }: LoopFacts): boolean {
  return ended && stop?.stopped !== "done" && !dismissed;
}
