import { findDaemon } from "../../../client/address.ts";
import { Connection } from "../../../client/connection.ts";
import { type LaunchOrder, launchDaemon } from "../../../client/launch.ts";
import { pause } from "../../../client/retry.ts";
import { REFUSED_TO_AGENT } from "../../../contract/callers.ts";
import { Refusal } from "../../../contract/refusal.ts";
import { findProject } from "../../../os/project.ts";
import type { ServeSettings } from "../../../settings/config.ts";
import type { Invocation } from "../invocation.ts";
import { print } from "../terminal.ts";
import { warnIfPid1 } from "../warnings.ts";

const TIMEOUT_MS = 10_000;

export default async function serve({
  settings,
  options,
}: Invocation<{ detach?: boolean }, ServeSettings>): Promise<undefined> {
  warnIfPid1();
  const order: LaunchOrder = { project: findProject(), flags: settings, persistent: true };
  if (order.project.agentOf) throw new Refusal(403, REFUSED_TO_AGENT);
  if (options.detach) return void print(await onceFree(order, launchDaemon));
  // The process table shows arguments to every user, and a queue's URL may hold a password.
  if (settings.queue) process.title = "unwedge serve";
  const { hostDaemon } = await import("../../../daemon/process.ts");
  await (await onceFree(order, hostDaemon)).stopped;
}

/** Starts the daemon. If another command has started a temporary one, that is told to exit and leave its workers. */
async function onceFree<Daemon>(
  order: LaunchOrder,
  start: (order: LaunchOrder) => Promise<Daemon | null>,
): Promise<Daemon> {
  for (const began = performance.now(); ; await pause(50)) {
    const daemon = await start(order);
    if (daemon) return daemon;
    const presence = await findDaemon(order.project.stateDir);
    const rival = presence.daemon === "stopped" ? null : presence.address;
    if ((presence.daemon === "running" && rival?.lasting) || performance.now() - began > TIMEOUT_MS) {
      throw new Refusal(
        409,
        `A daemon is already running for this project${rival ? ` (pid ${rival.pid}, ${rival.url})` : ""}. \`unwedge stop\` ends it.`,
      );
    }
    if (presence.daemon === "running")
      await new Connection(order.project, "never").client.stop({ mode: "leave" }).catch(() => {});
  }
}
