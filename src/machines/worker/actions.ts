import { assertEvent } from "xstate";
import type { ProcessSample, RunState } from "../../contract/run.ts";
import { formatDuration } from "../../text/units.ts";
import { innermostMeta } from "../meta.ts";
import { activityOf } from "./activity.ts";
import type { KillingBudget } from "./breaches.ts";
import { breachOf, overspent } from "./breaches.ts";
import { openChannel, withoutChannel } from "./channel.ts";
import type { ExitReport, Launch } from "./effects.ts";
import { addSample, currentSampling } from "./evidence.ts";
import type { Counters, Ending, RunFacts, RunSpec } from "./facts.ts";
import { measure } from "./meter.ts";
import { healthOf } from "./present.ts";
import { newProgress } from "./progress.ts";
import { diedInRescue } from "./rescue.ts";
import type { WorkerMeta } from "./setup.ts";
import { runTime, type WorkerContext, type WorkerEvent, type WorkerInput, workerSetup } from "./setup.ts";
import { failure, hopelessFault, judge, outputLostWarning } from "./verdicts.ts";
import { wedgesEndedAt, withWedge } from "./wedges.ts";

const DISMISSED_UNWATCHED = "The process was still there after its result, and was ended";

const { assign, enqueueActions, raise } = workerSetup;

export function newRun(spec: RunSpec, time: WorkerInput["time"], launch?: Launch): RunFacts {
  const program = launch?.program;
  return {
    ...spec,
    state: "spawning",
    startedAt: time.epoch(),
    origin: time.now(),
    process: null,
    guardWall: spec.budgets.wall,
    channel: launch ? openChannel(spec, launch) : null,
    deliveries: {},
    wedges: [],
    rescues: [],
    mostRescues: program && "profile" in program ? program.profile.rescues : 0,
    idleSparedMs: 0,
    cursor: { stdout: 0, stderr: 0, transcript: 0, timing: 0 },
    progress: newProgress(spec.sessionUsage),
    sampling: null,
    excessMemory: null,
    workspace: null,
    visibility: "headless",
    visibilityCause: null,
    diagnosis: null,
    kill: null,
    end: null,
    warnings: [],
  };
}

/** The context with some facts of its run changed. */
export function amend({ run }: WorkerContext, change: Partial<RunFacts>): Pick<WorkerContext, "run"> {
  return { run: { ...run, ...change } };
}

export const save = enqueueActions(({ context, enqueue }) => enqueue({ type: "save", params: context.run }));

/** Saves the run, and has its process brought up to date with it. */
export const saveAndAct = enqueueActions(({ context: { run }, enqueue }) => {
  enqueue({ type: "save", params: run });
  enqueue.sendTo("process", { type: "update", run });
});

export const changeBudgets = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "budgets");
  const { budgets, excessMemory } = context.run;
  const sameLimit = event.budgets.memory === budgets.memory;
  enqueue.assign(amend(context, { budgets: event.budgets, excessMemory: sameLimit ? excessMemory : null }));
  enqueue(saveAndAct);
  enqueue.raise({ type: "rearm" });
  enqueue.raise({ type: "observed" });
});

/** Silence proves nothing of a run that cannot be heard, so the budgets that go by its output are turned off. */
export const stopJudgingOutput = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "outputLost");
  const { budgets, warnings } = context.run;
  const off = { firstToken: null, noProgress: null, thinking: null, tool: null, idleTool: null, provider: null };
  enqueue.assign(amend(context, { warnings: [...new Set([...warnings, outputLostWarning(event.cause)])] }));
  enqueue.raise({ type: "budgets", budgets: { ...budgets, ...off, blocked: null } });
});

export const announceStart = enqueueActions(({ context: { run, adopted }, enqueue }) => {
  enqueue({ type: "save", params: run });
  enqueue({
    type: "record",
    params: adopted
      ? { event: "adopted", ...ids(run) }
      : { event: "transition", ...ids(run), from: null, to: run.state },
  });
});

