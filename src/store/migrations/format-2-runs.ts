// Brings a run that format 1 stored into the shape of format 2.

import type { Usage } from "../../contract/run.ts";
import { NO_CYCLE } from "../../machines/worker/cycles.ts";
import type { RunFacts } from "../../machines/worker/facts.ts";
import { newHistory } from "../../machines/worker/history.ts";
import { newProgress } from "../../machines/worker/progress.ts";
import type { Cycle, OpenTool, Progress } from "../../machines/worker/progress-facts.ts";

const ADDED = {
  sampling: null,
  excessMemory: null,
  channel: null,
  deliveries: {},
  rescues: [],
  mostRescues: 0,
  idleSparedMs: 0,
} satisfies Partial<RunFacts>;

/** A run as state format 1 stored it: a one-shot run with no samples or rescues, and fewer budgets. */
type RunOfFormat1 = Omit<RunFacts, keyof typeof ADDED | "guardWall" | "budgets"> & {
  budgets: Omit<RunFacts["budgets"], "memory" | "idleTool">;
};

/** Adds the fields that a run of format 1 lacks. Its `progress` is upgraded separately. */
export function upgradeRun(old: RunOfFormat1): RunFacts {
  return { ...ADDED, guardWall: old.budgets.wall, ...old, budgets: { memory: null, idleTool: null, ...old.budgets } };
}

type OldCycle = Pick<Cycle, "recent" | "streaks">;

/** The fields of `Progress` that format 1 of the store has in another shape. It lacks some others. */
interface ProgressOfFormat1 extends Pick<Progress, "blocked"> {
  tools: Omit<OpenTool, "startedMs">[];
  cycles: { all: OldCycle; calls: OldCycle };
  meter: Record<"increments" | "estimates" | "session" | "before", Usage> & { message: { id?: string; usage: Usage } };
}

/** A stored run's progress in today's shape. Progress that has it already is returned as it is. */
export function upgradeProgress(stored: ProgressOfFormat1 | Progress): Progress {
  if (!("cycles" in stored)) return stored;
  const { cycles, meter, tools, ...unchanged } = stored;
  const { increments, estimates, message, session, before } = meter;
  return {
    ...newProgress(before),
    ...unchanged,
    requests: stored.blocked ? [stored.blocked] : [],
    tools: tools.map((tool) => ({ ...tool, startedMs: tool.ms })),
    agents: [{ ...newHistory(), cycles: { all: upgradeCycle(cycles.all), calls: upgradeCycle(cycles.calls) } }],
    meter: {
      increments: [{ usage: increments, listUsd: null }],
      estimates: [{ usage: estimates, listUsd: null }],
      messages: [{ ...message, listUsd: null }],
      session,
      before,
    },
  };
}

/** Format 1 knew of no waits, so all that it had counted goes on counting. */
function upgradeCycle(cycle: OldCycle): Cycle {
  return { ...NO_CYCLE, ...cycle, sinceWait: cycle.recent.length + Math.max(0, ...cycle.streaks) };
}
