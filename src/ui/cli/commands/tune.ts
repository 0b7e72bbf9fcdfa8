import type { Proposal } from "../../../contract/insight.ts";
import { PLAIN } from "../../../contract/plain-command.ts";
import { formatDuration } from "../../../text/units.ts";
import { connect, type Invocation } from "../invocation.ts";
import { print, printJson, say, table } from "../terminal.ts";

const ENOUGH_RUNS = 20;

export default async function tune({ options }: Invocation): Promise<undefined> {
  const { proposals } = await connect().tune();
  if (options.json) return void printJson({ proposals });
  if (proposals.length === 0) return void say("No run has succeeded yet, so there are no gaps to learn from.");
  const rows = proposals.map(({ agent, budget, samples, longestMs, currentMs, proposedMs, savedMs, wouldKill }) => [
    ...[
      agent,
      budget,
      String(samples),
      formatDuration(longestMs),
      currentMs === null ? "off" : formatDuration(currentMs),
    ],
    ...[formatDuration(proposedMs), savedMs > 0 ? formatDuration(savedMs) : "-", wouldKill.join(" ") || "none"],
  ]);
  print(
    ...table(["AGENT", "BUDGET", "RUNS", "LONGEST GAP", "NOW", "PROPOSED", "TIME SAVED", "HEALTHY RUNS KILLED"], rows),
    "",
    "Each proposal is three times the 95th percentile of successful runs' longest gaps.",
    ...(proposals.some(({ samples }) => samples < ENOUGH_RUNS)
      ? [`With fewer than ${ENOUGH_RUNS} runs behind it, take one as a hint.`]
      : []),
    ...configLines(proposals.filter(({ agent }) => agent !== PLAIN)),
  );
}

function configLines(proposals: Proposal[]): string[] {
  const lines = [...new Set(proposals.map(({ agent }) => agent))].flatMap((name) => [
    `  ${name}:`,
    "    budgets:",
    ...proposals
      .filter(({ agent }) => agent === name)
      .map(({ budget, proposedMs }) => `      ${budget}: ${formatDuration(proposedMs)}`),
  ]);
  return lines.length > 0 ? ["", "For unwedge.yaml:", "", "agents:", ...lines] : [];
}
