// A task's whole story, in the order in which it happened.

import type { Row } from "../../contract/row.ts";
import type { Run } from "../../contract/run.ts";
import type { Task } from "../../contract/task.ts";
import { formatDuration } from "../../text/units.ts";
import { rescueSentence } from "./live.ts";
import { durationOf, liveLine, spendOf } from "./run.ts";
import { nameOf, withFullStop } from "./task.ts";

export interface StoryEvent {
  at: string;
  text: string;
  /** The attempt, check or hook that it tells of. */
  run?: Run;
}

/** `rows` are the task's `task`, `warning` and `adopted` rows. They hold what no run shows, such as a conflict or a retry by hand. */
export function storyOf(task: Task, rows: Row[], now: number): StoryEvent[] {
  const ofRuns = [...task.runs, ...task.steps].map((run) => ({ at: run.startedAt, text: tell(run, now), run }));
  const ofRescues = task.runs.flatMap(({ rescues = [] }) =>
    rescues.map((rescue) => ({ at: rescue.at, text: rescueSentence(rescue) })),
  );
  const requeuedAt = rows.findLast((row) => row.event === "task" && row.status === "queued")?.seq ?? 0;
  const ofRows = rows.flatMap((row) => {
    if (row.event === "warning") return { at: row.ts, text: withFullStop(row.detail) };
    if (row.event === "adopted")
      return { at: row.ts, text: `The daemon was restarted, and adopted run ${row.runId} as it stood.` };
    const endedEarlier = row.event === "task" && row.seq < requeuedAt && !["queued", "running"].includes(row.status);
    if (!endedEarlier) return [];
    return { at: row.ts, text: `${withFullStop(endingOf(row))} It was later queued again.` };
  });
  // A step that was repeated after a restart of the daemon has written its row twice.
  return [...ofRows, ...ofRuns, ...ofRescues]
    .sort((a, b) => a.at.localeCompare(b.at))
    .filter((event: StoryEvent, index, all) => event.run || event.text !== all[index - 1]?.text);
}

function endingOf({ status, reason, detail }: Row<"task">): string {
  if (status === "succeeded") return "It ended well";
  const ending = status === "cancelled" ? "It was cancelled" : `It failed${reason ? ` (${reason})` : ""}`;
  return detail && detail !== "it was cancelled" ? `${ending}: ${detail}` : ending;
}

/** A run that went well "finished" or "passed": only a task is said to have succeeded. */
function tell(run: Run, now: number): string {
  const { id, role, agent, title, outcome, reason, detail } = run;
  const who = `${nameOf(run)} (${role === "task" ? agent : `\`${title}\``}, run ${id})`;
  const took = [formatDuration(durationOf(run, now)), spendOf(run.usage)].filter(Boolean).join(", ");
  if (!outcome) return `${who} is running: ${liveLine(run, now)}.`;
  if (outcome === "succeeded" || (role === "task" && reason === "verify"))
    return `${who} ${role === "task" ? "finished" : "passed"} in ${took}.`;
  const ending = reason === "cancelled" ? "was cancelled" : outcome === "killed" ? "was killed" : "failed";
  return withFullStop(`${who} ${ending} after ${took} (${reason})${detail ? `: ${detail}` : ""}`);
}
