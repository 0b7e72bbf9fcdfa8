import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { resolve } from "node:path";
import { execa } from "execa";
import { headlessCommand } from "../../agents/registry.ts";
import type { RunInput } from "../../machines/worker/effects.ts";
import { findProgram, replaceFile } from "../../os/files.ts";
import { MARKER } from "../../os/processes.ts";
import { type GuardOrders, leaseFile, type RunFiles } from "../../os/run-files.ts";
import { type Env, withoutNesting } from "../environments.ts";
import { noteOf, writeLines } from "./stdin.ts";

/**
 * The command's parent. It needs no daemon, and costs a sixtieth of what a Node process would.
 * Arguments: the run's folder, seconds until the guard is needed, node, the guard's script, the state folder, the
 * guard's orders, then the command. Its main shell sets no variable, since the command would inherit the change.
 *
 * The command runs in the foreground because a shell makes its background jobs ignore SIGINT. A signal that reaches a
 * shell just after its fork is lost if the parent traps it, hence the late `trap` and the `kill -9`.
 */
const wrapper = (runCommand: string, afterExit = "") => `
(umask 77; set -C; echo $$ >"$1/claim" && : >>"$1/stdin" >"$1/stdout" 2>"$1/stderr" 3>"$1/pids") || exit 0
(trap 'kill -9 $!; wait; exit' TERM; PATH="/bin:/usr/bin:$PATH"; sleep "$2" & ${WAKES_EARLY}; wait $!; NODE_OPTIONS= exec "$3" "$4" "$5" "$6") &
trap : HUP INT TERM
${runCommand}
set -- "$1" $? "$3" "$4" "$5" "$6"
umask 77
echo $2 >"$1/exit"${afterExit}
kill $!
wait
kill -0 $PPID || NODE_OPTIONS= exec "$3" "$4" "$5" "$6"
exit $2`;

/** The guard starts as soon as its `sleep` is killed, which is how it learns of a shorter `wall`. */
export const WAKES_EARLY = '[ ! -e "$1/wall" ] || kill -9 $!';

const ONE_SHOT_WRAPPER = wrapper(
  `/bin/sh -c 'echo $PPID $0 $$ >>"$1/pids" && exec <"$1/stdin" >>"$1/stdout" 2>>"$1/stderr" && shift 6 && exec "$@"' $! "$@"`,
);

/**
 * Prints its own pid, and then copies the `stdin` file as it grows. It sleeps on the bell, which is descriptor 3: an
 * empty line there means "read on", and `eof` means "read on, then close".
 */
const FEEDER = `echo $$; word=; while cat && [ "$word" != eof ] && read -r word <&3; do :; done`;

/**
 * In a live session the command reads a pipe from the feeder. The feeder is left in the background, so that the
 * wrapper waits for the command alone.
 */
const LIVE_WRAPPER = wrapper(
  `(umask 77; PATH="/bin:/usr/bin:$PATH"; mkfifo "$1/bell" && exec 3<>"$1/bell" && { /bin/sh -c '${FEEDER}' unwedge-feeder <"$1/stdin" & }) |
/bin/sh -c 'set -- "$(read -r pid && echo $pid)" "$@"; [ "$1" ] && echo $PPID $0 $$ $1 >>"$2/pids" && exec >>"$2/stdout" 2>>"$2/stderr" && shift 7 && exec "$@"' $! "$@"`,
  `\n[ ! -p "$1/bell" ] || echo eof 1<>"$1/bell"`,
);

/**
 * Stands before a command that runs under a lease, since its daemon may have been frozen just as it started it.
 * Arguments: the run's folder, the lease's file, whose time is when the lease's workers must end, then the command.
 */
const LEASE_GATE = `
if [ "$1/claim" -nt "$2" ]; then umask 77; printf lease-lost >"$1/guarded"; exit 1; fi
shift 2
exec "$@"`;

/** The longest that `sleep` takes everywhere. */
const NEVER_SECONDS = 2 ** 31 - 1;

export interface SpawnPaths {
  stateDir: string;
  guardScript: string;
  closerScript: string;
}

/** A run that cannot start. `exitCode` is what a shell would give. */
export class Unspawnable extends Error {
  readonly exitCode: number | null;

  constructor(message: string, exitCode: number | null = null) {
    super(message);
    this.exitCode = exitCode;
  }
}

/**
 * Makes a run's folder, and returns the one function that starts a worker. Two wrappers for one run start its command
 * once.
 */
export async function prepareWrapper(
  { run, launch }: RunInput,
  files: RunFiles,
  given: Env,
  origin: number,
  paths: SpawnPaths,
) {
  const { program, leaseMs } = launch;
  const argv = "shell" in program ? ["/bin/sh", "-c", program.shell] : headlessCommand(program.profile, program.resume);
  const env = { ...withoutNesting(given), ...launch.env, PWD: run.cwd, [MARKER]: run.id } as Env;
  checkRunnable(argv[0] ?? "", env.PATH, run.cwd);

  const { guardWall: wall, channel } = run;
  const { grace } = run.budgets;
  const lease = leaseMs === null ? null : { file: leaseFile(paths.stateDir, run.taskId), durationMs: leaseMs };
  const orders: GuardOrders = { runId: run.id, wallAt: wall === null ? null : origin + wall, graceMs: grace, lease };
  await mkdir(files.dir, { recursive: true, mode: 0o700 });
  if (channel) writeLines(files, channel.unwritten, noteOf(run, channel), "create");
  else if (launch.stdin) await replaceFile(files.path("stdin"), launch.stdin);

  // The guard wakes a little after `wall`, which a live daemon enforces by itself, and well before a lease can lapse.
  const wakeMs = Math.min((wall ?? Infinity) + Math.min((grace ?? 0) / 4, 500), (leaseMs ?? Infinity) / 6);
  const seconds = wakeMs / 1000 < NEVER_SECONDS ? (wakeMs / 1000).toFixed(3) : String(NEVER_SECONDS);
  const gate = lease ? ["/bin/sh", "-c", LEASE_GATE, "unwedge-gate", files.dir, lease.file] : [];
  const args = [
    files.dir,
    seconds,
    process.execPath,
    paths.guardScript,
    paths.stateDir,
    JSON.stringify(orders),
    ...gate,
    ...argv,
  ];
  return () =>
    execa("/bin/sh", ["-c", channel ? LIVE_WRAPPER : ONE_SHOT_WRAPPER, "unwedge-worker", ...args], {
      cwd: run.cwd,
      env,
      extendEnv: false,
      detached: true,
      stdio: "ignore",
      buffer: false,
      reject: false,
    });
}

function checkRunnable(program: string, path: string | undefined, cwd: string): void {
  if (!existsSync(cwd)) throw new Unspawnable(`its directory ${cwd} does not exist`);
  if (findProgram(program, path, cwd)) return;
  if (program.includes("/") && existsSync(resolve(cwd, program)))
    throw new Unspawnable(`${program} is not executable`, 126);
  throw new Unspawnable(`${program}: command not found. Install it, or put it on PATH`, 127);
}
