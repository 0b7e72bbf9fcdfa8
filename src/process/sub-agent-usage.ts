// Asks an agent's CLI, once its run has ended, for what its stream left out.

import { createReadStream } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import type { UsageEvent } from "../agents/events.ts";
import { ADAPTERS, programOf } from "../agents/registry.ts";
import type { RunInput } from "../machines/worker/effects.ts";
import { runBriefly } from "../os/brief-command.ts";
import type { RunFiles } from "../os/run-files.ts";
import type { Env } from "../secrets/environments.ts";

export async function subAgentUsage({ run, launch }: RunInput, files: RunFiles, env: Env) {
  const found = { usage: [] as UsageEvent[], warnings: [] as string[] };
  const profile = "profile" in launch.program ? launch.program.profile : null;
  const like = profile?.dialect.like;
  const { subAgentUsage: reader, parseLog } = like && like !== "acp" ? ADAPTERS[like] : {};
  if (!profile || !reader || !parseLog || files.size("stderr") === 0) return found;

  const sessions = new Set<string>();
  for await (const line of createInterface(createReadStream(files.path("stderr"))))
    for (const event of parseLog(line)) if (event.type === "subagent-start") sessions.add(event.within);
  // Its output is cut short in a pipe, so it goes to a file.
  const file = `${files.dir}/session.json`;
  for (const session of sessions) {
    try {
      if (profile.command || !/^\w+$/.test(session)) throw new Error("it cannot be asked");
      // Not in the run's folder, where it would load any plugin that the agent has written.
      const command = ["-c", 'umask 77; exec "$@" >"$0"', file, programOf(profile), ...reader.args(session)];
      await runBriefly("/bin/sh", command, {
        cwd: tmpdir(),
        env: { ...env, PWD: tmpdir() },
        extendEnv: false,
        stdin: "ignore",
      });
      found.usage.push(...reader.parse(JSON.parse(await readFile(file, "utf8")), run.startedAt));
    } catch {
      found.warnings = ["What a sub-agent spent could not be read, so the run's tokens and cost are too low"];
    }
  }
  await rm(file, { force: true });
  return found;
}
