import { findDaemon } from "../../../client/address.ts";
import { Connection } from "../../../client/connection.ts";
import { pause } from "../../../client/retry.ts";
import { probe } from "../../../os/processes.ts";
import { findProject } from "../../../os/project.ts";
import { liveRuns } from "../../../os/run-files.ts";
import { plural } from "../../../text/text.ts";
import type { Invocation } from "../invocation.ts";
import { say } from "../terminal.ts";

export default async function stop({ options: { now } }: Invocation<{ now?: boolean }>): Promise<undefined> {
  const project = findProject();
  if ((await findDaemon(project.stateDir)).daemon === "stopped") {
    const { length: alive } = await liveRuns(project.stateDir);
    const hint = alive
      ? ` But ${plural(alive, "worker")} outlived the last one: \`unwedge stop --now\` ends them.`
      : "";
    if (!now || !alive) return void say(`No daemon is running.${hint}`);
  }
  const connection = new Connection(project, "first");
  const address = await connection.address();
  const { runs, degraded } = await connection.client.stop({ mode: now ? "now" : "drain" });
  for (const trouble of degraded) say(`Degraded: ${trouble}`);
  if (!now && runs.active > 0)
    say(`Waiting for ${plural(runs.active, "worker")}. \`unwedge stop --now\` cancels instead.`);
  while ((await probe(address)) !== "gone") await pause(25);
  say("The daemon has stopped.");
}
