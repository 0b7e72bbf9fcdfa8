import { FAILURES } from "../contract/failures.ts";
import type { Explanation, ProcessSample } from "../contract/run.ts";
import type { RunFacts } from "../machines/worker/facts.ts";
import { type Instant, presentRun } from "../machines/worker/present.ts";
import { BUDGETS, type BudgetName } from "../settings/budgets.ts";
import { formatDollars, formatDuration, formatSize, isoTime } from "../text/units.ts";
import { sentenceOf } from "../ui/format/run.ts";

const SILENT_WORK_ADVICE = "Run the command by hand. If it is slow and not stuck, have it print its progress.";

/** Why a run ended, from the diagnosis that was taken before the kill. For any other run, how it stands. */
export function explain(
  run: RunFacts,
  instant: Instant,
  savedRef: string | null = null,
  shown = presentRun(run, instant),
): Explanation {
  const current = run.end ? run.end.reason === run.diagnosis?.reason : run.state === "wedged";
  const diagnosis = current ? run.diagnosis : null;
  const { tools, last, noise } = diagnosis ?? run.progress;
  const ms = diagnosis?.ms ?? run.end?.ms ?? instant.now - run.origin;
  const reason = shown.reason ?? diagnosis?.reason;
  return {
    run: shown,
    summary: sentenceOf(shown, instant.epoch),
    budget: diagnosis && {
      name: diagnosis.budget,
      limit: formatLimit(diagnosis.budget, run.budgets[diagnosis.budget] ?? 0),
      at: isoTime(diagnosis.at),
      afterMs: Math.round(diagnosis.ms),
    },
    tools: tools.map((tool) => ({ call: tool.call, openMs: Math.round(ms - tool.ms) })),
    lastProgress: last && { what: last.what, at: isoTime(last.at) },
    noise,
    processes: diagnosis?.processes ?? null,
    savedRef,
    advice: [
      ...(reason ? [reason === "tool" && tools.length === 0 ? SILENT_WORK_ADVICE : FAILURES[reason].advice] : []),
      ...(diagnosis
        ? [...adviceFromProcesses(diagnosis.processes ?? [], ms), adviceToRaise(diagnosis.budget, run)]
        : []),
      ...(run.progress.denied.length > 0
        ? ["Some calls were denied. --permissions shell lets the agent run commands."]
        : []),
    ],
  };
}

function adviceFromProcesses(processes: ProcessSample[], ms: number): string[] {
  return processes.flatMap(({ pid, state, cpuMs }) => {
    if (state === "T") return `Process ${pid} was stopped by a signal, or by reading from a terminal.`;
    if (state === "D") return `Process ${pid} was stuck on a disk or a network file system.`;
    return state === "R" && cpuMs > ms / 2
      ? `Process ${pid} was busy computing, so it may have been slow rather than stuck.`
      : [];
  });
}

function adviceToRaise(budget: BudgetName, run: RunFacts): string {
  const [flag] = BUDGETS[budget].flag.split(" ");
  return `If it was healthy, allow more: ${flag} ${formatLimit(budget, 2 * (run.budgets[budget] ?? 0)).replace("$", "")}`;
}

function formatLimit(budget: BudgetName, limit: number): string {
  if (budget === "cost") return formatDollars(limit);
  if (budget === "output" || budget === "memory") return formatSize(limit);
  return budget === "tokens" || budget === "repeats" ? String(limit) : formatDuration(limit);
}
