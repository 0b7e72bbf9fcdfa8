// Runs git on a repository that we name. It never searches for one.

import { existsSync } from "node:fs";
import { execa } from "execa";
import { checkRoomToSpawn, despiteShortage } from "../os/shortage.ts";
import { oneLine } from "../text/text.ts";
import { launch } from "./launcher.ts";
import { joinFields, splitFields } from "./paths.ts";
import { runWriter } from "./writers.ts";

export const QUERY_TIMEOUT_MS = 120_000;
/** A checkout may have large files to download, and a hook may run tests. */
const WRITE_TIMEOUT_MS = 600_000;

/** A folder of files, and the repository that it belongs to. */
export interface Checkout {
  root: string;
  /** Holds this checkout's HEAD and index. */
  gitDir: string;
  /** Holds the objects and branches, which all of a repository's worktrees share. */
  commonDir: string;
  /** Variables for every git command here, such as one that names another index. */
  env?: NodeJS.ProcessEnv;
}

export interface GitOptions {
  env?: NodeJS.ProcessEnv;
  input?: Buffer | string;
  /** Run the repository's hooks, with this environment in place of ours. */
  hookEnv?: NodeJS.ProcessEnv;
  timeoutMs?: number;
  /** Leave out our own settings, so that `git config` gives the user's. */
  withoutOverrides?: boolean;
}

/** No watchdog covers our git, so it does nothing that could hang. An optional lock would make the agent's git fail. */
const FLAGS = [
  "--no-optional-locks",
  ...[
    "commit.gpgSign=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "core.filesRefLockTimeout=10000",
    "core.packedRefsTimeout=10000",
  ].flatMap((setting) => ["-c", setting]),
];
const NO_HOOKS = ["-c", "core.hooksPath=/dev/null"];

/** The variables of git's that are passed on. Others could redirect it, as when unwedge is started from a git hook. */
const HARMLESS = /^GIT_(AUTHOR_|COMMITTER_|CONFIG_|SSH|SSL_|HTTP_|PROXY_|LFS_|ASKPASS|EXEC_PATH|ALLOW_PROTOCOL|TEST_)/;

/** Options with which git takes paths as they are, and not as patterns. */
export const LITERAL_PATHS = { env: { GIT_LITERAL_PATHSPECS: "1" } };

/** For a command that makes or finds a repository, where `cwd` is all that it is given. */
export const NO_REPOSITORY = { GIT_DIR: undefined, GIT_WORK_TREE: undefined };

function environment(checkout: Checkout, { env, hookEnv }: GitOptions): NodeJS.ProcessEnv {
  const inherited = Object.entries(hookEnv ?? process.env).filter(
    ([name]) => !name.startsWith("GIT_") || HARMLESS.test(name),
  );
  return {
    ...Object.fromEntries(inherited),
    ...(hookEnv ? {} : { LC_ALL: "C" }),
    GIT_DIR: checkout.gitDir,
    GIT_WORK_TREE: checkout.root,
    GIT_TERMINAL_PROMPT: "0",
    // A branch that is deleted while git lists the branches looks broken, and would fail the whole command.
    GIT_REF_PARANOIA: "0",
    ...checkout.env,
    ...env,
  };
}

/** The arguments and the whole environment with which git runs. */
export function commandFor(checkout: Checkout, args: string[], options: GitOptions = {}) {
  const flags = options.withoutOverrides ? [] : [...FLAGS, ...NO_HOOKS];
  return { args: [...flags, ...args], env: environment(checkout, options) };
}

/** git's complaint as one line, without any password in a URL. */
export function complaint(output: string): string {
  return oneLine(output.replace(/\/\/[^/@\s]+@/g, "//"), 500);
}

/** A git that could not be run (126, 127) or was killed (128 and a signal's number) has not answered "no". */
function isAnswer(exitCode: number | null): boolean {
  return exitCode !== null && (exitCode < 126 || exitCode === 128 || exitCode === 255);
}

