import type { Report } from "../../contract/loop.ts";
import type { Status } from "../../contract/status.ts";
import type { Task } from "../../contract/task.ts";
import { oneLine, plainText, plural } from "../../text/text.ts";
import { formatDuration } from "../../text/units.ts";
import { windowLines } from "../format/clock.ts";
import { rescueSentence, rescuesOf, rescueTotals } from "../format/live.ts";
import { modelLines } from "../format/models.ts";
import { type Need, needsOf } from "../format/needs.ts";
import { spendOf } from "../format/run.ts";
import { restOf } from "../format/status.ts";
import {
  accountOf,
  backingOf,
  changesOf,
  effortOf,
  lossOf,
  outcomeOf,
  placeOf,
  saidOf,
  tallyOf,
  totalUsage,
  waitsForPerson,
  wedgesOf,
  withFullStop,
} from "../format/task.ts";
import { paint, tone } from "./terminal.ts";
import { lineWidth, wrap } from "./wrap.ts";

/** Of an agent's final message. `explain` shows it whole. */
const SUMMARY_CHARS = 220;
const SHORTEST_TITLE = 20;

/** What needs a person, then each task, then the totals and how the loop ended. */
export function reportLines(report: Report, status: Status, width = lineWidth()): string[] {
  const needs = needsOf(report.tasks, { ...status, lastLoop: report.loop });
  const opening =
    needs.length > 0 ? "Needs you (`unwedge explain ID` tells a task's whole story):" : "Nothing needs you.";
  const blocks = [
    ...(report.tasks.length > 0 || needs.length > 0 ? [[paint("bold", opening)]] : []),
    ...alike(needs).map((group) => needLines(group, width)),
    ...(report.tasks.length > 0 ? [[paint("bold", `Tasks: ${tallyOf(report.tasks)}`)]] : []),
    ...report.tasks.map((task) => taskLines(task, width)),
    ...proposalBlocks(report.tasks, width),
  ];
  return [
    ...blocks.flatMap((lines) => [...lines, ""]),
    ...modelLines(report.tasks),
    ...windowLines(status, Date.now()),
    ...closingLines(report, status.intake, width),
  ];
}

/** Groups the needs that read the same. The loop's halt comes first, since nothing goes on without it. */
function alike(needs: Need[]): Need[][] {
  const groups = new Map<string, Need[]>();
  for (const need of needs.toSorted((a, b) => Number(b.kind === "halt") - Number(a.kind === "halt"))) {
    const key = `${need.problem}\n${need.advice}`;
    groups.get(key)?.push(need) ?? groups.set(key, [need]);
  }
  return [...groups.values()];
}

function needLines(group: Need[], width: number): string[] {
  const { problem = "", advice } = group[0] ?? {};
  const commandLine = (command: string, task?: Task) => {
    const shown = oneLine(command, 1000);
    const comment = task ? paint("dim", `  # ${cut(task.title, width - shown.length - 8)}`) : "";
    return `    ${paint("cyan", shown)}${comment}`;
  };
  return [
    ...wrap("- ", oneLine(problem, Infinity), width),
    ...(advice ? wrap("  ", advice, width) : []),
    ...group.flatMap(({ commands, task }) => commands.map((command) => commandLine(command, task))),
  ];
}

function taskLines(task: Task, width: number): string[] {
  const { id, status, title, warnings, worktree, savedRefs } = task;
  const [summary, said, backing] = [accountOf(task), saidOf(task), backingOf(task)];
  const unfinished = task.endedAt !== null && status !== "succeeded";
  const figures = [changesOf(task), effortOf(task, Date.now())].filter(Boolean).join(" · ");
  const notes = [
    unfinished && outcomeOf(task),
    summary && `"${oneLine(summary, SUMMARY_CHARS)}"`,
    [said && `Its status: ${said}.`, backing && `Behind it: ${backing}.`].filter(Boolean).join(" "),
    [placeOf(task), figures].filter(Boolean).join(" "),
    unfinished && worktree && `Worktree: ${worktree}`,
    unfinished && savedRefs.length > 0 && `Uncommitted work is saved as ${savedRefs.join(", ")}`,
    ...rescuesOf(task).map(rescueSentence),
    ...wedgesOf(task),
    ...warnings.map((warning) => `Warning: ${withFullStop(warning)}`),
  ];
  return [
    `${plainText(id)}  ${tone(status)}  ${cut(title, width - id.length - status.length - 4)}`,
    ...notes.flatMap((note) => (note ? wrap("  ", note, width) : [])),
  ];
}

function proposalBlocks(tasks: Task[], width: number): string[][] {
  const proposals = tasks.flatMap(({ id, report }) => report.next.map((text) => `${oneLine(text, 2000)} (${id})`));
  if (proposals.length === 0) return [];
  const heading = paint("bold", "Proposed by the agents. None runs unless you add it:");
  return [[heading, ...proposals.flatMap((text) => wrap("- ", text, width))]];
}

function cut(title: string, room: number): string {
  return oneLine(title, Math.max(SHORTEST_TITLE, Math.min(room, 200)));
}

function closingLines({ loop, tasks }: Report, intake: Status["intake"], width: number): string[] {
  const rescues = tasks.flatMap(rescuesOf);
  const totals = [
    loop
      ? `${plural(loop.iterations, "iteration")} in ${formatDuration(loop.elapsedMs)}`
      : plural(tasks.length, "task"),
    spendOf(totalUsage(tasks)),
    lossOf(tasks) || (rescues.length === 0 && "no time lost to wedges"),
    rescues.length > 0 && rescueTotals(rescues),
  ];
  const totalLine = totals.filter(Boolean).join(" · ");
  if (!loop) return [totalLine];
  const { stopped } = loop;
  const isOutdated = stopped === "waiting" && !tasks.some(waitsForPerson);
  const detail = isOutdated ? "no task waits for you any more" : loop.detail;
  const verdict = restOf(loop, intake) ?? "Still at work";
  const ending = `${verdict}${detail ? `: ${detail.replace(/\.$/, "")}` : ""}.`;
  return [
    totalLine,
    ...wrap("", ending, width).map((line) => paint("bold", line)),
    ...(stopped && stopped !== "done" ? ["To go on, with each stop rule counting afresh: unwedge resume"] : []),
  ];
}
