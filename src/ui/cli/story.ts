import type { Client } from "../../client/client.ts";
import { endOfOutput } from "../../client/output.ts";
import type { Task } from "../../contract/task.ts";
import { oneLine, plainText, withNewlines } from "../../text/text.ts";
import { nextStepOf } from "../format/needs.ts";
import { storyOf } from "../format/story.ts";
import { changesOf, effortOf, outcomeOf, placeOf, withFullStop } from "../format/task.ts";
import { paint } from "./terminal.ts";
import { wrap } from "./wrap.ts";

const LABEL_WIDTH = 15;

/** A task's story for a terminal: its outcome, each thing that happened, where its work is, and what to do next. */
export async function storyLines(client: Client, task: Task): Promise<string[]> {
  const pages = await Promise.all(
    ["task", "warning"].map((event) => client.journal({ taskId: task.id, event, last: true })),
  );
  const rows = pages.flatMap(({ events }) => events);
  const events = await Promise.all(
    storyOf(task, rows, Date.now()).map(async ({ at, text, run }) => [
      ...wrap(`${new Date(at).toTimeString().slice(0, 8)}  `, text),
      ...(run && run.role !== "task" ? await endOfOutput(client, run, filledLines) : []).map(
        (line) => `          | ${line}`,
      ),
    ]),
  );
  const field = (name: string, ...values: (string | null)[]) =>
    values.filter(Boolean).flatMap((value, index) => wrap((index === 0 ? name : "").padEnd(LABEL_WIDTH), value ?? ""));
  const blocks = [
    [...wrap("", outcomeOf(task)).map((line) => paint("bold", line)), ...wrap("", `Task ${task.id}: ${task.title}`)],
    events.flat(),
    [
      ...field("Summary", task.summary),
      ...field("Changes", changesOf(task)),
      ...field("Work", placeOf(task)),
      ...field("Worktree", task.worktree),
      ...field("Saved work", ...task.savedRefs),
      ...field("In all", effortOf(task, Date.now())),
      ...field("Warnings", ...task.warnings.map(withFullStop)),
      ...field("Next", ...nextStepOf(task).flatMap(({ advice, command }) => [advice, command])),
    ],
  ];
  return blocks.flatMap((lines, index) => (index > 0 && lines.length > 0 ? ["", ...lines] : lines));
}

function filledLines(text: string): string[] {
  return plainText(withNewlines(text))
    .split("\n")
    .filter((line) => oneLine(line));
}
