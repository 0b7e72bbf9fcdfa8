// Brings a run that format 1 stored into the shape of format 2.

// Of what format 1 stored, these name only the fields that are read here.
interface OldRun {
  budgets: { wall: number | null };
  progress: OldProgress;
}

interface OldProgress {
  blocked: object | null;
  tools: { ms: number }[];
  cycles: { all: OldCycle; calls: OldCycle };
  meter: Record<"increments" | "estimates" | "message" | "session" | "before", object>;
}

interface OldCycle {
  recent: number[];
  streaks: number[];
}

/** Format 1 had only one-shot runs, with no samples or rescues, and fewer budgets. */
export function upgradeRun(old: OldRun): object {
  return {
    ...old,
    sampling: null,
    excessMemory: null,
    channel: null,
    deliveries: {},
    rescues: [],
    mostRescues: 0,
    idleSparedMs: 0,
    guardWall: old.budgets.wall,
    budgets: { memory: null, idleTool: null, ...old.budgets },
    progress: upgradeProgress(old.progress),
  };
}

function upgradeProgress({ cycles, meter, tools, ...unchanged }: OldProgress): object {
  const { increments, estimates, message, session, before } = meter;
  const upgradedCycles = { all: upgradeCycle(cycles.all), calls: upgradeCycle(cycles.calls) };
  return {
    ...unchanged,
    firstTokenMs: 0,
    leftRunning: [],
    wakeUp: false,
    repeatedText: null,
    exitCodeSet: false,
    requests: unchanged.blocked ? [unchanged.blocked] : [],
    tools: tools.map((tool) => ({ ...tool, startedMs: tool.ms })),
    agents: [{ cycles: upgradedCycles, changedMs: 0, reply: {}, failedTurns: 0 }],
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
function upgradeCycle(cycle: OldCycle): object {
  return { counts: {}, ...cycle, sinceWait: cycle.recent.length + Math.max(0, ...cycle.streaks) };
}
