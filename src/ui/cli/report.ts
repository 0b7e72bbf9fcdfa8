import type { Report } from "../../contract/loop.ts";
import { addUsage, NO_USAGE } from "../../contract/usage.ts";
import { plainText, plural } from "../../text/text.ts";
import { formatDuration } from "../../text/units.ts";
import { spendOf } from "../format/run.ts";
import { taskTable } from "./tables.ts";
import { paint } from "./terminal.ts";

/** The closing summary of a loop. */
export function reportLines({ loop, tasks }: Report): string[] {
  const runs = tasks.flatMap((task) => [...task.runs, ...task.steps]);
  const wedges = runs.filter((run) => run.lostMs > 0);
  const spend = spendOf(loop?.usage ?? tasks.map((task) => task.usage).reduce(addUsage, NO_USAGE));
  const notes = tasks.flatMap(({ id, status, detail, savedRefs }) => [
    ...(status !== "succeeded" && detail ? [`${id}: ${detail}`] : []),
    ...(status !== "succeeded" ? savedRefs.map((ref) => `${id}: uncommitted work is saved as ${ref}`) : []),
  ]);
  const lost = `${formatDuration(wedges.reduce((sum, run) => sum + run.lostMs, 0))} lost to ${plural(wedges.length, "wedge")}`;
  const totals = [
    loop
      ? `${plural(loop.iterations, "iteration")} in ${formatDuration(loop.elapsedMs)}`
      : plural(tasks.length, "task"),
    spend,
  ];
  const verdict = loop?.stopped === "done" ? "Done" : loop?.stopped ? `Halted (${loop.stopped})` : "Still at work";
  return [
    ...(tasks.length > 0 ? [...taskTable(tasks), ""] : []),
    ...(notes.length > 0 ? [...notes.map(plainText), ""] : []),
    `${[...totals, wedges.length > 0 ? lost : "no time lost to wedges"].filter(Boolean).join(" · ")}`,
    ...(loop
      ? [paint("bold", plainText(`${verdict}${loop.detail ? `: ${loop.detail.replace(/\.$/, "")}` : ""}.`))]
      : []),
    ...(loop?.stopped && loop.stopped !== "done"
      ? ["To go on, with each stop rule counting afresh: unwedge resume"]
      : []),
  ];
}
