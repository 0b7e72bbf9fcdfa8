import type { Activity, Attention } from "../../contract/run.ts";
import type { BudgetName } from "../../settings/budgets.ts";
import { readReply } from "../../text/agent-report.ts";
import { repeatsOf } from "./cycles.ts";
import type { RunFacts } from "./facts.ts";
import type { Progress } from "./progress-facts.ts";
import { textRepeats } from "./repeated-text.ts";

/** So many turns running in which every call failed raise attention. Good runs in published logs have six at most. */
const FAILING_TURNS = 7;

/** Null until the model has been heard from. */
export function activityOf(progress: Progress): Exclude<Activity, "rescuing" | "stopping"> | null {
  if (progress.blocked) return "blocked";
  if (progress.retryingMs !== null) return "provider-wait";
  // Calls that are open after the result are those of background tasks, and the result stands whatever they do.
  if (progress.result && progress.background > 0) return "finishing";
  if (progress.tools.length > 0) return "tool";
  if (progress.result) return "finishing";
  if (progress.thinkingMs !== null) return "thinking";
  return progress.last ? "streaming" : null;
}

/** An agent that has given its status is finished, whatever it has left running. */
export function awaitsBackground({ background, reported }: Progress): boolean {
  return background > 0 && !reported;
}

/** The last reply that had a status, or else the last reply. */
export function finalMessageOf({ text, reported }: Progress): string {
  return reported && !readReply(text).status ? reported : text;
}

/** The timed budgets that apply now, each with the run time from which it counts. */
export function clocksOf(progress: Progress): Partial<Record<BudgetName, number>> {
  const { blocked, retryingMs, tools, result, thinkingMs, last } = progress;
  switch (activityOf(progress)) {
    case "blocked":
      return { wall: 0, blocked: blocked?.ms };
    case "provider-wait":
      return { wall: 0, provider: retryingMs ?? 0 };
    case "tool":
      return { wall: 0, tool: Math.min(...tools.map((tool) => tool.ms)) };
    case "finishing":
      return { wall: 0, [awaitsBackground(progress) ? "tool" : "linger"]: result?.ms };
    case "thinking":
      return { wall: 0, noProgress: last?.ms, thinking: thinkingMs ?? 0 };
    case "streaming":
      return { wall: 0, noProgress: last?.ms };
    case null:
      return { wall: 0, firstToken: progress.firstTokenMs };
  }
}

/** The most times running that any one agent has done or said the same thing. */
export function repeatsIn({ agents, repeatedText }: Progress): number {
  const cycles = agents.flatMap(({ cycles }) => [cycles.all, cycles.calls]);
  return Math.max(textRepeats(repeatedText), ...cycles.map(repeatsOf));
}

/** What a person should know before any kill. Quiet and repeating start at half of their budgets. */
export function attentionOf(run: RunFacts, ms: number): Attention | null {
  const { progress, budgets, workspace } = run;
  if (progress.blocked) return "blocked";
  if (budgets.repeats !== null && repeatsIn(progress) >= Math.max(2, budgets.repeats / 2)) return "repeating";
  if (progress.agents.some(({ failedTurns }) => failedTurns >= FAILING_TURNS) && !progress.result) return "failing";
  const quietMs = ms - (progress.last?.ms ?? progress.firstTokenMs);
  if (progress.tools.length > 0) {
    if (quietMs * 2 >= Math.min(budgets.tool ?? Infinity, (budgets.noProgress ?? Infinity) * 2)) return "quiet-tool";
  } else if (
    !progress.result &&
    quietMs * 2 >= ((progress.last ? budgets.noProgress : budgets.firstToken) ?? Infinity)
  ) {
    return "quiet";
  }
  return workspace && workspace.checkedMs - workspace.changedMs >= (budgets.workflow ?? Infinity) ? "workflow" : null;
}
