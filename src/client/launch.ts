import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../contract/refusal.ts";
import { DIST } from "../os/install.ts";
import { makeStateDir, type Project } from "../os/project.ts";
import type { ServeSettings } from "../settings/config.ts";

/** Sent to a detached daemon over IPC, so that a queue's password is never in its arguments. */
export interface LaunchOrder {
  project: Project;
  flags: ServeSettings;
  /** False for one that exits once it is idle. */
  persistent: boolean;
}

export type LaunchReport = { url: string | null } | { status: Refusal["status"]; problem: string };

/** Starts a daemon in the background. Resolves to its URL once it listens, or to null if another was first. */
export function launchDaemon(order: LaunchOrder): Promise<string | null> {
  const { root, stateDir } = order.project;
  const logPath = join(stateDir, "daemon.log");
  makeStateDir(stateDir);
  const log = openSync(logPath, "a", 0o600);
  const daemon = spawn(process.execPath, [join(DIST, "detached.js")], {
    cwd: root,
    detached: true,
    stdio: ["ignore", log, log, "ipc"],
  });
  closeSync(log);
  daemon.send(order);
  return new Promise((resolve, reject) => {
    daemon.once("error", reject);
    daemon.once("disconnect", () => reject(new Refusal(500, `The daemon ended as it started. See ${logPath}.`)));
    daemon.once("message", (report: LaunchReport) => {
      if ("url" in report) resolve(report.url);
      else reject(new Refusal(report.status, report.problem));
      daemon.disconnect();
      daemon.unref();
    });
  });
}
