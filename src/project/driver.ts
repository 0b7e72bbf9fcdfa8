import { createActor } from "xstate";
import { Timers } from "../actors/timers.ts";
import type { Entry } from "../contract/row.ts";
import type { Heartbeat } from "../contract/status.ts";
import type { DriverInput } from "../machines/driver/context.ts";
import type { Driver } from "../machines/driver/machine.ts";
import { driverMachine } from "../machines/driver/machine.ts";
import { workersOf } from "../machines/driver/observe.ts";
import { parkMachine } from "../machines/driver/park.ts";
import { mergeQueueMachine } from "../machines/merge-queue/machine.ts";
import { spareMachine } from "../machines/spare.ts";
import { taskMachine } from "../machines/task/machine.ts";
import { nearestDeadline } from "../machines/worker/deadlines.ts";
import { workerMachine } from "../machines/worker/machine.ts";
import { runEndedRow } from "../machines/worker/present.ts";
import { Recorder } from "../status/recorder.ts";
import { Trace } from "../status/trace.ts";
import type { Store } from "../store/store.ts";

type ActorsOf<Machine extends { provide(implementations: never): unknown }> = NonNullable<
  Parameters<Machine["provide"]>[0]["actors"]
>;

/** All that the machines reach the world through. */
export interface DriverEffects {
  worker: ActorsOf<typeof workerMachine>;
  task: ActorsOf<typeof taskMachine>;
  mergeQueue: ActorsOf<typeof mergeQueueMachine>;
  spare: ActorsOf<typeof spareMachine>;
  driver: ActorsOf<typeof driverMachine>;
  /** Whether a run has printed or exited, and has not been read since `moment` on the clock. */
  hasNews(runId: string, moment: number): boolean;
  writeHeartbeat(beat: Heartbeat): void;
  housekeep(): void;
  /** A reading of the clock as one that the next daemon's clock can go on from. */
  toSystemTime(reading: number): number;
  timeouts?: ConstructorParameters<typeof Timers>[2];
}

/** Joins the pure machines to their effects, the store and the clock. The driver is not started yet. */
export function createDriver(store: Store, effects: DriverEffects, input: Omit<DriverInput, "saved" | "loopTasks">) {
  const { time } = input.environment;
  const record = (_: unknown, entry: Entry) => store.journal.append(entry);
  const recorder = new Recorder(store, time, () => driver.getSnapshot(), effects.writeHeartbeat);
  const trace = new Trace(store.journal, time);

  const worker = workerMachine.provide({
    actors: effects.worker,
    actions: { record, save: (_, run) => store.runs.save({ ...run, origin: effects.toSystemTime(run.origin) }) },
  });
  const task = taskMachine.provide({
    actors: { worker, ...effects.task },
    actions: { record, announceAttempt: (_, { runId, failedCheck }) => announceAttempt(store, runId, failedCheck) },
  });
  const machine = driverMachine.provide({
    actors: {
      task,
      worker,
      mergeQueue: mergeQueueMachine.provide({ actors: effects.mergeQueue }),
      spare: spareMachine.provide({ actors: { worker, ...effects.spare }, actions: { record } }),
      park: parkMachine.provide({ actions: { record } }),
      ...effects.driver,
    },
    actions: { record, beat: () => recorder.beat(), housekeep: effects.housekeep },
  });

  // No verdict may rest on old news, so before any timer fires, a run that is out of time is told if it has news.
  const checkOverdueRuns = () => {
    for (const actor of workersOf(driver)) {
      const { run } = actor.getSnapshot().context;
      const due = run.origin + (nearestDeadline(run)?.ms ?? Infinity);
      if (due <= time.now() + 1 && effects.hasNews(run.id, due)) actor.send({ type: "unread" });
    }
  };
  const saved = store.note("driver");
  const driver: Driver = createActor(machine, {
    input: { ...input, saved, loopTasks: store.tasks.ofLoop(saved?.loop?.id ?? "") },
    clock: new Timers(time, checkOverdueRuns, effects.timeouts),
    inspect(event) {
      trace.inspect(event);
      recorder.inspect(event);
    },
  });
  return { driver, recorder, trace };
}

/** An agent's word that it is done counts for nothing if the check then fails. */
function announceAttempt({ runs, journal }: Store, runId: string, failedCheck: string | null): void {
  let run = runs.get(runId);
  if (!run?.end) return;
  if (failedCheck !== null) {
    run = { ...run, end: { ...run.end, outcome: "failed", reason: "verify", detail: failedCheck } };
    runs.save(run);
  }
  journal.append(runEndedRow(run));
}
