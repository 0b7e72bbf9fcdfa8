// Commands that change a repository outlive a daemon that dies. Each is recorded before it starts, so that the next
// daemon can wait for it.

import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import * as z from "zod";
import { readIfThere } from "../os/files.ts";
import { identify, probe } from "../os/processes.ts";
import { type Command, endGroup, launch } from "./launcher.ts";

const POLL_MS = 50;

export const ProcessId = z.object({ pid: z.number().int().gt(0), start: z.string() });
const Writer = z.object({ process: ProcessId, daemon: ProcessId, deadline: z.number() });

/** The output goes to a file, because a write to a dead daemon's pipe would kill the script halfway. */
const PROLOGUE = 'exec >"$0/output" 2>&1\n';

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
export async function runWriter(commonDir: string, script: string, args: string[], options: Omit<Command, "argv">) {
  const { timeoutMs } = options;
  const dir = join(commonDir, "unwedge", "running", randomUUID());
  mkdirSync(dir, { recursive: true });
  const record = async (leader: number) => {
    const [id, daemon] = [await identify(leader), await identify(process.pid)];
    writeFileSync(join(dir, "writer.json"), JSON.stringify({ process: id, daemon, deadline: Date.now() + timeoutMs }));
  };
  try {
    const argv = ["/bin/sh", "-c", PROLOGUE + script, dir, ...args];
    const { exitCode, timedOut } = await launch({ ...options, argv }, record);
    const output = readIfThere(join(dir, "output")) ?? "";
    return { exitCode, output: timedOut ? `${output}\nIt was stopped after ${timeoutMs / 1000} s.` : output };
  } finally {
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
