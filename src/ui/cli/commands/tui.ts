import type { Connection } from "../../../client/connection.ts";
import { type DashboardState, fetchState } from "../../../client/live.ts";
import { oneLine } from "../../../text/text.ts";
import { notesOf, summaryOf } from "../../tui/header.ts";
import { listsOf } from "../../tui/lists.ts";
import { connection } from "../invocation.ts";
import { print, table } from "../terminal.ts";

export default function tui(): Promise<undefined> {
  return runTui(connection());
}

/** Shows the TUI until the user leaves it. Where there is no terminal to steer it from, prints one snapshot. */
export async function runTui(daemon: Connection): Promise<undefined> {
  const state = await fetchState(daemon.client);
  if (!isInteractive()) return void printSnapshot(state);
  const { showApp } = await importApp();
  await showApp(daemon, state);
}

export function isInteractive(): boolean {
  return Boolean(process.stdin.isTTY && process.stdout.isTTY) && process.env.TERM !== "dumb";
}

/** ink's libraries read the environment once, as they load. With CI set, they would take a terminal for a log. */
function importApp() {
  const own = process.env;
  const { CI, ...env } = own;
  process.env = env.NO_COLOR ? { ...env, FORCE_COLOR: "0" } : env;
  // Tasks that are added in the TUI inherit our environment, so it is put back.
  return import("../../tui/app.tsx").finally(() => {
    process.env = own;
  });
}

function printSnapshot(state: DashboardState): void {
  const now = Date.now();
  const texts = (cells: { text: string }[]) => cells.map(({ text }) => oneLine(text));
  print(summaryOf(state), ...notesOf(state, now).map(({ text }) => oneLine(text, 500)));
  for (const { name, total, about, heads, items } of listsOf(state, now, true)) {
    const rows = items.map((item) => texts(item.cells()));
    print(
      "",
      `${name} (${total})${about ? ` ${about}` : ""}`,
      ...(rows.length > 0 ? table(texts(heads), rows, false) : []),
    );
  }
}
