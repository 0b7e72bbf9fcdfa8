import type { Explanation } from "../../contract/run.ts";
import { plainText, plural } from "../../text/text.ts";
import { formatDuration, formatSize } from "../../text/units.ts";
import { requestLines, rescueSentence } from "./live.ts";
import { evidenceOf } from "./run.ts";

/** An explanation as lines for a terminal. */
export function explanationLines({
  run,
  summary,
  budget,
  tools,
  lastProgress,
  noise,
  processes,
  savedRef,
  advice,
}: Explanation): string[] {
  const after = (time: string) => `${formatDuration(Date.parse(time) - Date.parse(run.startedAt))} after the start`;
  const field = (name: string, values: string[]) =>
    values.map((value, index) => `${(index ? "" : name).padEnd(15)}${value}`);
  const tree = (processes ?? []).map(
    ({ pid, state, cpuMs, rssBytes, command }) =>
      `${String(pid).padEnd(8)}${state}  cpu ${formatDuration(cpuMs).padEnd(7)}mem ${formatSize(rssBytes).padEnd(9)}${command}`,
  );
  return [
    summary,
    "",
    ...field("Run", [
      `${run.id} (${run.role === "task" ? run.agent : run.role}, attempt ${run.attempt}): ${run.title}`,
    ]),
    ...field("Budget", budget ? [`${budget.name} of ${budget.limit}, spent at ${budget.at}, ${after(budget.at)}`] : []),
    ...field(
      "Open tool",
      tools.map(({ call, openMs }) => `${call} (for ${formatDuration(openMs)})`),
    ),
    // A live run's summary has said this already.
    ...field("Evidence", run.evidence && run.endedAt ? [evidenceOf(run, Date.parse(budget?.at ?? run.endedAt))] : []),
    ...field("Last progress", [lastProgress ? `${lastProgress.what}, ${after(lastProgress.at)}` : "none"]),
    ...field("Noise since", [noise.lines > 0 ? `${plural(noise.lines, "line")}, the last: ${noise.last}` : "none"]),
    ...field(
      "Waiting",
      (run.requests ?? []).flatMap((request) => requestLines(run, request)),
    ),
    ...field(
      "Rescues",
      (run.rescues ?? []).map((rescue) => `${after(rescue.at)}: ${rescueSentence(rescue)}`),
    ),
    ...field("Processes", tree),
    ...field("Warnings", run.warnings),
    ...field("Saved work", savedRef ? [savedRef] : []),
    ...field("Try next", advice),
  ].map(plainText);
}
