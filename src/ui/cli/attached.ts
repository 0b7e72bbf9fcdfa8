// What makes `run -- COMMAND` behave as `timeout` does: the command is this process's own child, and ends with it.

import { spawn } from "node:child_process";
import { fstatSync } from "node:fs";
import { isatty } from "node:tty";
import type { Client } from "../../client/client.ts";
import { untilAnswered } from "../../client/retry.ts";
import type { Run } from "../../contract/run.ts";
import type { TaskRequest } from "../../contract/task.ts";
import { ENTRY } from "../../os/install.ts";
import { EXIT } from "./exit.ts";
import type { WorkCall } from "./work.ts";

type Attached = NonNullable<TaskRequest["attached"]>;

export function attachmentOf({ argument, settings, options }: WorkCall): Attached {
  const [stdout, stderr] = [fstatSync(1), fstatSync(2)];
  return {
    pid: process.pid,
    // The command is in a session of its own, where it could not read the terminal.
    givesStdin: argument === undefined && !settings.promptFile && !isatty(0),
    mergesOutput: !options.json && stdout.dev === stderr.dev && stdout.ino === stderr.ino,
  };
}

/** Returns a function that starts an attempt if it waits for that. */
export function starter(client: Client, { givesStdin }: Attached): (run: Run) => void {
  const asked = new Set<string>();
  return ({ id, role, state }) => {
    if (role !== "task" || state !== "spawning" || asked.has(id)) return;
    asked.add(id);
    untilAnswered(() => client.spawn(id))
      .then(({ command: [program = "", ...args], cwd, env }) => {
        const stdio = [givesStdin ? "inherit" : "ignore", "ignore", "ignore"] as const;
        // If it cannot be started, it is asked for again, until the daemon gives the run up.
        spawn(program, args, { cwd, env, detached: true, stdio: [...stdio] }).on("error", () => asked.delete(id));
      })
      .catch(() => asked.delete(id));
  };
}

/**
 * Has the task cancelled if this process is killed, or its output is closed. SIGKILL cannot be caught, so a shell waits
 * for a line from us, and cancels the task if the pipe closes without one. Closing the terminal leaves the task running.
 */
export function cancelIfKilled(taskId: string): void {
  const script = ['read -r _ || exec "$@"', "unwedge-run", process.execPath, ENTRY, "kill", "--", taskId];
  const watcher = spawn("/bin/sh", ["-c", ...script], { detached: true, stdio: ["pipe", "ignore", "ignore"] });
  watcher.on("error", () => {}).stdin.on("error", () => {});
  process.on("SIGHUP", () => process.exit(EXIT.hangUp));
  process.on("exit", (code) => code === EXIT.brokenPipe || watcher.stdin.write("\n"));
}
