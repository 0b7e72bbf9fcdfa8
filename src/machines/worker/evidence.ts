// What the operating system shows of a quiet tool or command: whether its processes are working or idle.

import type { Evidence, Role } from "../../contract/run.ts";
import type { Subject } from "./effects.ts";
import type { Counters, RunFacts, Sampling } from "./facts.ts";

const LONGEST_WINDOW_MS = 20_000;
const SHORTEST_WINDOW_MS = 100;
/** Processes are working if they use 2% of a core or move 1 KB a second. The minimums are above an idle wake-up. */
const WORKING = { cpuShare: 0.02, leastCpuMs: 20, bytesPerMs: 1, leastBytes: 2048 };
/** The longest that a cause of idleness is shown without being looked up again. */
const CAUSE_MAX_AGE_MS = 300_000;

const CHECKS_AND_HOOKS = new Set<Role>(["verify", "baseline", "setup", "afterSuccess", "afterFailure"]);

/** Whether there is anything to sample: a plain command, or an agent with a tool call open. */
export function canSample({ process, kill, dialect, progress }: RunFacts): boolean {
  return process !== null && kill === null && (dialect.like === null || progress.tools.length > 0);
}

export function subjectOf({ id, process, dialect, progress: { tools, last } }: RunFacts): Subject {
  if (dialect.like === null || !process || !last) return { runId: id, call: null };
  // A call that waits for its sub-agent's calls has no processes of its own.
  const innermost = tools.filter((tool) => !tools.some(({ within }) => within === tool.id));
  const opened = innermost.map(({ printedAt, startedMs }) => printedAt ?? last.at - (last.ms - startedMs));
  const agent = { pid: process.command.pid, group: process.wrapper.pid };
  return { runId: id, call: { agent, openedAt: Math.min(last.at, ...opened) } };
}

/** The samples of the present silence. Any progress makes the earlier ones obsolete. */
export function currentSampling(run: RunFacts): Sampling | null {
  return run.sampling?.quietSinceMs === quietSinceMs(run) ? run.sampling : null;
}

export function quietSinceMs({ progress }: RunFacts): number {
  return progress.last?.ms ?? progress.firstTokenMs;
}

/** The budget that limits silence outside a tool call. */
export function silenceBudget({ progress }: RunFacts): "firstToken" | "noProgress" {
  return progress.last ? "noProgress" : "firstToken";
}

/** The run time of the next sample. Samples are a quarter of a budget apart, so that a verdict comes by its half. */
export function nextSampleMs(run: RunFacts): number {
  const { budgets, rescues, mostRescues } = run;
  const idleTool = rescues.length < mostRescues ? budgets.idleTool : null;
  const budget = Math.min(budgets[silenceBudget(run)] ?? Infinity, budgets.tool ?? Infinity, idleTool ?? Infinity);
  const window = Math.max(SHORTEST_WINDOW_MS, Math.min(LONGEST_WINDOW_MS, budget / 4));
  return (currentSampling(run)?.sampledMs ?? quietSinceMs(run)) + window;
}

/** Whether work earns this run the `tool` budget. Only checks and hooks qualify, and only if `tool` gives them longer. */
export function workExtendsBudget(run: RunFacts): boolean {
  const silence = run.budgets[silenceBudget(run)];
  return CHECKS_AND_HOOKS.has(run.role) && silence !== null && (run.budgets.tool ?? Infinity) > silence;
}

/** Whether `tool` now stands in for the silence budgets. Processes that cannot be read get the benefit of the doubt. */
export function isWorkingSilently(run: RunFacts): boolean {
  const state = currentSampling(run)?.verdict?.state;
  return workExtendsBudget(run) && (state === "working" || state === "unknown");
}

/** Adds a sample that was taken at run time `ms`. `counters` is null if no process could be read. */
export function addSample(run: RunFacts, counters: Counters | null, ms: number, epoch: number): Sampling {
  const before = currentSampling(run);
  const sample = { quietSinceMs: quietSinceMs(run), sampledMs: ms, counters };
  if (!before) return { ...sample, verdict: null, workedMs: null };
  const elapsedMs = ms - before.sampledMs;
  const state = stateBetween(before.counters, counters, elapsedMs);
  const fresh = {
    state,
    sinceMs: before.sampledMs,
    sinceAt: Math.round(epoch - elapsedMs),
    cause: null,
    causeMs: null,
  };
  return {
    ...sample,
    verdict: before.verdict?.state === state ? before.verdict : fresh,
    workedMs: state === "idle" ? before.workedMs : ms,
  };
}

/** Finding a cause costs many samples, so it is looked up again only each time that the idleness has doubled. */
export function needsCause(run: RunFacts): boolean {
  const { verdict, sampledMs = 0 } = currentSampling(run) ?? {};
  if (verdict?.state !== "idle") return false;
  const { causeMs, sinceMs } = verdict;
  return causeMs === null || sampledMs - causeMs >= Math.min(causeMs - sinceMs, CAUSE_MAX_AGE_MS);
}

function stateBetween(before: Counters | null, after: Counters | null, elapsedMs: number): Evidence["state"] {
  if (!after) return "unknown";
  const working =
    after.pidsHash !== before?.pidsHash ||
    after.cpuMs - before.cpuMs >= Math.max(WORKING.leastCpuMs, WORKING.cpuShare * elapsedMs) ||
    after.ioBytes - before.ioBytes >= Math.max(WORKING.leastBytes, WORKING.bytesPerMs * elapsedMs);
  return working ? "working" : "idle";
}
