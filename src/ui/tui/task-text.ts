// A task's page, as lines of text.

import type { Client } from "../../client/client.ts";
import { endOfOutput } from "../../client/output.ts";
import { failureOf } from "../../contract/failures.ts";
import type { Status } from "../../contract/status.ts";
import { plainText, plural } from "../../text/text.ts";
import { wrapped } from "../../text/wrap.ts";
import { fieldLines } from "../format/explanation.ts";
import { nextStepOf, noticeNeedsOf } from "../format/needs.ts";
import type { Action } from "../format/presenter/action.ts";
import { taskActions } from "../format/presenter/task-actions.ts";
import * as page from "../format/presenter/task-page.ts";
import { outcomeOf } from "../format/task.ts";
import type { Tone } from "../format/tone.ts";
import type { Cell } from "./cell.ts";

/** More lines of a diff than this make the TUI slow. */
const MOST_DIFF_LINES = 5000;
const DIFF_TONES: Record<string, Tone> = { file: "bold", hunk: "cyan", added: "green", removed: "red" };

export interface TaskText {
  /** Each fits the screen's width. */
  lines: Cell[];
  actions: Action[];
}

export async function loadTask(client: Client, id: string) {
  const [story, prompt] = await Promise.all([page.loadStory(client, id), page.loadPrompt(client, id)]);
  const [diff, outputs] = await Promise.all([
    story.task.runs.length > 0 ? page.loadDiff(client, id) : undefined,
    Promise.all(story.task.steps.map(async (run) => [run.id, await endOfOutput(client, run)] as const)),
  ]);
  return { story, prompt, diff, outputs: new Map(outputs) };
}

export function taskTextOf(loaded: Awaited<ReturnType<typeof loadTask>>, status: Status, columns: number): TaskText {
  const { story, prompt, diff, outputs } = loaded;
  const { task } = story;
  const now = Date.parse(status.now);
  const worker = status.workers.find(({ taskId }) => taskId === task.id);
  const needs = nextStepOf(task, worker);
  const advice = !task.settled && failureOf(task)?.advice;
  const say = (text: string, tone?: Tone) => wrapped(text, columns).map((line): Cell => ({ text: line, tone }));
  const section = (name: string, lines: Cell[]) => (lines.length > 0 ? [...say(`\n${name}`, "cyan"), ...lines] : []);
  const events = page
    .eventsOf(story, status.workers, now)
    .flatMap(({ at, text, run }) => [
      ...say(`${new Date(at).toTimeString().slice(0, 8)}  ${text}`),
      ...(outputs.get(run?.id ?? "") ?? []).flatMap((line) => say(`  | ${line}`, "dim")),
    ]);
  const messages = task.messages.flatMap(({ text, state }) => say(`${text} (${page.MESSAGE_STATES[state]})`));
  const changes = diff?.text ? plainText(diff.text).trimEnd().split("\n") : [];
  const more = changes.splice(MOST_DIFF_LINES).length;
  const lines = [
    ...say(task.title, "bold"),
    ...(needs.length > 0 ? [] : say(outcomeOf(task))),
    ...[...needs, ...noticeNeedsOf(task)].flatMap(({ problem }) => say(problem, "yellow")),
    ...(advice ? say(advice) : []),
    ...section("Prompt", prompt ? say(prompt) : []),
    ...section("Story", events),
    ...section("Messages", messages),
    ...section(
      "Outcome",
      fieldLines(page.workOf(task, now)).flatMap((line) => say(line)),
    ),
    ...section("Diff", [
      ...changes.flatMap((line) => say(line, DIFF_TONES[page.diffLineKind(line)])),
      ...(more > 0 ? say(`${plural(more, "more line")} not shown. \`unwedge diff\` has all of it.`, "dim") : []),
      ...(diff?.problem ? say(diff.problem, "dim") : []),
    ]),
  ];
  return { lines, actions: taskActions(task, worker, diff) };
}
