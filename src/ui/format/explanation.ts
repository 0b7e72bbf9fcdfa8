import type { Explanation } from "../../contract/run.ts";
import { plainText, plural } from "../../text/text.ts";
import { formatDuration, formatSize } from "../../text/units.ts";
import { requestLines, rescueSentence } from "./live.ts";
import { evidenceOf } from "./run.ts";

const LABEL_WIDTH = 15;

/** Named facts, each of any number of lines. One that has none is left out. */
export type Fields = Record<string, string[]>;

export function explanationLines(explanation: Explanation): string[] {
  const { id, role, agent, attempt, title } = explanation.run;
  const fields = { Run: [`${id} (${role === "task" ? agent : role}, attempt ${attempt}): ${title}`] };
  return [explanation.summary, "", ...fieldLines({ ...fields, ...diagnosisOf(explanation) })].map(plainText);
}

/** Sets each field's lines beside its name. `join` may break a line that is too long. */
export function fieldLines(fields: Fields, join = (label: string, line: string) => [label + line]): string[] {
  return Object.entries(fields).flatMap(([name, lines]) =>
    lines.flatMap((line, index) => join((index === 0 ? name : "").padEnd(LABEL_WIDTH), line)),
  );
}

export function diagnosisOf(explanation: Explanation): Fields {
  const { run, budget, tools, lastProgress, noise, processes, savedRef, advice } = explanation;
  const after = (time: string) => `${formatDuration(Date.parse(time) - Date.parse(run.startedAt))} after the start`;
  return {
    Budget: budget ? [`${budget.name} of ${budget.limit}, spent at ${budget.at}, ${after(budget.at)}`] : [],
    "Open tool": tools.map(({ call, openMs }) => `${call} (for ${formatDuration(openMs)})`),
    // A live run's summary has said this already.
    Evidence: run.evidence && run.endedAt ? [evidenceOf(run, Date.parse(budget?.at ?? run.endedAt))] : [],
    "Last progress": [lastProgress ? `${lastProgress.what}, ${after(lastProgress.at)}` : "none"],
    "Noise since": [noise.lines > 0 ? `${plural(noise.lines, "line")}, the last: ${noise.last}` : "none"],
    Waiting: (run.requests ?? []).flatMap((request) => requestLines(run, request)),
    Rescues: (run.rescues ?? []).map((rescue) => `${after(rescue.at)}: ${rescueSentence(rescue)}`),
    Processes: (processes ?? []).map(
      ({ pid, state, cpuMs, rssBytes, command }) =>
        `${String(pid).padEnd(8)}${state}  cpu ${formatDuration(cpuMs).padEnd(7)}mem ${formatSize(rssBytes).padEnd(9)}${command}`,
    ),
    Warnings: run.warnings,
    "Saved work": savedRef ? [savedRef] : [],
    "Try next": advice,
  };
}
