import type { Entry } from "../../protocol/row.ts";
import type { Run } from "../../protocol/run.ts";
import type { RunFacts } from "../../protocol/run-facts.ts";
import { isoTime } from "../../protocol/units.ts";
import { isUnpriced, UNPRICED } from "../../protocol/usage.ts";
import { activityOf, attentionOf, nearestDeadline } from "./deadlines.ts";
import { usageOf } from "./meter.ts";
import { outputWarnings } from "./verdicts.ts";

/** The two clocks, read at one instant. */
export interface Instant {
  now: number;
  epoch: number;
}

/** A run as every route, row and view shows it. */
export function presentRun(run: RunFacts, { now, epoch }: Instant): Run {
  const { progress, end, diagnosis } = run;
  const ms = now - run.origin;
  const deadline = end ? null : nearestDeadline(run);
  const usage = usageOf(run);
  const wedge = run.kill?.ending?.reason === diagnosis?.reason ? diagnosis : null;
  return {
    id: run.id,
    taskId: run.taskId,
    attempt: run.attempt,
    role: run.role,
    agent: run.agent,
    title: run.title,
    host: run.host,
    pid: run.process?.command.pid ?? null,
    state: run.state,
    activity: end ? null : activityOf(progress),
    attention: end ? null : attentionOf(run, ms),
    tool: (!end && progress.tools[0]?.call) || null,
    startedAt: isoTime(run.startedAt),
    endedAt: isoTime(end?.at ?? null),
    lastOutputAt: isoTime(progress.outputAt),
    lastProgressAt: isoTime(progress.last?.at ?? null),
    deadline: deadline && {
      budget: deadline.budget,
      at: isoTime(Math.round(epoch + deadline.ms - ms)),
      limitMs: deadline.limitMs,
    },
    visibility: run.visibility,
    visibilityCause: run.visibilityCause,
    log: run.dialect.like ? "transcript" : "raw",
    sessionId: progress.session.id ?? null,
    usage,
    outcome: end?.outcome ?? null,
    reason: end?.reason ?? null,
    detail: end ? end.detail : run.state === "wedged" ? (diagnosis?.detail ?? null) : null,
    exitCode: end?.exitCode ?? null,
    lostMs: wedge ? Math.round(wedge.ms - (wedge.last?.ms ?? 0)) : 0,
    warnings: [
      ...run.warnings,
      ...outputWarnings(progress),
      ...(end && run.budgets.cost !== null && isUnpriced(usage) ? [UNPRICED] : []),
    ],
  };
}

export function healthOf(run: RunFacts, ms: number): Entry<"watchdog-health"> {
  const { progress } = run;
  return {
    event: "watchdog-health",
    runId: run.id,
    taskId: run.taskId,
    attempt: run.attempt,
    agent: run.agent,
    state: run.state,
    activity: activityOf(progress),
    attention: run.end ? null : attentionOf(run, ms),
    visibility: run.visibility,
    wallClockMs: Math.round(ms),
    idleMs: Math.max(0, Math.round(ms - (progress.last?.ms ?? 0))),
    clockResets: progress.resets,
    meaningfulBytes: progress.meaningfulBytes,
    noProgressTimeoutMs: run.budgets.noProgress,
    watchdogFired: run.diagnosis !== null,
  };
}
