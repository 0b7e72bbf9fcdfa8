// The words for a run's requests and rescues.

import { answerCommand } from "../../contract/requests.ts";
import type { Rescue, Run, RunRequest } from "../../contract/run.ts";
import type { Task } from "../../contract/task.ts";
import { oneLine, plural } from "../../text/text.ts";
import { formatDuration } from "../../text/units.ts";

const STEPS: Record<Rescue["how"], string> = {
  "end-tool": "ending the call's processes",
  interrupt: "interrupting the turn",
};

/** The whole call or question, and how to answer. Each of its lines is marked, so that none can pass for ours. */
export function requestLines({ id }: Pick<Run, "id">, request: RunRequest): string[] {
  return [
    `Run ${id} asks${request.kind === "permission" ? " for permission" : ""}:`,
    ...request.text.split("\n").map((line) => `  | ${withControlsShown(line)}`),
    `To answer: ${withControlsShown(answerCommand(id, request))}`,
  ];
}

/** @example "Freed by interrupting the turn, which saved a retry. The run was stuck: no progress for 10m." */
export function rescueSentence({ how, freed, detail, savedMs }: Rescue): string {
  const saved = savedMs > 0 ? `${formatDuration(savedMs)} of waiting to be killed, and a retry` : "a retry";
  const outcome = freed ? `Freed by ${STEPS[how]}, which saved ${saved}` : `Not freed by ${STEPS[how]}`;
  return `${outcome}. ${oneLine(detail, 700)}.`;
}

export function rescuesOf({ runs }: Task): Rescue[] {
  return runs.flatMap(({ rescues = [] }) => rescues);
}

/** @example "2 of 3 rescues worked, saving 25m" */
export function rescueTotals(rescues: Rescue[]): string {
  const savedMs = rescues.reduce((sum, rescue) => sum + rescue.savedMs, 0);
  const worked = `${rescues.filter(({ freed }) => freed).length} of ${plural(rescues.length, "rescue")} worked`;
  return savedMs > 0 ? `${worked}, saving ${formatDuration(savedMs)}` : worked;
}

/** Control characters are spelled out, not dropped: a person must see all that they approve. */
export function withControlsShown(text: string): string {
  return text.replace(/(?![\t\n])[\p{Cc}\p{Bidi_Control}]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
}