/** Run time counts from the command's own start, so the time that it took us to start it is charged to no budget. */
export const noteStart = assign(({ context, event }) => {
  assertEvent(event, "started");
  return amend(context, { origin: event.origin, startedAt: event.at });
});

/** Makes `to` the run's public state. */
export const become = (to: RunState) =>
  enqueueActions(({ context: { run }, enqueue }) => {
    if (run.state === to) return;
    const { budget, detail } = (to === "wedged" && run.diagnosis) || {};
    enqueue.assign({ run: { ...run, state: to } });
    enqueue({ type: "save", params: { ...run, state: to } });
    enqueue({ type: "record", params: { event: "transition", ...ids(run), from: run.state, to, budget, detail } });
  });

/** Shows `first-token`, unless an adopted or recovered run is only passing through it on its way to `progressing`. */
export const awaitFirstToken = enqueueActions(({ context: { run }, enqueue }) => {
  if (run.state === "spawning" || activityOf(run.progress) === null) enqueue(become("first-token"));
});

export const takePane = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "pane");
  const { visibility, cause } = event;
  if (visibility === context.run.visibility && cause === context.run.visibilityCause) return;
  enqueue.assign(amend(context, { visibility, visibilityCause: cause }));
  enqueue(save);
  if (visibility === "fallback" && context.run.visibility !== "fallback") {
    enqueue({ type: "record", params: { event: "warning", ...ids(context.run), detail: `No pane: ${cause}` } });
  }
});

export const updatePane = enqueueActions(({ context: { run, launch }, enqueue }) => {
  if (launch.pane) enqueue.sendTo("pane", { type: "update", state: run.state, blocked: run.progress.blocked !== null });
});

/** Records what the run was doing as a budget ran out. The default is the amount, such as cost, that it has overspent. */
export const noteBreach = (budget?: KillingBudget) =>
  assign(({ context }) => {
    const { run, time } = context;
    const { tools, last, noise } = run.progress;
    const breach = breachOf(run, budget ?? overspent(run) ?? "output");
    const now = { at: time.epoch(), ms: runTime(context) };
    return amend(context, {
      diagnosis: { ...breach, ...now, tools, last, noise, processes: null },
      wedges: withWedge(run, breach.budget, breach.detail, now),
    });
  });

export const endWedge = assign(({ context }) =>
  amend(context, { wedges: wedgesEndedAt(context.run, runTime(context)) }),
);

export function noteProcesses(context: WorkerContext, processes: ProcessSample[]): Pick<WorkerContext, "run"> {
  const { diagnosis } = context.run;
  return amend(context, { diagnosis: diagnosis && { ...diagnosis, processes } });
}

export const warnAsWedged = assign(({ context }) => {
  const { warnings, diagnosis } = context.run;
  return amend(context, {
    warnings: [...new Set([...warnings, `Wedged, and left running: ${diagnosis?.detail}`])].slice(-20),
  });
});

export const killAsWedged = orderKill(wedgedEnding);

export const killAsHopeless = orderKill(({ progress }) => {
  const fault = hopelessFault(progress);
  return fault && failure(fault);
});

export const killAsStuck = orderKill(() => failure({ reason: "spawn", message: "it had not started after a minute" }));

export const killAsTold = orderKill((_, event) => {
  assertEvent(event, "stop");
  return { outcome: "killed", reason: event.stop.reason, detail: event.stop.detail };
});

/** Orders the end of a process that stays after its result. The result still decides the outcome. */
export const dismiss = assign(({ context }) => {
  const { progress, warnings } = context.run;
  const ms = runTime(context);
  const waited = formatDuration(ms - (progress.result?.ms ?? 0));
  const warning = progress.background
    ? `Background tasks were still pending ${waited} after the result, and were ended`
    : `The process was still there ${waited} after its result, and was ended`;
  // An agent that has given its status had no more use for what it left running.
  const isUsual = progress.background > 0 && progress.reported;
  return amend(context, { kill: { ending: null, ms }, warnings: isUsual ? warnings : [...warnings, warning] });
});

