// The pool of workspaces: which there are, and who has each. A workspace keeps its path for life, since what a setup
// installs may name it. All of the pool's state is in files, so it survives a restart.

import { existsSync, mkdirSync } from "node:fs";
import { rename } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import * as z from "zod";
import { inTurn } from "../git/checkout.ts";
import { type Checkout, complaint, runScript } from "../git/git.ts";
import { GLOBAL_CONFIG, ownRepositoryAt } from "../git/own-repository.ts";
import { isWithin, realPath } from "../git/paths.ts";
import { entriesOf, readRecord } from "../git/writers.ts";
import { replaceFileSync } from "../os/files.ts";
import { shortHash } from "../os/project.ts";
import type { Env } from "../secrets/environments.ts";
import { workspaceEnv } from "./environment.ts";
import { patternFor } from "./include.ts";
import { freePorts } from "./ports.ts";

/** Each borrows from a set of its own, so that a check never sees what an agent left. `scratch` is for all else. */
export type Kind = "agent" | "check" | "scratch";

/** Holds a workspace while it is deleted. No task or branch has such a name. */
const BEING_DELETED = "(being deleted)";

const SPARE = "(spare) ";

/** Deletes the folder `$1`, even if a tool has made parts of it read-only. */
const DELETE_FOLDER = `rm -rf -- "$1" 2>/dev/null ||
  { find "$1" -type d ! -perm -700 -exec chmod u+rwx {} \\; ; rm -rf -- "$1"; }`;

/** `git` is a stash or a side branch of the agent's. */
const Saved = z.object({
  kind: z.enum(["uncommitted", "ignored", "git"]),
  ref: z.string(),
  files: z.array(z.string()),
});
export type Saved = z.infer<typeof Saved>;

const Entry = z.object({
  /** The root of the user's checkout. */
  repo: z.string(),
  /** The branch of the task that works there, or the id of the task for which something runs there. Null if it is idle. */
  holder: z.string().nullable(),
  /** The first of its ten ports. */
  port: z.number().nullable().default(null),
  /** A digest of the git settings with which its files were written. */
  gitSettings: z.string().nullable().default(null),
  /** The commit that its private index holds. Null while that is being written. */
  commit: z.string().nullable().default(null),
  /** The digest of the setup that last passed there. */
  setup: z.string().nullable().default(null),
  /** The setup that is to run now, and the paths that were untracked or modified before it. */
  pendingSetup: z
    .object({ digest: z.string(), before: z.array(z.string()) })
    .nullable()
    .default(null),
  /** The untracked paths that setups have made. */
  setupOutput: z.array(z.string()).default([]),
  /** When the last of them ended. */
  setUpAt: z.number().default(0),
  /** The tracked files that they have changed, each with a digest of how it was left. */
  setupEdits: z.array(z.tuple([z.string(), z.string()])).default([]),
  /** The paths that `.worktreeinclude` brought. */
  included: z.array(z.string()).default([]),
  /** When it was ready for its task's first attempt. Whatever has been written since is the agent's. */
  readyAt: z.number().nullable().default(null),
  /** Whether it held nothing from an earlier use when it was last lent. */
  isFresh: z.boolean().default(true),
  /** What has been saved of its task's files, and is in none of the task's commits. */
  saved: z.array(Saved).default([]),
});
export type Entry = z.infer<typeof Entry>;

/** Where we keep what we know of a workspace, out of reach of what runs in it. */
export function privateFolder(root: string): string {
  return join(stateDirOf(root), "pool", basename(root));
}

/** What the pool decides of a workspace's own repository. */
export function ownRepositoryOptions(root: string, { commonDir }: Checkout) {
  const others = workspacesIn(stateDirOf(root)).filter((other) => other !== root);
  return {
    mirror: join(mirrorsIn(stateDirOf(root)), shortHash(commonDir)),
    prune: !others.some(ownRepositoryAt),
    excluded: entryOf(root)?.included.map(patternFor) ?? [],
  };
}

/** Holds the objects that the workspaces' own repositories borrow. */
export function mirrorsIn(stateDir: string): string {
  return join(realPath(stateDir), "mirrors");
}

/** Null if the folder is no workspace. */
export function entryOf(root: string): Entry | null {
  return readRecord(join(privateFolder(root), "workspace.json"), Entry);
}

export function updateEntry(root: string, changes: Partial<Entry>): Entry {
  const entry = Entry.parse({ ...entryOf(root), ...changes });
  mkdirSync(privateFolder(root), { recursive: true });
  replaceFileSync(join(privateFolder(root), "workspace.json"), JSON.stringify(entry));
  return entry;
}

export function noteSaved(root: string, saved: Saved): void {
  const earlier = entryOf(root)?.saved;
  if (earlier) updateEntry(root, { saved: [...earlier.filter(({ ref }) => ref !== saved.ref), saved] });
}

/** Earlier releases made a folder for each task, under `worktrees`. Such a one serves its task, and is never lent again. */
function isPooled(root: string): boolean {
  return basename(dirname(root)) === "workspaces";
}

export function isHeldBy(root: string, holder: string): boolean {
  return !isPooled(root) || entryOf(root)?.holder === holder;
}

/** The root of the workspace that holds `cwd`. Null for work in place. */
export function workspaceAround(cwd: string, stateDir: string): string | null {
  const [path, state] = [realPath(cwd), realPath(stateDir)];
  return isWithin(path, state) ? join(state, ...relative(state, path).split("/").slice(0, 2)) : null;
}

/** The environment of a process in `cwd`. In a workspace, it has that one's ports and paths. */
export function envAt(cwd: string, stateDir: string, env: Env, command?: string): Env {
  const root = workspaceAround(cwd, stateDir);
  const entry = root ? entryOf(root) : null;
  return root && entry?.port ? workspaceEnv(env, { checkout: entry.repo, root, cwd, port: entry.port, command }) : env;
}

