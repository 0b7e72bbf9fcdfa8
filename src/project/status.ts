// Status is observed, never remembered: all of it is read here, from the live actors, when it is asked for.

import type { ActorRefFrom, AnyActorRef } from "xstate";
import { RunState } from "../contract/run.ts";
import type { Status } from "../contract/status.ts";
import type { Task } from "../contract/task.ts";
import { addUsage, NO_USAGE } from "../contract/usage.ts";
import { concurrencyOf, liveUsage, loopNow } from "../machines/loop/context.ts";
import type { loopMachine } from "../machines/loop/machine.ts";
import { summarise } from "../machines/loop/rules.ts";
import type { RunFacts } from "../machines/worker/facts.ts";
import { type Instant, presentRun, presentWorker } from "../machines/worker/present.ts";
import type { TaskRecord } from "../store/tasks.ts";
import { waitingTask } from "../store/waiting.ts";
import { isoTime } from "../text/units.ts";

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
    const worker = workerOf(parent)?.getSnapshot();
    return worker?.status === "active" ? presentWorker(worker, instant) : [];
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
