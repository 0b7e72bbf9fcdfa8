// What a sandboxed process may write, and what it may not even read.

import { existsSync, lstatSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { Like } from "../agents/names.ts";
import { stateOf } from "../agents/registry.ts";
import { codeOf } from "../contract/refusal.ts";
import { ownRepositoryAt } from "../git/own-repository.ts";
import { isWithin, realPath } from "../git/paths.ts";
import type { Confinement } from "../machines/worker/effects.ts";
import { findProgram, gitRoot } from "../os/files.ts";
import { stateHome } from "../os/project.ts";
import { herdrSocket } from "../panes/herdr.ts";
import type { Env } from "../secrets/environments.ts";
import { CONFIG_FILE } from "../settings/config-file.ts";
import { workspaceAround } from "../workspace/pool.ts";
import { ignoreFolder, ownRepositoryLayout, repositoryLayout } from "./repository.ts";

export interface Needs extends Confinement {
  command: string[];
  cwd: string;
  env: Env;
  /** The agent that the command runs, if it is one. */
  like: Like | null;
  stateDir: string;
  /** The file for a plain command's report. */
  summary?: string;
}

/** All else can be read and not written, but for /tmp, which is private. */
export interface Layout {
  writable: string[];
  /** Read-only, even within a folder that is writable or hidden. */
  readable: string[];
  /** What stays read-only within a writable folder, since it says what to run outside the sandbox. */
  guarded: string[];
  hidden: string[];
  /** Text that may name files in the host's /tmp, which can then be read. */
  named: string[];
}

export async function layoutOf(needs: Needs): Promise<Layout> {
  const { command, cwd, env, like, project, stateDir } = needs;
  const home = env.HOME || homedir();
  const own = workspaceAround(cwd, stateDir);
  const workspace = own ?? realPath(gitRoot(cwd) ?? cwd);
  const ownGit = own && ownRepositoryAt(own);
  const repository = ownGit
    ? await ownRepositoryLayout(ownGit, stateDir)
    : await repositoryLayout(workspace, own ? { branch: needs.branch } : "all");
  const agent = stateOf(like, env, home);
  const states = [stateDir, stateHome(), stateHome(env), join(home, ".local/state/unwedge")];
  const further = needs.write.map((path) => resolve(project, path.replace(/^~(?=\/|$)/, home)));
  for (const path of further) checkFurther(path, [project, ...agent.folders, ...further], states);

  // Only what exists can be mounted, and another project may yet make the state home.
  for (const folder of [stateHome(), ...agent.folders]) tryToMake(folder, 0o700);
  const config = join(project, CONFIG_FILE);
  // Where there is none, an empty folder, which git does not see, keeps the task from writing one.
  if (isWithin(realPath(project), workspace) && !tryToMake(config)) await ignoreFolder(workspace, CONFIG_FILE);
  for (const path of further.filter((path) => !existsSync(path))) {
    const problem = tryToMake(path);
    if (problem) throw new Error(`sandbox.write names ${path}, which does not exist and cannot be made (${problem})`);
  }
  const variables = Object.entries(env).flatMap(([name, value]) => (name === "TMPDIR" ? [] : (value ?? [])));
  return {
    writable: [
      workspace,
      ...repository.writable,
      ...agent.folders,
      ...further,
      ...(needs.summary ? [needs.summary] : []),
    ],
    readable: [...needs.read, ...repository.readable],
    guarded: [config, ...repository.guarded, ...agent.settings],
    hidden: [...states, ...commandSockets(env)],
    named: [cwd, project, findProgram(command[0] ?? "", env.PATH, cwd) ?? "", ...command, ...variables],
  };
}

/** `changeable` are folders that a task may write, and where it could have put a link to any place that it liked. */
function checkFurther(path: string, changeable: string[], states: string[]): void {
  if (states.some((state) => isWithin(realPath(path), realPath(state))))
    throw new Error(`sandbox.write names ${path}, which is in unwedge's own state. Remove it`);
  for (let step = path; step !== dirname(step); step = dirname(step)) {
    const isLink = existsSync(dirname(step)) && lstatSync(step, { throwIfNoEntry: false })?.isSymbolicLink();
    if (isLink && changeable.some((folder) => isWithin(realPath(dirname(step)), realPath(folder))))
      throw new Error(`sandbox.write leads through the link ${step}, which a task could change. Name its target`);
  }
}

/** A read-only mount does not stop a connection, and each of these would run a command outside for whoever asks. */
function commandSockets(env: Env): string[] {
  const user = process.getuid?.();
  const runtimes = ["/run", `/run/user/${user}`, ...(env.XDG_RUNTIME_DIR ? [env.XDG_RUNTIME_DIR] : [])];
  const services = ["bus", "dbus", "systemd/private", "docker.sock", "podman", "containerd", "screen"];
  return [
    ...runtimes.flatMap((folder) => services.map((name) => join(folder, name))),
    ...["/tmp", env.TMUX_TMPDIR ?? "/tmp"].map((folder) => join(folder, `tmux-${user}`)),
    herdrSocket(env),
  ];
}

/** The error's code, if it fails. */
function tryToMake(folder: string, mode?: number): string | undefined {
  try {
    mkdirSync(folder, { recursive: true, mode });
  } catch (error) {
    return codeOf(error);
  }
}
