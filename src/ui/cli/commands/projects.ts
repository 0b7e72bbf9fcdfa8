import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { findDaemon } from "../../../client/address.ts";
import { Connection } from "../../../client/connection.ts";
import { readIfThere } from "../../../os/files.ts";
import { stateHome } from "../../../os/project.ts";
import { troublesOf } from "../../format/status.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, say, table } from "../terminal.ts";

const PATIENCE_MS = 1800;

/** It starts no daemon: a project that has none is shown as stopped. */
export default async function projects({ options }: Invocation): Promise<undefined> {
  const home = stateHome();
  const names = existsSync(home) ? readdirSync(home).sort() : [];
  const folders = names.map((name) => join(home, name)).filter((dir) => existsSync(join(dir, "unwedge.db")));
  const found = await Promise.all(folders.map(describe));
  if (options.json) return void printJson({ projects: found });
  if (found.length === 0) return void say(`No project has a state folder in ${home}.`);
  const rows = found.map(({ root, stateDir, daemon, status }) => [
    daemon,
    status?.loop.phase ?? "-",
    String(status?.runs.active ?? "-"),
    String(status?.queue.pending ?? "-"),
    [root ?? `unknown (${stateDir})`, ...(status ? troublesOf(status, []) : [])].join(" · "),
  ]);
  print(...table(["DAEMON", "PHASE", "ACTIVE", "QUEUED", "PROJECT"], rows, false));
}

async function describe(stateDir: string) {
  const presence = await findDaemon(stateDir, PATIENCE_MS);
  const running = presence.daemon === "running" && new Connection({ root: "/", stateDir }, "never", presence.address);
  const status = running
    ? await running.client.status({ signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => null)
    : null;
  const root = status?.project ?? readIfThere(join(stateDir, "root"));
  return { root, stateDir, daemon: running && !status ? "unresponsive" : presence.daemon, status };
}
