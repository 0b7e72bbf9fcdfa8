import { accessSync, constants, existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../contract/refusal.ts";
import { readIfThere, removeFileSync, sizeOf } from "./files.ts";
import { type ProcessInfo, type ProcessTable, processes } from "./processes.ts";
import { shortHash } from "./project.ts";
import { type SandboxPids, Tree } from "./tree.ts";

/**
 * - `stdin`, `stdout`, `stderr`: the command's own.
 * - `claim`: made by the wrapper before anything else, and only if absent, so that a run starts once.
 * - `pids`: the wrapper's, the guard's, the command's and, in a live session, the feeder's.
 * - `copiers`: the pids of the two helpers that write `stdout` and `stderr`. `dropped`: made if one of them could not.
 * - `sandbox`: what bubblewrap reports of a sandboxed run as it starts it.
 * - `exit`: the command's status, written by the wrapper.
 * - `guarded`: why the guard ended the run, if it did.
 * - `transcript`: an agent's output, for people. `timing`: when each read was made, and how far it went.
 * - `summary`: where a plain command writes its report.
 * - `wall`: the guard's new deadline, if the budget has been changed.
 *
 * A live session also has:
 * - `bell`: a FIFO that wakes the feeder, which copies `stdin` to the agent.
 * - `conversation`: the session as it stood when the daemon last spoke.
 * - `closed`: made when the agent's stdin is closed.
 */
type RunFile =
  | ("stdin" | "stdout" | "stderr" | "claim" | "pids" | "exit" | "guarded" | "transcript" | "timing" | "wall")
  | ("copiers" | "dropped" | "sandbox" | "summary")
  | ("bell" | "conversation" | "closed");

/** One run's folder. All that the run leaves is here, so no daemon need be alive to receive it. */
export class RunFiles {
  readonly runId: string;
  readonly dir: string;

  constructor(stateDir: string, runId: string) {
    this.runId = runId;
    this.dir = join(stateDir, "runs", runId);
  }

  path(name: RunFile): string {
    return `${this.dir}/${name}`;
  }

  size(name: RunFile): number {
    return sizeOf(this.path(name));
  }

  has(name: RunFile): boolean {
    return existsSync(this.path(name));
  }

  /** Once the command has started: why some of what it prints cannot be read, if so. */
  whyOutputIsLost(): string | undefined {
    try {
      accessSync(this.path("stdout"), constants.W_OK);
    } catch (error) {
      if (codeOf(error) === "ENOENT") return "its files in the state folder were deleted";
      // A change of permissions does not stop the copiers, which have their files open.
      if (codeOf(error) === "EROFS") return "the state folder turned read-only";
    }
    return this.has("dropped") ? "the state folder could not be written" : undefined;
  }

  /** Removes what was said to the command, which may hold secrets. */
  removeInput(): void {
    for (const name of ["stdin", "conversation", "bell"] as const) removeFileSync(this.path(name));
  }

  /** A tree that knows its helpers from the `pids` file. For use only while the wrapper lives, or just after. */
  treeFromPids(table = processes): Tree {
    const tree = this.newTree(table);
    const [wrapper, guard, , feeder] = this.numbers("pids") ?? [];
    if (wrapper && guard) tree.setHelpers(wrapper, guard, true, feeder);
    return tree;
  }

  /** A tree for finding this run's processes. */
  newTree(table = processes): Tree {
    const announced = { copiers: () => this.numbers("copiers"), sandbox: () => this.#sandboxPids() };
    return new Tree(this.runId, table, [this.path("stdout"), this.path("stderr")], announced);
  }

  #sandboxPids(): SandboxPids | null {
    const init = /"child-pid": *(\d+)\D/.exec(readIfThere(this.path("sandbox")) ?? "")?.[1];
    const outer = init && this.numbers("pids")?.[2];
    return outer ? { outer, init: Number(init) } : null;
  }

  /** The numbers on a file's one line. Null until that line is whole. */
  numbers(name: "claim" | "pids" | "copiers" | "exit"): number[] | null {
    const line = readIfThere(this.path(name));
    return line?.endsWith("\n") ? line.split(" ").map(Number) : null;
  }
}

/** When a run's guard must end it, if no daemon does. */
export interface GuardOrders {
  runId: string;
  /** When its `wall` budget runs out, on the system's monotonic clock. Null if it has none. */
  wallAt: number | null;
  graceMs: number | null;
  lease: { file: string; durationMs: number } | null;
}

/** The content of a run's `wall` file, which replaces these of the guard's orders. */
export type NewOrders = Pick<GuardOrders, "wallAt" | "graceMs">;

/** The file that holds the time, in epoch milliseconds, at which a task's workers must end unless its lease is renewed. */
export function leaseFile(stateDir: string, taskId: string): string {
  return join(stateDir, "tasks", `${shortHash(taskId, 24)}.lease`);
}

/** The system's monotonic clock, which reads the same in every process until a reboot. */
export function monotonicMs(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

/** The runs that are alive, from the disk and the process table alone. */
export async function liveRuns(stateDir: string, table = processes): Promise<{ id: string; pid: number | null }[]> {
  const all = await table.all();
  const markers = new Set(all.map((info) => info.marker));
  const folder = join(stateDir, "runs");
  const live = [];
  for (const id of existsSync(folder) ? readdirSync(folder) : []) {
    const files = new RunFiles(stateDir, id);
    if (!existsSync(files.path("claim")) || files.numbers("exit")) continue;
    if (markers.has(id) || (await hasLivePid(files, all, table)))
      live.push({ id, pid: files.numbers("pids")?.[2] ?? null });
  }
  return live;
}

/** How many processes a run that has just ended has left. */
export async function countLeftBehind(stateDir: string, runId: string, table = processes): Promise<number> {
  const tree = new RunFiles(stateDir, runId).treeFromPids(table);
  await tree.includeWriters().catch(() => {});
  return (await tree.members()).length;
}

/** Whether a pid in the run's files is still its wrapper or its command, and has not been reused. */
async function hasLivePid(files: RunFiles, all: ProcessInfo[], table: ProcessTable): Promise<boolean> {
  const wrapper = files.numbers("claim")?.[0];
  if (!wrapper) return false;
  if (all.some(({ pid }) => pid === wrapper)) return (await table.commandOf(wrapper)).includes(files.runId);
  const commandPid = files.numbers("pids")?.[2];
  const command = all.find(({ pid, group }) => pid === commandPid && group === wrapper);
  // The command wrote the `pids` file, so a process that started well after that is another one.
  return command !== undefined && table.startedAt(command) <= statSync(files.path("pids")).mtimeMs + 2000;
}
