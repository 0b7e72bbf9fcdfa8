import { type Logger, pino } from "pino";
import type { LaunchOrder } from "../client/launch.ts";
import { startDaemon } from "./start.ts";

/** Makes this process the daemon: its log, and its signals. Null if the project has a daemon already. */
export async function hostDaemon(order: LaunchOrder) {
  const log = await createLog();
  const daemon = await startDaemon({ ...order, log });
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

async function createLog(): Promise<Logger> {
  const options = {
    base: null,
    level: process.env.UNWEDGE_LOG_LEVEL || "info",
    timestamp: pino.stdTimeFunctions.isoTime,
  };
  // A closed terminal or a full disk takes the log, and nothing else.
  process.stderr.on("error", () => {});
  if (!process.stderr.isTTY) return pino(options, process.stderr);
  const { prettyFactory } = (await import("pino-pretty")).default;
  const pretty = prettyFactory({ colorize: !process.env.NO_COLOR, singleLine: true, translateTime: "SYS:HH:MM:ss" });
  return pino(options, { write: (line) => void process.stderr.write(pretty(line)) });
}
