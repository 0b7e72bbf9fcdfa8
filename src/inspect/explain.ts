import type { Explanation, ProcessSample, Reason } from "../contract/run.ts";
import type { RunFacts } from "../machines/worker/facts.ts";
import { type Instant, presentRun } from "../machines/worker/present.ts";
import { BUDGETS, type BudgetName } from "../settings/budgets.ts";
import { formatDollars, formatDuration, formatSize, isoTime } from "../text/units.ts";
import { sentenceOf } from "../ui/format/run.ts";

const ADVICE: Record<Reason, string> = {
  "first-token":
    "Check the network and the provider's status, and that the command does not wait for a terminal or buffer its output.",
  "no-progress": "A stalled stream usually recovers on a second try: use --retries.",
  thinking: "Make the task smaller, or lower the model's reasoning effort.",
  tool: "Run that call by hand. Servers, watch modes and prompts never return; tell the agent to avoid them.",
  provider: "Check the provider's status and the network, then retry. --retries does so unattended.",
  blocked:
    "Answer in advance in the prompt, or widen --permissions. With --ask, a live agent waits for `unwedge answer`.",
  looping: "Read the repeated call's result: the agent is not getting what it needs from it. Say so in the prompt.",
  wall: "Split the task into smaller ones.",
  cost: "Split the task, or use a cheaper model.",
  output: "Make the command less verbose.",
  exit: "Read its output with `unwedge logs`; add --raw for an agent's stderr.",
  spawn: "`unwedge doctor` shows which agents are on PATH.",
  auth: "Sign the agent in again, or check its API key. `unwedge doctor` shows which key is in use.",
  quota: "Add credit with the provider, or name another agent with --fallback.",
  "rate-limit": "Queue the task with `unwedge add`, which waits for the reset, or name another agent with --fallback.",
  incomplete:
    "If you gave the command yourself, check that it prints the agent's streaming JSON. `unwedge logs --raw` shows it.",
  verify: "The agent finished, but the check failed. With --retries, the next attempt is shown the check's output.",
  memory: "Look for a leak, or run fewer tests at a time.",
  "no-change": "Read its summary: it may have asked a question. If no change was needed, use --allow-no-change.",
  review: "Read the findings. `unwedge retry` gives them to the agent, and `unwedge approve` overrules them.",
  protected: "Say in the prompt which files must stay as they are, or narrow --protect.",
  secret: "Remove the secret from the task's work, or have git ignore the file, then `unwedge retry`.",
  cancelled: "`unwedge retry` queues the task again.",
  "lease-lost":
    "The host lost touch with the shared queue, and the task went back to it. A longer --lease rides out longer outages.",
  lost: "The machine restarted, or something killed the run's wrapper. `unwedge retry` queues the task again.",
  internal: "This is a fault in unwedge. Please report it, with the output of `unwedge export`.",
};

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
      ...(reason ? [reason === "tool" && tools.length === 0 ? SILENT_WORK_ADVICE : ADVICE[reason]] : []),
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
