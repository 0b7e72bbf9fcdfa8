import { existsSync } from "node:fs";
import { appendFile, mkdir } from "node:fs/promises";
import { resolve } from "node:path";
import { execa } from "execa";
import { headlessCommand } from "../agents/registry.ts";
import type { RunInput } from "../machines/worker/effects.ts";
import { findProgram, replaceFile } from "../os/files.ts";
import { MARKER } from "../os/processes.ts";
import { type GuardOrders, leaseFile, type RunFiles } from "../os/run-files.ts";
import { workerSandboxFor } from "../sandbox/bubblewrap.ts";
import { type Env, withoutNesting } from "../secrets/environments.ts";
import { envAt, ownGitConfigAt } from "../workspace/pool.ts";
import { noteOf, writeLines } from "./stdin.ts";
import { LIVE_WRAPPER, oneShotWrapper } from "./wrapper.ts";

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

export interface Wrapper {
  command: string[];
  cwd: string;
  env: Record<string, string>;
}

/** Makes a run's folder, and returns what starts its worker. Two wrappers for one run start its command once. */
export async function prepareWrapper(
  { run, launch }: RunInput,
  files: RunFiles,
  given: Env,
  origin: number,
  paths: SpawnPaths,
): Promise<Wrapper> {
  const { program, leaseMs } = launch;
  const argv = "shell" in program ? ["/bin/sh", "-c", program.shell] : headlessCommand(program.profile, program.resume);
  const summary = run.role === "task" && !run.dialect.like ? files.path("summary") : undefined;
  const env = {
    ...envAt(run.cwd, paths.stateDir, withoutNesting(given), "shell" in program ? program.shell : undefined),
    ...(run.role === "task" && ownGitConfigAt(run.cwd, paths.stateDir)),
    ...launch.env,
    ...(summary && { UNWEDGE_SUMMARY_FILE: summary }),
    PWD: run.cwd,
    [MARKER]: run.id,
    UNWEDGE_SUPERVISOR: paths.stateDir,
  } as Wrapper["env"];
  checkRunnable(argv[0] ?? "", env.PATH, run.cwd);
  await mkdir(files.dir, { recursive: true, mode: 0o700 });
  // Only a file that exists can be mounted in a sandbox.
  if (summary && launch.sandbox) await appendFile(summary, "");
  const needs = { command: argv, cwd: run.cwd, env, like: run.dialect.like, stateDir: paths.stateDir, summary };
  const sandbox = launch.sandbox ? await workerSandboxFor({ ...launch.sandbox, ...needs }, files.path("sandbox")) : [];

  const { guardWall: wall, channel } = run;
  const { grace } = run.budgets;
  const lease =
    leaseMs === null
      ? null
      : { file: leaseFile(paths.stateDir, launch.leaseHolder ?? run.taskId), durationMs: leaseMs };
  const orders: GuardOrders = { runId: run.id, wallAt: wall === null ? null : origin + wall, graceMs: grace, lease };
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
    ...sandbox,
    ...argv,
  ];
  const script = channel ? LIVE_WRAPPER : oneShotWrapper(launch.attached);
  return { command: ["/bin/sh", "-c", script, "unwedge-worker", ...args], cwd: run.cwd, env };
}

export function spawnWrapper({ command: [program = "", ...args], cwd, env }: Wrapper) {
  return execa(program, args, {
    cwd,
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
