import type { Connection } from "../../client/connection.ts";
import { fetchState } from "../../client/live.ts";
import { snapshotLines } from "./snapshot.ts";

/** Shows the TUI until the user leaves it. Where there is no terminal to steer it from, prints one snapshot. */
export async function runTui(connection: Connection): Promise<void> {
  const state = await fetchState(connection.client);
  if (!isInteractive()) return void process.stdout.write(`${snapshotLines(state).join("\n")}\n`);
  const { showApp } = await withEnv(loadingEnv(), () => import("./app.tsx"));
  await showApp(connection, state);
}

export function isInteractive(): boolean {
  return Boolean(process.stdin.isTTY && process.stdout.isTTY) && process.env.TERM !== "dumb";
}

/** The environment to import ink under. It and its libraries read these variables once, as they load. */
function loadingEnv(): NodeJS.ProcessEnv {
  // With CI set, they would take a real terminal for a log, and drop its colours.
  const { CI, ...env } = process.env;
  // React's development build is much slower.
  return { ...env, NODE_ENV: "production", ...(env.NO_COLOR ? { FORCE_COLOR: "0" } : {}) };
}

/** Runs `work` under another environment, then restores ours, which tasks added in the TUI inherit. */
async function withEnv<T>(env: NodeJS.ProcessEnv, work: () => Promise<T>): Promise<T> {
  const own = process.env;
  process.env = env;
  try {
    return await work();
  } finally {
    process.env = own;
  }
}
