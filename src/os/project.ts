import { createHash } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { messageOf, Refusal } from "../contract/refusal.ts";
import { gitRoot } from "./files.ts";

export interface Project {
  root: string;
  /** Outside the checkout, because agents run `git clean`. */
  stateDir: string;
  /** Set if this process was started by the agent or the reviewer of one of its tasks: that task's id. */
  agentOf?: string;
}

export function findProject(cwd = process.cwd(), env = process.env): Project {
  const root = gitRoot(cwd) ?? cwd;
  const { UNWEDGE_SUPERVISOR: supervisor, UNWEDGE_PROJECT: project = root } = env;
  // An agent reaches only the daemon that runs it.
  if (supervisor && env.UNWEDGE_CALLER === "agent")
    return { root, stateDir: supervisor, agentOf: env.UNWEDGE_TASK_ID ?? "?" };
  if (supervisor && isWorkspace(root, supervisor, env)) return { root: project, stateDir: supervisor };
  if (env.UNWEDGE_STATE_DIR) return { root, stateDir: resolve(env.UNWEDGE_STATE_DIR) };
  return { root, stateDir: join(stateHome(env), `${slug(basename(root))}-${shortHash(root)}`) };
}

/** A hook or a check runs in a workspace, which is in the state folder and is no project of its own. */
function isWorkspace(root: string, stateDir: string, env: NodeJS.ProcessEnv): boolean {
  const isRedirected = env.UNWEDGE_STATE_DIR && resolve(env.UNWEDGE_STATE_DIR) !== stateDir;
  return !isRedirected && existsSync(stateDir) && root.startsWith(`${realpathSync(stateDir)}/`);
}

/** Any text as a safe part of a file's or a branch's name. */
export function slug(text: string): string {
  const words = text
    .slice(0, 200)
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return words?.join("-").slice(0, 32).replace(/-$/, "") ?? "x";
}

export function shortHash(text: string, length = 8): string {
  return createHash("sha256").update(text).digest("hex").slice(0, length);
}

export function makeStateDir(stateDir: string): void {
  try {
    for (const dir of ["runs", "tasks"]) mkdirSync(join(stateDir, dir), { recursive: true, mode: 0o700 });
    chmodSync(stateDir, 0o700);
  } catch (error) {
    throw new Refusal(
      507,
      `Cannot use the state folder: ${messageOf(error)}. Set UNWEDGE_STATE_DIR to a folder of your own.`,
    );
  }
}

/** The folder that holds each project's state folder, unless UNWEDGE_STATE_DIR names another. */
export function stateHome(env = process.env): string {
  return resolve(env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "unwedge");
}
