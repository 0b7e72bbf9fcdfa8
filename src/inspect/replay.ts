import { constants } from "node:os";
import { setImmediate } from "node:timers/promises";
import { createActor, fromPromise } from "xstate";
import type { ProcessSample } from "../contract/run.ts";
import { SPAWNED } from "../library/source.ts";
import type { ExitReport, Launch } from "../machines/worker/effects.ts";
import type { RunFacts, RunSpec } from "../machines/worker/facts.ts";
import { workerMachine } from "../machines/worker/machine.ts";
import { recordedReads } from "./recorded-reads.ts";
import type { Recording } from "./recording.ts";
import { VirtualClock } from "./virtual-clock.ts";

/** Far beyond any budget, so that no tick falls within a replay. */
const NEVER_MS = 1e15;
const NO_LAUNCH: Launch = { program: { shell: "" }, stdin: "", owner: "", env: {}, pane: null, leaseMs: null };

type ReplaySpec = Pick<RunSpec, "id" | "agent" | "title" | "dialect" | "model" | "budgets" | "prices" | "sessionUsage">;

/**
 * Feeds a recording through the same adapter and machine as a live run, on a simulated clock. After a recording that
 * was cut off, the worker stays alive and silent. If no budget ends it then, the result has no `end`.
 */
export async function replay(recording: Recording, given: ReplaySpec, startedAt: number): Promise<RunFacts> {
  const { end } = recording;
  const clock = new VirtualClock(startedAt);
  const spec: RunSpec = {
    ...given,
    ...{ taskId: given.id, role: "task", attempt: 1, host: "", cwd: "" },
    budgets: { ...given.budgets, workflow: null },
    watchdog: { tickMs: 2 * NEVER_MS, action: "kill" },
  };
  const machine = workerMachine.provide({
    actors: {
      diagnose: fromPromise<ProcessSample[], RunFacts>(() => Promise.reject(new Error("a recording has no processes"))),
      sweep: fromPromise(async () => {}),
      collect: fromPromise<ExitReport, RunFacts>(async ({ input }) => ({
        exitCode: input.kill ? null : (end.exit ?? (end.signal ? 128 + (SIGNALS[end.signal] ?? 0) : null)),
        exitedAt: null,
        guarded: null,
        warnings: [],
      })),
    },
  });
  const worker = createActor(machine, { clock, input: { time: clock, spec, launch: NO_LAUNCH } }).start();
  const watched = () => worker.getSnapshot().matches({ live: { run: "watched" } });
  const advance = (to: number) => {
    while (watched() && clock.step(to));
    return watched();
  };

  worker.send(SPAWNED);
  const { cursor } = worker.getSnapshot().context.run;
  for (const { t, bytes, events } of recordedReads(recording, spec.dialect)) {
    if (!advance(t)) break;
    worker.send({
      type: "output",
      reading: { events, bytes, cursor, ms: clock.now(), at: clock.epoch(), replayed: true },
    });
  }
  if (advance(end.t) && !end.cutOff) worker.send({ type: "exit" });
  advance(NEVER_MS);
  // The last steps of ending a run are promises, which advancing the clock does not settle.
  await setImmediate();
  return { ...worker.stop().getSnapshot().context.run, process: null };
}

const SIGNALS: Record<string, number> = constants.signals;
