import { join } from "node:path";
import pTimeout from "p-timeout";
import type { Logger } from "pino";
import { toPromise } from "xstate";
import { Access } from "../api/access.ts";
import { serveApi } from "../api/server.ts";
import type { LaunchOrder } from "../client/launch.ts";
import { handlersOf } from "../commands/handlers.ts";
import { messageOf } from "../contract/refusal.ts";
import { actorOf } from "../machines/driver/context.ts";
import { replaceFile } from "../os/files.ts";
import { DIST } from "../os/install.ts";
import { openProject } from "../project/open.ts";
import { HEARTBEAT_PATIENCE_MS } from "../project/services.ts";
import { type StopMode, stopProject } from "../project/stop.ts";
import { resolveDaemon } from "../settings/resolve.ts";
import { statusOf } from "../status/status.ts";
import { watchStateFolder } from "./folder-watch.ts";
import { listening } from "./listening.ts";
import { acquire } from "./lock.ts";
import { logRow } from "./log.ts";

/** How long an exit waits for notifications, telemetry and panes. */
const FAREWELL_MS = 3000;

/** Takes the project's lock, opens it, and serves its API. Null if the project has a daemon already. */
export async function startDaemon({ project: place, flags, persistent }: LaunchOrder, log: Logger) {
  const lock = acquire(place.stateDir);
  if (!lock) return null;
  const { project, keepAlive, start, farewells } = await openProject(place, flags, persistent);
  const { driver, store, health, heartbeatFile } = project;
  store.journal.subscribe((row) => logRow(log, row));

  const listener = listening(resolveDaemon(flags, project.config.current));
  const api = await serveApi(
    {
      handlers: handlersOf(project),
      journal: store.journal,
      status: () => statusOf(project),
      caughtUp: () => heartbeatFile.caughtUp(HEARTBEAT_PATIENCE_MS),
      noteRefused: (taskId, route) =>
        actorOf(driver.getSnapshot().context, taskId)?.send({ type: "overstepped", route }),
      keepAlive,
    },
    {
      address: listener.address,
      ports: listener.ports(lock.port),
      access: new Access({ owner: lock.token, reader: lock.readToken }, listener.names, listener.origins),
      webDir: join(DIST, "web"),
      onFault: (error) => health.report("api", `A request failed: ${messageOf(error)}`, 60_000),
    },
  );
  // Before any request is read, since a driver that has not started would answer `pause` and then claim a task.
  start();
  // For `unwedge projects`. A full disk must not stop the daemon.
  await replaceFile(join(place.stateDir, "root"), place.root).catch(() => {});
  const url = listener.url(api.port);
  await lock.announce(url, api.port, persistent).catch((error) => {
    stopProject(project, "leave");
    throw error;
  });

  const stopWatching = watchStateFolder(project, lock);
  const stopped = toPromise(driver).then(async () => {
    stopWatching();
    store.db.flush();
    const answered = api.close();
    const pending = [answered, ...farewells(), new Promise((done) => log.flush(done))];
    await pTimeout(answered, { milliseconds: 100, message: false });
    await heartbeatFile.caughtUp(FAREWELL_MS);
    lock.withdraw();
    await pTimeout(Promise.allSettled(pending), { milliseconds: FAREWELL_MS, message: false });
    await store.db.close();
    lock.release();
  });
  return { url, stop: (mode: StopMode) => stopProject(project, mode), stopped };
}
