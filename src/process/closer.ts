import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { checkRoomToSpawn, noteShortage } from "../os/shortage.ts";
import type { SpawnPaths } from "./spawn.ts";

/** Waits for the end of a pipe that only the daemon holds. That comes when the daemon ends, however it does. */
const SENTINEL = 'read -r nothing; NODE_OPTIONS= exec "$@"';

/**
 * While any live session runs, keeps one sleeping shell that starts `daemon/closer.ts` if this daemon ends. An agent
 * that has finished waits for its stdin to close, and with no daemon nothing else would close it before `wall`.
 */
export class Closer {
  readonly #paths: SpawnPaths;
  readonly #runIds = new Set<string>();
  #sentinel: ChildProcess | null = null;

  constructor(paths: SpawnPaths) {
    this.#paths = paths;
  }

  cover(runId: string): void {
    this.#runIds.add(runId);
    try {
      this.#sentinel ??= this.#start();
    } catch (error) {
      // The next live session tries again. Meanwhile each run's guard still honours its result.
      noteShortage(error);
    }
  }

  uncover(runId: string): void {
    if (!this.#runIds.delete(runId) || this.#runIds.size > 0) return;
    this.#sentinel?.kill("SIGKILL");
    this.#sentinel = null;
  }

  #start(): ChildProcess {
    checkRoomToSpawn(1);
    const { closerScript, stateDir } = this.#paths;
    const args = ["-c", SENTINEL, "unwedge-sentinel", process.execPath, closerScript, stateDir];
    const sentinel = spawn("/bin/sh", args, { cwd: "/", detached: true, stdio: ["pipe", "ignore", "ignore"] });
    const forget = () => {
      if (this.#sentinel === sentinel) this.#sentinel = null;
    };
    sentinel.on("error", forget).on("exit", forget).unref();
    (sentinel.stdin as Socket | null)?.unref();
    return sentinel;
  }
}
