import type { DashboardState } from "../../client/live.ts";
import { oneLine } from "../../text/text.ts";
import { notesOf, summaryOf } from "./header.ts";
import { type List, listsOf } from "./lists.ts";

/** The header and the lists as plain text, with each column as wide as its content. */
export function snapshotLines(state: DashboardState): string[] {
  const now = Date.now();
  return [
    summaryOf(state),
    ...notesOf(state, now).map(({ text }) => oneLine(text, 500)),
    ...listsOf(state, now, true).flatMap((list) => [
      "",
      `${list.name} (${list.total})${list.about ? ` ${list.about}` : ""}`,
      ...tableOf(list),
    ]),
  ];
}

function tableOf({ heads, items }: List): string[] {
  if (items.length === 0) return [];
  const rows = [heads, ...items.map((item) => item.cells())].map((cells) => cells.map(({ text }) => oneLine(text)));
  const widths = heads.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  return rows.map((row) =>
    row
      .map((text, column) => text.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}
