// Runs a command under bubblewrap, or says why it cannot be. See docs/sandbox.md.

import { execa } from "execa";
import { findProgram } from "../os/files.ts";
import { checkRoomToSpawn, despiteShortage } from "../os/shortage.ts";
import type { Env } from "../secrets/environments.ts";
import { oneLine } from "../text/text.ts";
import { type Layout, layoutOf, type Needs } from "./layout.ts";
import { isWritable, mountArgs } from "./mounts.ts";

const TRIAL_TIMEOUT_MS = 30_000;

/**
 * - In a pid namespace the command sees no other process, and each of its orphans is left to bubblewrap's own init,
 *   below which the run's tree finds it.
 * - In a session of its own, its `kill 0` reaches neither bubblewrap nor the wrapper.
 * - With its capabilities, root could mount everything writable again.
 */
const ISOLATION = ["--unshare-pid", "--unshare-ipc", "--new-session", "--cap-drop", "ALL"];

const NOTHING_WRITABLE: Layout = { writable: [], readable: [], guarded: [], hidden: [], named: [] };

const FORBIDDEN = /namespace|uid map|Operation not permitted|Permission denied/i;

/** Notes the pid of bubblewrap's init in the file `$0`. */
const REPORTING = 'exec 9>"$0"; program=$1; shift; exec "$program" --info-fd 9 "$@"';

/** The path of a bubblewrap that works here. Otherwise it throws the reason. */
export async function requireBubblewrap(env: Env): Promise<string> {
  const program = findBubblewrap(env);
  await tryOut([program, ...ISOLATION, ...mountArgs(NOTHING_WRITABLE)], env);
  return program;
}

/** The words to put before a command. They have been tried, so that bubblewrap's failure cannot pass for the command's. */
export async function sandboxFor(needs: Needs, flags: string[] = []): Promise<string[]> {
  const { cwd, env } = needs;
  const program = findBubblewrap(env);
  const layout = await layoutOf(needs);
  if (isWritable(program, layout))
    throw new Error(`--sandbox cannot trust ${program}, since the task could replace it. Take its folder off PATH`);
  const words = [program, ...ISOLATION, ...flags, ...mountArgs(layout), "--setenv", "TMPDIR", "/tmp", "--chdir", cwd];
  await tryOut(words, env);
  return [...words, "--"];
}

/**
 * The words to put before a worker's command. What the command leaves behind is not killed as it exits, as
 * `--die-with-parent` would do: the run's tree ends it, with SIGTERM and its grace like any other run's.
 */
export async function workerSandboxFor(needs: Needs, infoFile: string): Promise<string[]> {
  return ["/bin/sh", "-c", REPORTING, infoFile, ...(await sandboxFor(needs))];
}

function findBubblewrap({ PATH }: Env): string {
  if (process.platform !== "linux") throw new Error("--sandbox needs bubblewrap, which runs only on Linux");
  const program = findProgram("bwrap", PATH);
  if (!program) throw new Error("--sandbox needs bubblewrap, and bwrap is not on PATH. Install the package bubblewrap");
  return program;
}

async function tryOut([program = "", ...args]: string[], env: Env): Promise<void> {
  const { failed, stderr, timedOut, exitCode } = await despiteShortage(async () => {
    checkRoomToSpawn(1);
    const result = await execa(program, [...args, "--die-with-parent", "--", "/bin/sh", "-c", ":"], {
      cwd: "/",
      env,
      extendEnv: false,
      stdio: ["ignore", "ignore", "pipe"],
      timeout: TRIAL_TIMEOUT_MS,
      killSignal: "SIGKILL",
      reject: false,
    });
    if (result.code === "EAGAIN") throw result;
    return result;
  });
  if (!failed) return;
  const said = timedOut ? "it did not answer" : oneLine(stderr, 300) || `it exited with ${exitCode ?? "no status"}`;
  const advice = FORBIDDEN.test(said) ? ". It needs user namespaces, which AppArmor or a container may forbid" : "";
  throw new Error(`--sandbox needs bubblewrap, which fails here (${said})${advice}`);
}
