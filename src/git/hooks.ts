// Runs a project's commit hooks in a workspace. They are the target's, so that the work cannot change what judges it.

import { constants, existsSync } from "node:fs";
import { cp, mkdir, readdir, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { findProgram, readIfThere } from "../os/files.ts";
import type { Env } from "../secrets/environments.ts";
import { userSetting } from "./config.ts";
import { type Checkout, git, runScript } from "./git.ts";
import { isWithin, pathFrom, realPath } from "./paths.ts";
import { entryAt, type TreeEntry, withScratchIndex } from "./trees.ts";

const HOOK_NAMES = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"] as const;
export type HookName = (typeof HOOK_NAMES)[number];

/** The folder, in a workspace, that holds the hooks while they run. */
const COPY = ".unwedge-hooks";
const NOT_EXECUTABLE = "100644";
/** A hook in the sandbox could leave a link or a pipe in place of the message. */
const PLAIN_FILE = {
  flag: constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK,
  encoding: "utf8",
} as const;

/**
 * Arguments: the commit that HEAD is to be at meanwhile, if any, then the command. HEAD is put back even if we die.
 * The hook gets no GIT_DIR, which would mislead any git that its tests run in another folder.
 */
const RUN_HOOK = `
head=$1; shift
if [ -n "$head" ]; then
  tip=$(git rev-parse HEAD) || exit
  trap 'git -c core.hooksPath=/dev/null update-ref HEAD "$tip"' EXIT
  trap 'exit 143' TERM
  git -c core.hooksPath=/dev/null update-ref HEAD "$head" || exit
fi
(unset GIT_DIR GIT_WORK_TREE GIT_REF_PARANOIA; exec "$@")`;

export interface HookSetting {
  /** The user's checkout. */
  repo: Checkout;
  /** The commit whose version of the hooks counts. */
  target: string;
  /** The hooks' whole environment. */
  env: Env;
  /** Calls `work` while the workspace has a repository of its own, where a hook cannot reach the user's stash or refs. */
  inOwnGit<T>(work: (workspace: Checkout) => Promise<T>): Promise<T>;
  /** Puts a hook's command in the task's sandbox, if it has one. */
  confine(command: string[]): Promise<string[]>;
}

interface HookInput {
  /** The hook finds HEAD at this commit. */
  head?: string;
  /** The hook is given a file that holds this. */
  message?: string;
}

export interface HookResult {
  ok: boolean;
  timedOut: boolean;
  output: string;
  /** As the hook left it. */
  message: string;
}

export interface Hooks {
  /** Whether the project has any. */
  exist: boolean;
  has(name: HookName): boolean;
  /** A hook that the project lacks passes. */
  run(name: HookName, input?: HookInput): Promise<HookResult>;
}

/** Where a project keeps its hooks. `folder` is absolute, except among the target's files, where it is from the root. */
interface Source {
  kind: "tracked" | "husky" | "untracked";
  folder: string;
  names: HookName[];
}

export const NO_HOOKS: Hooks = {
  exist: false,
  has: () => false,
  run: async (_, { message = "" } = {}) => ({ ok: true, timedOut: false, output: "", message }),
};

export async function projectHooks(setting: HookSetting): Promise<Hooks> {
  const source = await findHooks(setting);
  const has = (name: HookName) => source.names.includes(name);
  const run = (name: HookName, input: HookInput = {}) =>
    setting.inOwnGit((workspace) =>
      withCopy(workspace, setting, source, (folder) => runHook(workspace, setting, source, join(folder, name), input)),
    );
  return {
    exist: source.names.length > 0,
    has,
    run: (name, input) => (has(name) ? run(name, input) : NO_HOOKS.run(name, input)),
  };
}

async function findHooks({ repo, target, env }: HookSetting): Promise<Source> {
  const untracked = (folder: string): Source => ({
    kind: "untracked",
    folder,
    names: HOOK_NAMES.filter((name) => findProgram(join(folder, name))),
  });
  /** Null if the target has no hook there. */
  const tracked = async (kind: "tracked" | "husky", folder: string): Promise<Source | null> => {
    const found = await Promise.all(HOOK_NAMES.map((name) => entryAt(repo, target, join(folder, name))));
    if (found.every((entry) => !entry)) return null;
    const isLive = (entry?: TreeEntry | null) =>
      entry && (kind === "husky" ? env.HUSKY !== "0" : entry.mode !== NOT_EXECUTABLE);
    return { kind, folder, names: HOOK_NAMES.filter((_, at) => isLive(found[at])) };
  };

  const configured = await userSetting(repo, "core.hooksPath", { type: "path", env });
  // husky sets core.hooksPath during an install, which a fresh clone has not had.
  if (!configured) return (await tracked("husky", ".husky")) ?? untracked(join(repo.commonDir, "hooks"));
  const folder = resolve(repo.root, configured);
  const path = pathFrom(repo.root, folder);
  if (!path) return untracked(folder);
  // husky 9 points git at a folder that it generates, whose scripts only call those of the folder above.
  const aboveGenerated = basename(path) === "_" ? await tracked("husky", dirname(path)) : null;
  return (
    aboveGenerated ?? (await tracked(basename(path) === ".husky" ? "husky" : "tracked", path)) ?? untracked(folder)
  );
}

/** Calls `work` with the folder from which the hooks are to run. */
async function withCopy<T>(
  workspace: Checkout,
  setting: HookSetting,
  source: Source,
  work: (folder: string) => Promise<T>,
): Promise<T> {
  const copy = placeForCopy(workspace, setting.repo, source);
  if (!copy) return work(source.folder);
  try {
    await rm(copy, { recursive: true, force: true });
    await mkdir(copy, { recursive: true });
    await (source.kind === "untracked" ? copyFolder(source.folder, copy) : copyFromTarget(setting, source, copy));
    await writeNew(join(copy, ".gitignore"), "*\n");
    return await work(copy);
  } finally {
    await rm(copy, { recursive: true, force: true });
  }
}

/**
 * A hook may find the project's files from its own path, so its copy lies beside where the workspace would have it.
 * Null for hooks outside the project, which run where they are.
 */
function placeForCopy(workspace: Checkout, repo: Checkout, { kind, folder }: Source): string | null {
  if (isWithin(folder, repo.commonDir)) return join(workspace.gitDir, COPY);
  const path = kind === "untracked" ? pathFrom(repo.root, folder) : folder;
  if (!path) return null;
  const parent = realPath(join(workspace.root, dirname(path)));
  return join(isWithin(parent, realPath(workspace.root)) ? parent : workspace.root, COPY);
}

async function copyFolder(from: string, to: string): Promise<void> {
  for (const entry of await readdir(from, { withFileTypes: true })) {
    const [source, copy] = [join(from, entry.name), join(to, entry.name)];
    if (entry.isSymbolicLink()) await symlink(realPath(source), copy);
    else if (!entry.name.endsWith(".sample")) await cp(source, copy, { recursive: true });
  }
}

async function copyFromTarget({ repo, target }: HookSetting, { kind, folder }: Source, to: string): Promise<void> {
  await withScratchIndex(repo, async (options) => {
    await git(repo, ["read-tree", `${target}:${folder}`], options);
    await git(repo, ["checkout-index", "--all", `--prefix=${to}/`], options);
  });
  if (kind !== "husky" || existsSync(join(to, "_/husky.sh"))) return;
  // Up to husky 8, each hook begins by reading this generated file, which makes it stop at the first failure.
  await mkdir(join(to, "_"), { recursive: true });
  await writeFile(join(to, "_/husky.sh"), "set -e\n");
}

async function runHook(
  workspace: Checkout,
  { repo, env, confine }: HookSetting,
  { kind }: Source,
  hook: string,
  { head = "", message }: HookInput,
): Promise<HookResult> {
  const isHusky = kind === "husky";
  const command = await confine(isHusky ? huskyCommand(hook) : [hook]);
  const file = join(workspace.gitDir, "COMMIT_EDITMSG");
  if (message !== undefined) {
    await writeNew(file, message);
    command.push(file, ...(basename(hook) === "prepare-commit-msg" ? ["message"] : []));
  }
  const hookEnv = isHusky ? { ...env, PATH: `${join(workspace.root, "node_modules/.bin")}:${env.PATH}` } : env;
  // The run is recorded in the user's repository, where the next daemon looks for what a dead one left running.
  const { exitCode, output } = await runScript(
    { ...workspace, commonDir: repo.commonDir },
    RUN_HOOK,
    [head, ...command],
    {
      hookEnv,
      env: { GIT_EDITOR: ":" },
    },
  );
  const ok = exitCode === 0;
  const edited = ok && message !== undefined ? await readFile(file, PLAIN_FILE) : "";
  return { ok, timedOut: exitCode === null, output, message: edited };
}

/** It never writes through a link that was left in the file's place. */
async function writeNew(file: string, text: string): Promise<void> {
  await rm(file, { force: true });
  await writeFile(file, text, { flag: "wx" });
}

/** Under husky a hook need not be executable or name its interpreter, and it stops at the first command that fails. */
function huskyCommand(file: string): string[] {
  const interpreter = /^#!.*?(\w+)(\s+-\S+)*\s*$/.exec(readIfThere(file)?.split("\n")[0] ?? "")?.[1] ?? "sh";
  return interpreter.endsWith("sh") ? [interpreter, "-e", file] : [file];
}
