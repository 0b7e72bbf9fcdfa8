// Commands that change a repository outlive a daemon that dies. Each is recorded before it starts, so that the next
// daemon can wait for it.

import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { execa } from "execa";
import { z } from "zod";
import { readIfThere } from "../../os/files.ts";
import { identify, probe } from "../../os/processes.ts";
import { checkRoomToSpawn } from "../../os/shortage.ts";

const POLL_MS = 50;
const GRACE_MS = 2000;

export const ProcessId = z.object({ pid: z.number().int().gt(0), start: z.string() });
const Writer = z.object({ process: ProcessId, daemon: ProcessId, deadline: z.number() });

/**
 * The script waits for a line from us, which we send once it is recorded. Its output goes to a file, because a write to
 * a dead daemon's pipe would kill it halfway.
 */
const PROLOGUE = 'read -r _ || exit 1; exec >"$0/output" 2>&1\n';

export interface WriterOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  input?: Buffer | string;
  timeoutMs: number;
}

/** Null if the file is missing, or was cut short by a crash. */
export function readRecord<T>(file: string, schema: z.ZodType<T>): T | null {
  const text = readIfThere(file);
  try {
    return schema.parse(JSON.parse(text ?? ""));
  } catch {
    return null;
  }
}

export function entriesOf(dir: string): string[] {
  return existsSync(dir) ? readdirSync(dir).map((name) => join(dir, name)) : [];
}

/** Runs a shell script in a process group of its own. At the time limit, the whole group is ended. */
export async function runWriter(commonDir: string, script: string, args: string[], options: WriterOptions) {
  const { cwd, env, input = "", timeoutMs } = options;
  checkRoomToSpawn(1);
  const dir = join(commonDir, "unwedge", "running", randomUUID());
  mkdirSync(dir, { recursive: true });
  const child = execa("/bin/sh", ["-c", PROLOGUE + script, dir, ...args], {
    cwd,
    env,
    extendEnv: false,
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
    reject: false,
  });
  const timer = new AbortController();
  try {
    const { pid } = child;
    if (pid === undefined) throw await child;
    const writer = {
      process: await identify(pid),
      daemon: await identify(process.pid),
      deadline: Date.now() + timeoutMs,
    };
    writeFileSync(join(dir, "writer.json"), JSON.stringify(writer));
    child.stdin.end(Buffer.concat([Buffer.from("\n"), Buffer.from(input)]));
    const timedOut = await Promise.race([
      child.then(() => false),
      setTimeout(timeoutMs, true, { signal: timer.signal }),
    ]);
    if (timedOut) await endGroup(pid);
    const { exitCode } = await child;
    const output = readIfThere(join(dir, "output")) ?? "";
    return { exitCode, output: timedOut ? `${output}\nIt was stopped after ${timeoutMs / 1000} s.` : output };
  } finally {
    timer.abort();
    child.stdin?.destroy();
    rmSync(dir, { recursive: true, force: true });
  }
}

/** Waits for the commands that dead daemons started in a repository. One that reaches its time limit is ended. */
export async function awaitOrphans(commonDir: string): Promise<void> {
  for (const dir of entriesOf(join(commonDir, "unwedge", "running"))) {
    const writer = readRecord(join(dir, "writer.json"), Writer);
    if (!writer || (await probe(writer.daemon)) !== "gone") continue;
    for (let state = await probe(writer.process); state !== "gone"; state = await probe(writer.process)) {
      if (state === "alive" && Date.now() > writer.deadline) await endGroup(writer.process.pid);
      await setTimeout(POLL_MS);
    }
    rmSync(dir, { recursive: true, force: true });
  }
}

/** SIGTERM comes first, on which git removes its lock files. */
async function endGroup(leader: number): Promise<void> {
  const signal = (name: NodeJS.Signals | 0) => {
    try {
      return process.kill(-leader, name);
    } catch {
      return false;
    }
  };
  signal("SIGTERM");
  for (let waited = 0; waited < GRACE_MS && signal(0); waited += POLL_MS) await setTimeout(POLL_MS);
  signal("SIGKILL");
}
