import { realpathSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { liveSupport } from "../agents/live/protocols.ts";
import type { Profile } from "../agents/profile.ts";
import { programOf } from "../agents/registry.ts";
import { runBriefly } from "../os/brief-command.ts";
import { findProgram } from "../os/files.ts";
import { despiteShortage } from "../os/shortage.ts";
import type { Env } from "../secrets/environments.ts";

/** What each program printed for `--version`, by its real path and the time of its last change. */
const versions = new Map<string, Promise<string>>();

/** Whether an agent is run as a live session: as was asked, or else if its CLI is known to be able to. */
export async function runsLive(profile: Profile, env: Env): Promise<boolean> {
  const { dialect, live, ask, command, executable, args } = profile;
  const support = liveSupport(dialect.like);
  if (!support) return false;
  // The Agent Client Protocol has no one-shot mode.
  if (dialect.like === "acp") return true;
  if (live !== undefined) return live;
  // Another program, or further arguments, may have been chosen for the one-shot command line.
  if (command || executable || args.length > 0 || !(support.byDefault || ask !== null)) return false;
  const program = findProgram(programOf(profile), env.PATH);
  return program !== null && support.allows(await versionOf(program, env));
}

async function versionOf(program: string, env: Env): Promise<string> {
  const key = `${realpathSync(program)} ${statSync(program).ctimeMs}`;
  const version = versions.get(key) ?? despiteShortage(() => askVersion(program, env));
  versions.set(key, version);
  // A program that did not answer, as on a busy machine, is asked again the next time.
  if (!(await version)) versions.delete(key);
  return version;
}

/** It is no part of a task, so it gets neither a task's folder nor its secrets. Empty if the program does not say. */
async function askVersion(program: string, { PATH, HOME }: Env): Promise<string> {
  const options = { cwd: tmpdir(), env: { PATH, HOME }, extendEnv: false, stdin: "ignore", maxBuffer: 4096 } as const;
  const { stdout, failed } = await runBriefly(program, ["--version"], options);
  return failed ? "" : String(stdout);
}
