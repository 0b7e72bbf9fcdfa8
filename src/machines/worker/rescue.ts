// When a run can be freed without being killed, and whether that has worked.

import type { AgentEvent } from "../../agents/events.ts";
import { canInterrupt, survivesEndingTool } from "../../agents/live/conversation.ts";
import type { Entry } from "../../contract/row.ts";
import type { Rescue } from "../../contract/run.ts";
import type { BudgetName } from "../../settings/budgets.ts";
import { formatDuration, isoTime } from "../../text/units.ts";
import { activityOf } from "./activity.ts";
import { type Moment, withFreshClocks } from "./channel.ts";
import { timeLeft } from "./deadlines.ts";
import { currentSampling } from "./evidence.ts";
import type { RescueFacts, RunFacts } from "./facts.ts";
import { newHistory } from "./history.ts";

/** The budgets that each step can help with. Neither mends a provider's outage, or gives back time or money. */
const HELPS: Record<Rescue["how"], BudgetName[]> = {
  "end-tool": ["tool", "idleTool", "blocked"],
  interrupt: ["tool", "idleTool", "blocked", "firstToken", "noProgress", "thinking", "repeats"],
};

/** A step has as long as the budget that ran out, within these bounds. After an interrupt, the model must answer. */
const DEADLINE_MS: Record<Rescue["how"], [least: number, most: number]> = {
  "end-tool": [5000, 15_000],
  interrupt: [10_000, 60_000],
};

const MODEL_OUTPUT = new Set<AgentEvent["type"]>(["text", "thinking", "message", "tool-start", "logged-call"]);

export function rescueUnderWay({ rescues }: RunFacts): RescueFacts | undefined {
  return rescues.find(({ underWay }) => underWay);
}

/** Whether a wedged run has a rescue left, and a step that may work. */
export function canRescue(run: RunFacts): boolean {
  return hasRescueLeft(run) && (mayEndTool(run) || mayInterrupt(run));
}

/** Whether samples have shown an open call's processes to be idle for `idleTool`. A wait for a task is no such call. */
export function isToolIdle(run: RunFacts): boolean {
  const { budgets, progress, idleSparedMs } = run;
  const sampling = currentSampling(run);
  if (sampling?.verdict?.state !== "idle" || budgets.idleTool === null) return false;
  return (
    sampling.sampledMs - Math.max(sampling.verdict.sinceMs, idleSparedMs) >= budgets.idleTool &&
    activityOf(progress) === "tool" &&
    !progress.tools.some(({ waits }) => waits === "task") &&
    hasRescueLeft(run) &&
    survivesEndingTool(run.dialect)
  );
}

export function mayEndTool(run: RunFacts): boolean {
  return HELPS["end-tool"].includes(budgetOf(run)) && run.progress.tools.length > 0 && survivesEndingTool(run.dialect);
}

/** An idle tool is interrupted only if ending its processes has failed, since it may be healthy. */
export function mayInterrupt(run: RunFacts): boolean {
  const { channel, state } = run;
  if (!channel || channel.closedMs !== null || (state !== "wedged" && !rescueUnderWay(run))) return false;
  return HELPS.interrupt.includes(budgetOf(run)) && canInterrupt(channel.conversation);
}

export function stepDeadlineMs(run: RunFacts): number {
  const [least, most] = DEADLINE_MS[rescueUnderWay(run)?.how ?? "interrupt"];
  const budget = budgetOf(run);
  return budget === "repeats" ? most : Math.max(least, Math.min(most, run.budgets[budget] ?? most));
}

/** The run's rescues with one begun at this step, or the one that is under way moved on to it. */
export function withRescueStep(run: RunFacts, how: Rescue["how"], { ms, at }: Moment): RescueFacts[] {
  const underWay = rescueUnderWay(run);
  if (underWay) return withLast(run, { how, released: false });
  const [tool] = run.progress.tools;
  // Only an early rescue spares the run a wait. Any other comes just when the kill would have.
  const waitMs = run.state === "wedged" ? 0 : Math.min(timeLeft(run, "tool", ms), timeLeft(run, "wall", ms));
  const rescue: RescueFacts = {
    ...{ at, budget: budgetOf(run), how, ...describe(run, ms) },
    call: tool ? { id: tool.id, startedMs: tool.startedMs } : null,
    savedMs: Number.isFinite(waitMs) ? Math.round(waitMs) : 0,
    ...{ released: false, freed: false, underWay: true },
  };
  return [...run.rescues, rescue];
}

