import type { Report } from "../../contract/loop.ts";
import type { Status } from "../../contract/status.ts";
import type { Task } from "../../contract/task.ts";
import { addUsage, NO_USAGE } from "../../contract/usage.ts";
import { oneLine, plainText, plural } from "../../text/text.ts";
import { formatDuration } from "../../text/units.ts";
import { rescueSentence, rescuesOf, rescueTotals } from "../format/live.ts";
import { needsOfReport, type SharedNeed } from "../format/needs.ts";
import { spendOf } from "../format/run.ts";
import { restOf } from "../format/status.ts";
import { changesOf, effortOf, outcomeOf, placeOf, wedgedRuns, wedgesOf, withFullStop } from "../format/task.ts";
import { paint, tone } from "./terminal.ts";
import { lineWidth, wrap } from "./wrap.ts";

/** Of an agent's final message. `explain` shows it whole. */
const SUMMARY_CHARS = 220;
const SHORTEST_TITLE = 20;

/** What needs a person, then each task, then the totals and how the loop ended. */
export function reportLines(report: Report, intake: Status["intake"], width = lineWidth()): string[] {
  const needs = needsOfReport(report, intake);
  const opening =
    needs.length > 0 ? "Needs you (`unwedge explain ID` tells a task's whole story):" : "Nothing needs you.";
  const blocks = [
    ...(report.tasks.length > 0 || needs.length > 0 ? [[paint("bold", opening)]] : []),
    ...needs.map((need) => needLines(need, width)),
    ...(report.tasks.length > 0 ? [[paint("bold", `Tasks: ${tally(report.tasks)}`)]] : []),
    ...report.tasks.map((task) => taskLines(task, width)),
  ];
  return [...blocks.flatMap((lines) => [...lines, ""]), ...closingLines(report, intake, width)];
}

function needLines({ problem, advice, commands }: SharedNeed, width: number): string[] {
  return [
    ...wrap("- ", problem, width),
    ...(advice ? wrap("  ", advice, width) : []),
    ...commands.map(({ command, title }) => {
      const shown = oneLine(command, 1000);
      const comment = title && `  # ${cut(title, width - shown.length - 8)}`;
      return `    ${paint("cyan", shown)}${comment && paint("dim", comment)}`;
    }),
  ];
}

function tally(tasks: Task[]): string {
  const statuses = tasks.map(({ status }) => status);
  return [...new Set(statuses)].map((one) => `${statuses.filter((status) => status === one).length} ${one}`).join(", ");
}

function taskLines(task: Task, width: number): string[] {
  const { id, status, title, summary, warnings, worktree, savedRefs } = task;
  const unfinished = task.endedAt !== null && status !== "succeeded";
  const figures = [changesOf(task), effortOf(task, Date.now())].filter(Boolean).join(" · ");
  const notes = [
    unfinished && outcomeOf(task),
    summary && `"${oneLine(summary, SUMMARY_CHARS)}"`,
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

function cut(title: string, room: number): string {
  return oneLine(title, Math.max(SHORTEST_TITLE, Math.min(room, 200)));
}

function closingLines({ loop, tasks }: Report, intake: Status["intake"], width: number): string[] {
  const wedges = tasks.flatMap(wedgedRuns);
  const rescues = tasks.flatMap(rescuesOf);
  const lostMs = wedges.reduce((sum, run) => sum + run.lostMs, 0);
  const totals = [
    loop
      ? `${plural(loop.iterations, "iteration")} in ${formatDuration(loop.elapsedMs)}`
      : plural(tasks.length, "task"),
    spendOf(loop?.usage ?? tasks.map((task) => task.usage).reduce(addUsage, NO_USAGE)),
    wedges.length > 0
      ? `${formatDuration(lostMs)} lost to ${plural(wedges.length, "wedge")}`
      : rescues.length === 0 && "no time lost to wedges",
    rescues.length > 0 && rescueTotals(rescues),
  ];
  const totalLine = totals.filter(Boolean).join(" · ");
  if (!loop) return [totalLine];
  const { stopped } = loop;
  const isOutdated = stopped === "waiting" && !tasks.some(({ waitingFor }) => waitingFor === "approval");
  const detail = isOutdated ? "no task waits for approval any more" : loop.detail;
  const verdict = restOf(loop, intake) ?? "Still at work";
  const ending = `${verdict}${detail ? `: ${detail.replace(/\.$/, "")}` : ""}.`;
  return [
    totalLine,
    ...wrap("", ending, width).map((line) => paint("bold", line)),
    ...(stopped && stopped !== "done" ? ["To go on, with each stop rule counting afresh: unwedge resume"] : []),
  ];
}
