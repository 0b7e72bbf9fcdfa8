// Status is observed, never remembered: all of it is read here, from the live actors, when it is asked for.

import type { ActorRefFrom, AnyActorRef } from "xstate";
import { concurrencyOf, liveUsage, loopNow } from "../machines/loop/context.ts";
import type { loopMachine } from "../machines/loop/machine.ts";
import { summarise } from "../machines/loop/rules.ts";
import { attentionOf } from "../machines/worker/deadlines.ts";
import { type Instant, presentRun } from "../machines/worker/present.ts";
import type { TaskRecord } from "../protocol/records.ts";
import { type Run, RunState } from "../protocol/run.ts";
import type { RunFacts } from "../protocol/run-facts.ts";
import type { Status } from "../protocol/status.ts";
import type { Task } from "../protocol/task.ts";
import { isoTime } from "../protocol/units.ts";
import { addUsage, NO_USAGE } from "../protocol/usage.ts";
import { waitingTask } from "../protocol/waiting.ts";

export type Driver = ActorRefFrom<typeof loopMachine>;

export function iterationsOf(driver: Driver): AnyActorRef[] {
  return Object.values<AnyActorRef | undefined>(driver.getSnapshot().children).filter(
    (child): child is AnyActorRef => child?.id.startsWith("iteration.") === true,
  );
}

/** The worker of an iteration, or the driver's own, which runs a loop's source command. */
export function workerOf(parent: AnyActorRef | undefined): AnyActorRef | undefined {
  const { worker, source } = parent?.getSnapshot().children ?? {};
  return worker ?? source;
}

export function runOf(worker: AnyActorRef | undefined): RunFacts | undefined {
  return worker?.getSnapshot().context.run;
}

export function intakeOf(driver: Driver): Status["intake"] {
  const value = driver.getSnapshot().value as "stopped" | { running: Pick<Status, "intake"> };
  return value === "stopped" ? "draining" : value.running.intake;
}

export function statusOf(driver: Driver, instant: Instant) {
  const { context } = driver.getSnapshot();
  const workers = [driver, ...iterationsOf(driver)].flatMap((parent) => {
    const run = runOf(workerOf(parent));
    return run && !run.end ? presentLive(run, instant) : [];
  });
  const byState = Object.fromEntries(RunState.options.map((state) => [state, 0]));
  for (const { state } of workers) byState[state] = (byState[state] ?? 0) + 1;
  const loop = loopNow(context);
  return {
    now: isoTime(Math.round(instant.epoch)),
    runs: { active: workers.length, byState },
    loop: context.beat,
    intake: intakeOf(driver),
    concurrency: concurrencyOf(context),
    lastLoop: loop && summarise(loop),
    parked: Object.entries(context.parks).flatMap(([agent, { until, trial }]) =>
      until > instant.epoch || trial ? { agent, until: isoTime(until) } : [],
    ),
    usage: addUsage(context.usage, liveUsage(context.slots)),
    workers,
  } satisfies Partial<Status>;
}

const presented = new WeakMap<RunFacts, { offset: number; run: Run }>();

/** Facts never change in place, so the same ones look the same until the run needs attention or the clocks part. */
function presentLive(facts: RunFacts, instant: Instant): Run {
  const offset = Math.round(instant.epoch - instant.now);
  const last = presented.get(facts);
  if (last?.offset === offset && last.run.attention === attentionOf(facts, instant.now - facts.origin)) return last.run;
  const run = presentRun(facts, instant);
  presented.set(facts, { offset, run });
  return run;
}

export function presentTask(record: TaskRecord, runs: RunFacts[], instant: Instant): Task {
  const { status, facts, lease, endedAt } = record;
  const own = runs.map((run) => presentRun(run, instant));
  const elsewhere = lease?.earlier.filter(({ id }) => !own.some((run) => run.id === id)) ?? [];
  const attempts = [...elsewhere, ...own.filter((run) => run.role === "task")].sort((a, b) => a.attempt - b.attempt);
  const ending = endedAt === null ? null : facts?.ending;
  return {
    ...waitingTask(record),
    status,
    endedAt: isoTime(endedAt),
    reason: ending?.reason ?? (status === "cancelled" ? status : null),
    detail: ending?.detail ?? null,
    branch: facts?.workspace?.worktree?.branch ?? null,
    landed: facts?.landed ?? false,
    savedRefs: facts?.savedRefs ?? [],
    usage: attempts.map((run) => run.usage).reduce(addUsage, NO_USAGE),
    runs: attempts,
    steps: own.filter((run) => run.role !== "task"),
  };
}
