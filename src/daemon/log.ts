import { fstatSync, writeFile } from "node:fs";
import { type Logger, pino } from "pino";
import type { Row } from "../contract/row.ts";

/** The daemon's log is the part of the journal that a person would want to see go by. */
export function logRow(log: Logger, row: Row): void {
  if (row.event === "warning") log.warn({ run: row.runId, task: row.taskId }, row.detail);
  else if (row.event === "transition" && row.to === "wedged") log.warn({ run: row.runId }, `wedged: ${row.detail}`);
  else if (row.event === "adopted") log.info({ run: row.runId }, "adopted");
  else if (row.event === "parked") log.warn(`${row.agent} is parked until ${row.until}`);
  else if (row.event === "loop-ended") log.info(`the loop stopped (${row.loop.stopped}): ${row.loop.detail}`);
  else if (row.event === "task" && row.status !== "queued")
    log.info({ task: row.taskId, reason: row.reason ?? undefined }, `${row.status}: ${row.title}`);
}

export async function createLog(): Promise<Logger> {
  const options = {
    base: null,
    level: process.env.UNWEDGE_LOG_LEVEL || "info",
    timestamp: pino.stdTimeFunctions.isoTime,
  };
  // A closed terminal or a full disk takes the log, and nothing else.
  process.stderr.on("error", () => {});
  if (!process.stderr.isTTY) return pino(options, fstatSync(2).isFile() ? offThread() : process.stderr);
  const { prettyFactory } = (await import("pino-pretty")).default;
  const pretty = prettyFactory({ colorize: !process.env.NO_COLOR, singleLine: true, translateTime: "SYS:HH:MM:ss" });
  return pino(options, offThread(pretty));
}

/** Node writes to a file or a terminal synchronously, so a busy disk or a Ctrl-S would stop the watchdog. */
function offThread(format = (line: string) => line) {
  let written: Promise<unknown> = Promise.resolve();
  return {
    write(line: string): void {
      written = written.then(() => new Promise((done) => writeFile(2, format(line), done)));
    },
    flush: (done: () => void) => void written.then(() => done()),
  };
}
