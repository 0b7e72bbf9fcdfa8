import type { LaunchOrder } from "../client/launch.ts";
import { createLog } from "./log.ts";
import { startDaemon } from "./start.ts";

/** Makes this process the daemon: its log, and its signals. Null if the project has a daemon already. */
export async function hostDaemon(order: LaunchOrder) {
  const log = await createLog();
  const daemon = await startDaemon(order, log);
  if (!daemon) return null;
  log.info(`listening on ${daemon.url}`);
  process.on("SIGTERM", () => daemon.stop("leave"));
  process.on("SIGHUP", () => daemon.stop("leave"));
  process.once("SIGINT", () => {
    log.info("finishing the running tasks; Ctrl-C again cancels them");
    process.on("SIGINT", () => daemon.stop("now"));
    daemon.stop("drain");
  });
  // A stray rejection, from a library's socket say, is no reason to leave the workers unwatched.
  process.on("unhandledRejection", (error) => log.error(error));
  return daemon;
}
