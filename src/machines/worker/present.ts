import type { AnyMachineSnapshot } from "xstate";
import type { Entry } from "../../contract/row.ts";
import type { Activity, Evidence, Run } from "../../contract/run.ts";
import { isUnpriced, UNPRICED } from "../../contract/usage.ts";
import { isoTime } from "../../text/units.ts";
import { innermostMeta } from "../meta.ts";
import { activityOf, attentionOf } from "./activity.ts";
import { requestsOf } from "./channel.ts";
import { nearestDeadline } from "./deadlines.ts";
import { currentSampling, isWorkingSilently } from "./evidence.ts";
import type { RunFacts } from "./facts.ts";
import { usageOf } from "./meter.ts";
import { presentRescue } from "./rescue.ts";
import type { WorkerMeta } from "./setup.ts";
import { outputWarnings } from "./verdicts.ts";
import { presentWedges, wasKilledAsWedged } from "./wedges.ts";

/** The watchdog's clock and the time of day, read at the same instant. */
export interface Instant {
  now: number;
  epoch: number;
}

const presented = new WeakMap<AnyMachineSnapshot, { run: Run; clockOffset: number }>();

/** A live run, as its worker's chart has it. While nothing in it has changed, it is the same object. */
export function presentWorker(snapshot: AnyMachineSnapshot, instant: Instant): Run {
  const facts: RunFacts = snapshot.context.run;
  const clockOffset = Math.round(instant.epoch - instant.now);
  const last = presented.get(snapshot);
  // A snapshot never changes. These are all that the passing of time changes in how it is shown.
  const isCurrent =
    last?.clockOffset === clockOffset &&
    last.run.attention === attentionOf(facts, instant.now - facts.origin) &&
    facts.wedges.every(({ untilMs }) => untilMs !== null);
  if (isCurrent) return last.run;
  const run = presentRun(facts, instant, innermostMeta<WorkerMeta>(snapshot));
  presented.set(snapshot, { run, clockOffset });
  return run;
}

/** The row that announces a run's final outcome. The worker's parent writes it, since a check may overrule an attempt. */
export function runEndedRow(run: RunFacts): Entry<"run-ended"> {
  const { model = run.model, provider = null } = run.progress.session;
  const shown = presentRun(run, { now: 0, epoch: 0 });
  return { event: "run-ended", runId: run.id, taskId: run.taskId, run: shown, model, provider };
}

/** A run as every route, row and view shows it. `shown` is from its worker, if it has one. */
export function presentRun(run: RunFacts, { now, epoch }: Instant, shown: Partial<WorkerMeta> = {}): Run {
  const { progress, end, diagnosis } = run;
  const ms = now - run.origin;
  // A wedged run that is left running has already passed its deadline, and no other will end it.
  const deadline = end || (run.state === "wedged" && !run.kill) ? null : nearestDeadline(run);
  const usage = usageOf(run);
  const wedges = presentWedges(run, ms);
  return {
    id: run.id,
    taskId: run.taskId,
    attempt: run.attempt,
    role: run.role,
    agent: run.agent,
    model: progress.session.model ?? run.model,
    title: run.title,
    host: run.host,
    pid: run.process?.command.pid ?? null,
    state: shown.state ?? run.state,
    activity: shown.activity ?? activityFromFacts(run),
    attention: end ? null : attentionOf(run, ms),
    evidence: end && !wasKilledAsWedged(run) ? null : evidenceOf(run),
    tool: (!end && progress.tools[0]?.call) || null,
    requests: requestsOf(run),
    rescues: run.rescues.map(presentRescue),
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
    wedges,
    lostMs: wedges.reduce((sum, { lostMs }) => sum + lostMs, 0),
    warnings: [
      ...run.warnings,
      ...outputWarnings(progress),
      ...(end && run.budgets.cost !== null && isUnpriced(usage) ? [UNPRICED] : []),
    ],
  };
}

export function healthOf(run: RunFacts, ms: number, shown: Partial<WorkerMeta> = {}): Entry<"watchdog-health"> {
  const { progress } = run;
  return {
    event: "watchdog-health",
    runId: run.id,
    taskId: run.taskId,
    attempt: run.attempt,
    agent: run.agent,
    state: shown.state ?? run.state,
    activity: shown.activity ?? activityFromFacts(run),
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

/** For a run in no state that names an activity: one that is being adopted, or is wedged and left running. */
function activityFromFacts(run: RunFacts): Activity | null {
  if (run.end) return null;
  if (run.kill) return "stopping";
  return isWorkingSilently(run) ? "tool" : activityOf(run.progress);
}

function evidenceOf(run: RunFacts): Evidence | null {
  const verdict = currentSampling(run)?.verdict;
  const hasSubject = run.dialect.like === null || run.progress.tools.length > 0;
  return verdict && hasSubject ? { state: verdict.state, cause: verdict.cause, since: isoTime(verdict.sinceAt) } : null;
}