export const failToSpawn = assign(({ context, event }) => {
  assertEvent(event, "unspawnable");
  const ending = failure({ reason: "spawn", message: event.detail });
  const end = { ...ending, at: context.time.epoch(), ms: 0, exitCode: event.exitCode };
  return amend(context, { ...withoutChannel(context.run), end });
});

export function conclude(context: WorkerContext, report: ExitReport): Pick<WorkerContext, "run"> {
  const { run, time, adopted } = context;
  // A run that ended while no daemon watched is charged up to its exit, not up to its discovery.
  const lateMs = adopted && report.exitedAt !== null ? Math.max(0, time.epoch() - report.exitedAt) : 0;
  const when = { at: Math.max(run.startedAt, time.epoch() - lateMs), ms: Math.max(0, runTime(context) - lateMs) };
  const kill = run.kill ?? (diedInRescue(run) ? { ending: wedgedEnding(run), ms: when.ms } : null);
  const meter = (report.subAgentUsage ?? []).reduce(
    (sum, event) => measure(sum, event, run.progress.session),
    run.progress.meter,
  );
  return amend(context, {
    ...withoutChannel(run),
    wedges: wedgesEndedAt(run, kill?.ms ?? when.ms),
    kill,
    progress: { ...run.progress, meter, text: report.summary || run.progress.text },
    end: { ...judge({ ...run, kill }, report), ...when, exitCode: report.exitCode },
    warnings: [...run.warnings, ...report.warnings, ...(report.guarded === "linger" ? [DISMISSED_UNWATCHED] : [])],
  });
}

export const sampleNow = raise({ type: "sampleNow" });

export function noteSample(context: WorkerContext, counters: Counters | null): Pick<WorkerContext, "run"> {
  return amend(context, { sampling: addSample(context.run, counters, runTime(context), context.time.epoch()) });
}

export function noteCause(context: WorkerContext, cause: string | null): Pick<WorkerContext, "run"> {
  const sampling = currentSampling(context.run);
  if (!sampling?.verdict) return amend(context, {});
  return amend(context, {
    sampling: { ...sampling, verdict: { ...sampling.verdict, cause, causeMs: sampling.sampledMs } },
  });
}

export function noteWorkspace(context: WorkerContext, fingerprint: string | null): Pick<WorkerContext, "run"> {
  const { workspace } = context.run;
  const checkedMs = runTime(context);
  const changedMs = workspace && workspace.fingerprint === fingerprint ? workspace.changedMs : checkedMs;
  return amend(context, { workspace: fingerprint === null ? null : { fingerprint, changedMs, checkedMs } });
}

function wedgedEnding({ diagnosis }: RunFacts): Ending {
  return { outcome: "killed", reason: diagnosis?.reason ?? null, detail: diagnosis?.detail ?? null };
}

function orderKill(ending: (run: RunFacts, event: WorkerEvent) => Ending | null) {
  return assign(({ context, event }) =>
    amend(context, { kill: context.run.kill ?? { ending: ending(context.run, event), ms: runTime(context) } }),
  );
}

export function ids(run: RunFacts) {
  return { runId: run.id, taskId: run.taskId };
}

export const reportHealth = enqueueActions(({ context, enqueue, self }) => {
  const shown = innermostMeta<WorkerMeta>(self.getSnapshot());
  enqueue({ type: "record", params: healthOf(context.run, runTime(context), shown) });
  enqueue({ type: "save", params: context.run });
});

export const reportLastHealth = enqueueActions(({ context: { run }, enqueue }) =>
  enqueue({ type: "record", params: healthOf(run, run.end?.ms ?? 0) }),
);