/**
 * Reads from a batch of output whether the latest rescue has worked. What a step itself causes, such as the call's
 * result, proves nothing: the model must be heard from afterwards.
 */
export function followRescue(run: RunFacts, events: AgentEvent[], ms: number): RunFacts {
  const rescue = run.rescues.at(-1);
  if (!rescue || rescue.freed || run.kill || !(rescue.underWay || rescue.released)) return run;
  const spokeAfter = (index: number) => events.slice(index + 1).some(isModelOutput);
  if (rescue.released) return spokeAfter(-1) ? { ...run, rescues: withLast(run, { freed: true }) } : run;

  const { call, how } = rescue;
  const callEnded = !run.progress.tools.some(({ id, startedMs }) => id === call?.id && startedMs === call.startedMs);
  const end = events.findIndex((event) =>
    how === "interrupt" ? event.type === "turn-end" : event.type === "tool-end" && event.id === call?.id,
  );
  if (how === "interrupt" ? end < 0 : !callEnded) return run;
  // Calls that were queued behind the stuck one have their whole budget, and a new turn has no repeats.
  const forgotten = how === "interrupt" ? { agents: [newHistory()], repeatedText: null } : {};
  const progress = { ...withFreshClocks(run.progress, ms), ...forgotten };
  return { ...run, progress, rescues: withLast(run, { released: true, freed: spokeAfter(end) }) };
}

/** Whether a wedged run has exited with no result while it was being freed. The wedge is then why it ended. */
export function diedInRescue(run: RunFacts): boolean {
  return run.state === "wedged" && rescueUnderWay(run)?.freed === false && !run.progress.result;
}

export function withLast({ rescues }: RunFacts, change: Partial<RescueFacts>): RescueFacts[] {
  return rescues.map((rescue, index) => (index === rescues.length - 1 ? { ...rescue, ...change } : rescue));
}

/** What the agent is told of a step. */
export function noteFor({ how, detail, advice }: RescueFacts): string {
  const done = how === "end-tool" ? "ended that call's processes" : "interrupted your turn";
  return [`${detail}, so the watchdog ${done}.`, advice, "Go on with the task."].filter(Boolean).join(" ");
}

export function presentRescue({ at, budget, how, freed, detail, savedMs }: RescueFacts): Rescue {
  return { at: isoTime(at), budget, how, freed, detail, savedMs: freed ? savedMs : 0 };
}

export function rescueRow(run: RunFacts, rescue: RescueFacts): Entry<"rescue"> {
  return { event: "rescue", runId: run.id, taskId: run.taskId, ...presentRescue(rescue) };
}

function isModelOutput(event: AgentEvent): boolean {
  return MODEL_OUTPUT.has(event.type) || (event.type === "result" && event.fault === null);
}

function hasRescueLeft({ rescues, mostRescues, watchdog }: RunFacts): boolean {
  return rescues.length < mostRescues && watchdog.action === "kill";
}

/** The budget that has run out. A run that is not wedged is rescued only for an idle tool. */
function budgetOf({ state, diagnosis }: RunFacts): BudgetName {
  return state === "wedged" && diagnosis ? diagnosis.budget : "idleTool";
}

/** What was seen, and what the agent might do about it. */
function describe(run: RunFacts, ms: number): Pick<RescueFacts, "detail" | "advice"> {
  const budget = budgetOf(run);
  const [tool] = run.progress.tools;
  if (!tool || (budget !== "tool" && budget !== "idleTool")) {
    return { detail: `The run was stuck: ${run.diagnosis?.detail}`, advice: ADVICE[budget] ?? "" };
  }
  const call = `\`${tool.call.replace(`${tool.name}: `, "")}\``;
  const verdict = currentSampling(run)?.verdict;
  if (verdict?.state !== "idle") {
    const detail = `${call} was still running after ${formatDuration(ms - tool.ms)}`;
    return { detail, advice: "Run long commands in the background, or give them a time limit." };
  }
  const { cause, sinceMs } = verdict;
  return {
    detail: `${call} was idle for ${formatDuration(ms - sinceMs)}${cause ? `, ${cause}` : ""}`,
    advice: cause?.startsWith("listening")
      ? "Run servers in the background."
      : "Avoid commands that never return, such as watch modes, editors and prompts.",
  };
}

const ADVICE: Partial<Record<BudgetName, string>> = {
  thinking: "Take a small step now.",
  blocked: "Nobody is there to answer.",
  repeats: "Try something else.",
};
