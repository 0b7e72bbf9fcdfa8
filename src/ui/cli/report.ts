import type { Report } from "../../contract/loop.ts";
import type { Status } from "../../contract/status.ts";
import type { Task } from "../../contract/task.ts";
import { oneLine, plainText, plural } from "../../text/text.ts";
import { formatDuration } from "../../text/units.ts";
import { windowLines } from "../format/clock.ts";
import { rescueSentence, rescuesOf, rescueTotals } from "../format/live.ts";
import { modelLines } from "../format/models.ts";
import { type Need, needsOf } from "../format/needs.ts";
import { isFromEarlier, lossOf, type TaskWedge, tasksOfNight, wedgeSentence, wedgesOf } from "../format/night.ts";
import { spendOf } from "../format/run.ts";
import { restOf } from "../format/status.ts";
import {
  accountOf,
  backingOf,
  changesOf,
  effortOf,
  outcomeOf,
  placeOf,
  saidOf,
  statusWord,
  tallyOf,
  totalUsage,
  waitsForPerson,
  withFullStop,
} from "../format/task.ts";
import { paint, tone } from "./terminal.ts";
import { lineWidth, wrap } from "./wrap.ts";

/** Of an agent's final message. `explain` shows it whole. */
const SUMMARY_CHARS = 220;
const SHORTEST_TITLE = 20;
const DISMISSING = "`unwedge dismiss ID…` takes a task off this list. Its work stays.";

/** What needs a person, then each task, then the totals and how the loop ended. */
export function reportLines(report: Report, status: Status, width = lineWidth()): string[] {
  const isLatest = report.loop?.id === status.lastLoop?.id;
  const needs = needsOf([...report.tasks, ...report.earlier], {
    ...status,
    halted: isLatest && status.halted,
    lastLoop: report.loop,
  });
  const wedges = wedgesOf(tasksOfNight(report));
  const opening =
    needs.length > 0 ? "Needs you (`unwedge explain ID` tells a task's whole story):" : "Nothing needs you.";
  const blocks = [
    ...(report.tasks.length > 0 || needs.length > 0 ? [[paint("bold", opening)]] : []),
    ...alike(needs).map((group) => needLines(group, report, width)),
    ...(needs.some(({ task }) => task?.actions.includes("dismiss")) ? [wrap("", DISMISSING, width)] : []),
    ...(report.tasks.length > 0 ? [[paint("bold", `Tasks: ${tallyOf(report.tasks)}`)]] : []),
    ...report.tasks.map((task) => taskLines(task, width)),
    ...(wedges.length > 0
      ? [[paint("bold", "Wedges, the costliest first:"), ...wedges.flatMap((wedge) => wedgeLines(wedge, width))]]
      : []),
    ...proposalBlocks(report.tasks, width),
  ];
  return [
    ...blocks.flatMap((lines) => [...lines, ""]),
    ...modelLines(tasksOfNight(report)),
    ...(isLatest ? windowLines(status, Date.now()) : []),
    ...closingLines(report, status.intake, isLatest, width),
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

function needLines(group: Need[], report: Report, width: number): string[] {
  const { problem = "", advice } = group[0] ?? {};
  const commandLine = (command: string, task?: Task) => {
    const shown = oneLine(command, 1000);
    const title = task && isFromEarlier(report, task) ? `(earlier) ${task.title}` : task?.title;
    const comment = title ? paint("dim", `  # ${cut(title, width - shown.length - 8)}`) : "";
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
  const word = statusWord(task);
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

    ...warnings.map((warning) => `Warning: ${withFullStop(warning)}`),
  ];
  return [
    `${plainText(id)}  ${tone(word)}  ${cut(title, width - id.length - word.length - 4)}`,
    ...notes.flatMap((note) => (note ? wrap("  ", note, width) : [])),
  ];
}

function proposalBlocks(tasks: Task[], width: number): string[][] {
  const proposals = tasks.flatMap(({ id, report }) => report.next.map((text) => `${oneLine(text, 2000)} (${id})`));
  if (proposals.length === 0) return [];
  const heading = paint("bold", "Proposed by the agents. None runs unless you add it:");
  return [[heading, ...proposals.flatMap((text) => wrap("- ", text, width))]];
}

function wedgeLines({ task, run, ...wedge }: TaskWedge, width: number): string[] {
  const lead = `  ${formatDuration(wedge.lostMs).padEnd(8)}${plainText(task.id)}  `;
  return [lead + cut(task.title, width - lead.length), ...wrap(" ".repeat(10), wedgeSentence(run, wedge), width)];
}

function cut(title: string, room: number): string {
  return oneLine(title, Math.max(SHORTEST_TITLE, Math.min(room, 200)));
}

function closingLines(report: Report, intake: Status["intake"], isLatest: boolean, width: number): string[] {
  const [{ loop }, tasks] = [report, tasksOfNight(report)];
  const rescues = tasks.flatMap(rescuesOf);
  const totals = [
    loop
      ? `${plural(loop.iterations, "iteration")} in ${formatDuration(loop.elapsedMs)}`
      : plural(tasks.length, "task"),
    spendOf(totalUsage(tasks)),
    lossOf(wedgesOf(tasks)) || (rescues.length === 0 && "no time lost to wedges"),
    rescues.length > 0 && rescueTotals(rescues),
  ];
  const totalLine = totals.filter(Boolean).join(" · ");
  if (!loop) return [totalLine];
  const { stopped } = loop;
  const isOutdated = stopped === "waiting" && !report.tasks.some(waitsForPerson);
  const detail = isOutdated ? "no task waits for you any more" : loop.detail;
  const verdict = restOf(loop, intake) ?? "Still at work";
  const ending = `${verdict}${detail ? `: ${detail.replace(/\.$/, "")}` : ""}.`;
  return [
    totalLine,
    ...wrap("", ending, width).map((line) => paint("bold", line)),
    ...(isLatest && stopped && stopped !== "done"
      ? ["To go on, with each stop rule counting afresh: unwedge resume"]
      : []),
  ];
}
