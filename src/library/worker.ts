// The package's `unwedge/worker`: the daemon's own watchdog, for an agent that runs in your process.

import type { AnyMachineSnapshot } from "xstate";
import { Timers } from "../actors/timers.ts";
import type { AgentEvent } from "../agents/events.ts";
import { BUILT_IN_AGENTS } from "../agents/names.ts";
import { lineParser } from "../agents/parser.ts";
import type { Run } from "../contract/run.ts";
import type { Work } from "../contract/task.ts";
import { NO_USAGE } from "../contract/usage.ts";
import { VirtualClock } from "../inspect/virtual-clock.ts";
import type { Time } from "../machines/time.ts";
import { presentWorker } from "../machines/worker/present.ts";
import type { WorkerInput } from "../machines/worker/setup.ts";
import { BUDGETS } from "../settings/budgets.ts";
import { resolveSettings, schemaOf } from "../settings/setting.ts";
import { newId } from "../text/ids.ts";

export { workerMachine } from "../machines/worker/machine.ts";
export { outputEvent, type Source, watching } from "./source.ts";
export { type AgentEvent, type Run, VirtualClock };

/** Each turns a line of its CLI's stdout, or a message of its SDK, into events. */
export const adapters = Object.fromEntries(
  BUILT_IN_AGENTS.map((like) => {
    const parse = lineParser({ like });
    return [
      like,
      (message: unknown) => parse(typeof message === "string" ? message : JSON.stringify(message), "stdout"),
    ];
  }),
) as Record<(typeof BUILT_IN_AGENTS)[number], (message: unknown) => AgentEvent[]>;

export interface WorkerOptions {
  /** Written as in unwedge.yaml, such as `{ firstToken: "30s" }`. The others have their defaults. */
  budgets?: Work["budgets"];
  /** By default, real time. */
  clock?: VirtualClock;
}

const REAL_TIME: Time = { now: () => performance.now(), epoch: () => Date.now() };

/** The options for XState's `createActor`. Throws if a budget is not valid. */
export function workerOptions({ budgets = {}, clock }: WorkerOptions = {}) {
  const time = clock ?? REAL_TIME;
  const id = newId();
  const input: WorkerInput = {
    time,
    spec: {
      ...{ id, taskId: id, role: "task", attempt: 1, agent: "agent", title: "", host: "", cwd: "" },
      // As for any agent whose CLI is not known: its run succeeds only with a result.
      dialect: { like: "acp" },
      ...{ model: null, prices: {}, sessionUsage: NO_USAGE },
      budgets: { ...resolveSettings(BUDGETS, [schemaOf(BUDGETS).parse(budgets)]), workflow: null, memory: null },
      watchdog: { tickMs: 30_000, action: "kill" },
    },
    launch: { program: { shell: "" }, stdin: "", owner: "", env: {}, pane: null, leaseMs: null },
  };
  return { input, clock: clock ?? new Timers(time, () => {}) };
}

/** A worker's snapshot as the Run that the API would show. */
export function runOf(snapshot: AnyMachineSnapshot): Run {
  const time: Time = snapshot.context.time;
  return presentWorker(snapshot, { now: time.now(), epoch: time.epoch() });
}