/** In a workspace, `git config --global` reads and writes a copy of the user's settings. */
export function ownGitConfigAt(cwd: string, stateDir: string): Env {
  const root = workspaceAround(cwd, stateDir);
  const file = root && join(root, ".git", GLOBAL_CONFIG);
  return file && existsSync(file) ? { GIT_CONFIG_GLOBAL: file } : {};
}

/** Every workspace, with its entry. */
export function listPool(stateDir: string): (Entry & { root: string })[] {
  return workspacesIn(realPath(stateDir)).flatMap((root) => {
    const entry = entryOf(root);
    return entry ? { ...entry, root } : [];
  });
}

export function idleWorkspaces(stateDir: string, repo: Checkout, kind: Kind, pool = listPool(stateDir)) {
  return pool.filter(({ root, holder, repo: of }) => holder === null && of === repo.root && kindOf(root) === kind);
}

interface Wish {
  stateDir: string;
  repo: Checkout;
  kind: Kind;
  holder: string;
  /** Which of the idle workspaces would serve best. */
  prefers?: (workspace: Entry & { root: string }) => boolean;
}

/** Returns the root of the workspace that `holder` has, or else lends it an idle or a new one. Its files are as they were left. */
export function borrow({ stateDir, repo, kind, holder, prefers }: Wish): string {
  const pool = listPool(stateDir);
  const held = pool.find((workspace) => workspace.holder === holder && kindOf(workspace.root) === kind);
  if (held) return held.root;
  const idle = idleWorkspaces(stateDir, repo, kind, pool);
  const root = (idle.find((workspace) => prefers?.(workspace)) ?? idle[0])?.root ?? unusedRoot(stateDir, kind);
  updateEntry(root, { repo: repo.root, holder, readyAt: null, saved: [] });
  return root;
}

/** Holds a spare workspace while this run sets it up. */
export function spareHolder(runId: string): string {
  return SPARE + runId;
}

export function isSpare(holder: string | null): holder is string {
  return holder?.startsWith(SPARE) === true;
}

/** Lends `holder` a new workspace for agents, unless `wanted` are idle or being set up. Returns whether it did. */
export function addSpare(stateDir: string, repo: Checkout, holder: string, wanted: number): boolean {
  const pool = listPool(stateDir);
  const ready = idleWorkspaces(stateDir, repo, "agent", pool).length + pool.filter((one) => isSpare(one.holder)).length;
  if (ready < wanted) updateEntry(unusedRoot(stateDir, "agent"), { repo: repo.root, holder });
  return ready < wanted;
}

/** Gives a workspace ten ports that are free now. It keeps those that it has if it can. */
export function assignPorts(root: string): Promise<void> {
  return inTurn("ports", async () => {
    const taken = listPool(stateDirOf(root)).flatMap((other) => (other.root === root ? [] : (other.port ?? [])));
    const current = entryOf(root)?.port ?? undefined;
    const port = await freePorts(taken, current);
    if (port !== current) updateEntry(root, { port });
  });
}

/** Makes a workspace idle, or deletes it if its set has `mostIdle` idle ones already. */
export async function giveBack(repo: Checkout, root: string, mostIdle: number): Promise<void> {
  const idle = listPool(stateDirOf(root)).filter((other) => !other.holder && kindOf(other.root) === kindOf(root));
  if (!isPooled(root) || idle.length >= mostIdle) return discard(repo, root);
  updateEntry(root, { holder: null });
}

/** Deletes the workspaces that are idle, or whose holder is `gone`. */
export async function emptyPool(repo: Checkout, stateDir: string, gone: (holder: string) => boolean): Promise<void> {
  for (const { root } of listPool(stateDir)) {
    const holder = entryOf(root)?.holder;
    if (holder === null || holder === BEING_DELETED || (holder && gone(holder))) await discard(repo, root);
  }
  if (listPool(stateDir).length === 0) await deleteFolder(repo, mirrorsIn(stateDir));
}

export async function discard(repo: Checkout, root: string): Promise<void> {
  updateEntry(root, { repo: repo.root, holder: BEING_DELETED });
  await deleteFolder(repo, root);
  await deleteFolder(repo, privateFolder(root));
}

/** It is renamed first, so that a crash cannot leave a part of it in use. `rm` is quicker than Node, and leaves our threads free. */
export async function deleteFolder(repo: Checkout, folder: string): Promise<void> {
  const rubbish = `${folder}.removed`;
  const remove = async () => {
    if (!existsSync(rubbish)) return;
    const { exitCode, output } = await runScript({ ...repo, root: dirname(folder) }, DELETE_FOLDER, [rubbish]);
    if (exitCode !== 0) throw new Error(`${folder} could not be deleted: ${complaint(output)}`);
  };
  await remove();
  if (existsSync(folder)) await rename(folder, rubbish);
  await remove();
}

function stateDirOf(root: string): string {
  return dirname(dirname(root));
}

export function kindOf(root: string): string {
  return basename(root).replace(/-\d+$/, "");
}

function workspacesIn(stateDir: string): string[] {
  const names = entriesOf(join(stateDir, "pool")).map((folder) => basename(folder));
  return names
    .filter((name) => !name.endsWith(".removed"))
    .map((name) => join(stateDir, /^(agent|check|scratch)-\d{1,7}$/.test(name) ? "workspaces" : "worktrees", name));
}

function unusedRoot(stateDir: string, kind: Kind): string {
  for (let number = 1; ; number++) {
    const root = join(realPath(stateDir), "workspaces", `${kind}-${number}`);
    if (!existsSync(root) && !existsSync(privateFolder(root))) return root;
  }
}