/** For commands that only read, or add objects. `write` is for the rest. */
export function tryGit(checkout: Checkout, args: string[], options: GitOptions = {}) {
  return despiteShortage(async () => {
    if (!existsSync(checkout.root)) throw new Error(`${checkout.root} no longer exists`);
    const { timeoutMs = QUERY_TIMEOUT_MS } = options;
    const command = commandFor(checkout, args, options);
    const { exitCode, stdout, stderr, timedOut } = await launch({
      argv: ["git", ...command.args],
      cwd: checkout.root,
      env: command.env,
      input: options.input,
      timeoutMs,
    });
    const problem = timedOut ? `it was stopped after ${timeoutMs / 1000} s` : complaint(stderr);
    if (!isAnswer(exitCode)) throw new Error(`git ${args[0]} failed: ${problem || "it was killed"}`);
    return { ok: exitCode === 0, stdout, problem };
  });
}

export async function gitBytes(checkout: Checkout, args: string[], options?: GitOptions): Promise<Buffer> {
  const { ok, stdout, problem } = await tryGit(checkout, args, options);
  if (!ok) throw new Error(`git ${args[0]} failed: ${problem}`);
  return stdout;
}

export async function git(checkout: Checkout, args: string[], options?: GitOptions): Promise<string> {
  return (await gitBytes(checkout, args, options)).toString().replace(/\n$/, "");
}

/** For output that is too large to hold. git waits while the reader does, and is ended if the reader stops. */
export async function* gitStream(checkout: Checkout, args: string[]): AsyncGenerator<Buffer> {
  await despiteShortage(async () => checkRoomToSpawn(2));
  const command = commandFor(checkout, args);
  const child = execa("git", command.args, {
    cwd: checkout.root,
    env: command.env,
    extendEnv: false,
    detached: true,
    stdin: "ignore",
    buffer: { stdout: false },
    timeout: WRITE_TIMEOUT_MS,
    reject: false,
  });
  try {
    yield* child.stdout;
    const { failed, stderr } = await child;
    if (failed) throw new Error(`git ${args[0]} failed: ${complaint(stderr) || "it was killed"}`);
  } finally {
    child.kill();
  }
}

/** The output of a command that is given `-z`. */
export async function gitFields(checkout: Checkout, args: string[], options?: GitOptions): Promise<string[]> {
  return splitFields(await gitBytes(checkout, args, options));
}

/** The output of a query that fails when there is no answer. */
export async function ask(checkout: Checkout, args: string[]): Promise<string | null> {
  const { ok, stdout } = await tryGit(checkout, args);
  return ok ? stdout.toString().replace(/\n$/, "") : null;
}

/** Runs a shell script, in which `git` has our settings. It runs to its end even if we die. */
export function runScript(checkout: Checkout, script: string, args: string[], options: GitOptions = {}) {
  const flags = [...FLAGS, ...(options.hookEnv ? [] : NO_HOOKS)].join(" ");
  return despiteShortage(() =>
    runWriter(checkout.commonDir, `git() { command git ${flags} "$@"; }\n${script}`, args, {
      cwd: checkout.root,
      env: environment(checkout, options),
      input: options.input,
      timeoutMs: options.timeoutMs ?? WRITE_TIMEOUT_MS,
    }),
  );
}

/** For commands that change files, an index or refs. */
export async function tryWrite(checkout: Checkout, args: string[], options?: GitOptions) {
  const { exitCode, output } = await runScript(checkout, 'git "$@"', args, options);
  return { ok: exitCode === 0, output };
}

export async function write(checkout: Checkout, args: string[], options?: GitOptions): Promise<void> {
  const { ok, output } = await tryWrite(checkout, args, options);
  if (!ok) throw new Error(`git ${args[0]} failed: ${complaint(output)}`);
}

/** Sets these entries of the index to what `commit` has. */
export async function resetPaths(checkout: Checkout, commit: string, paths: string[]): Promise<void> {
  if (paths.length === 0) return;
  await write(checkout, ["reset", "-q", commit, "--pathspec-from-file=-", "--pathspec-file-nul"], {
    input: joinFields(paths),
    ...LITERAL_PATHS,
  });
}

export async function isAncestor(checkout: Checkout, ancestor: string, of: string): Promise<boolean> {
  return ancestor === of || (await tryGit(checkout, ["merge-base", "--is-ancestor", ancestor, of])).ok;
}
