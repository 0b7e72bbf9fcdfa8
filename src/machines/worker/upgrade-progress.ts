import type { Usage } from "../../contract/run.ts";
import { NO_CYCLE } from "./cycles.ts";
import { newHistory } from "./history.ts";
import { newProgress } from "./progress.ts";
import type { Cycle, OpenTool, Progress } from "./progress-facts.ts";

type OldCycle = Pick<Cycle, "recent" | "streaks">;

/** The fields of `Progress` that format 1 of the store has in another shape. It lacks some others. */
interface Format1 extends Pick<Progress, "blocked"> {
  tools: Omit<OpenTool, "startedMs">[];
  cycles: { all: OldCycle; calls: OldCycle };
  meter: Record<"increments" | "estimates" | "session" | "before", Usage> & { message: { id?: string; usage: Usage } };
}

/** A stored run's progress in today's shape. Progress that has it already is returned as it is. */
export function upgradeProgress(stored: Format1 | Progress): Progress {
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
