import { execa } from "execa";
import { checkRoomToSpawn, despiteShortage } from "../../os/shortage.ts";
import { oneLine } from "../../text/text.ts";

const TIMEOUT_MS = 120_000;

/**
 * Our own git calls are not workers, so they run nothing that could hang: no hook, signing or prompt. They take no
 * optional lock, which would make the agent's own git fail.
 */
const FLAGS = [
  "--no-optional-locks",
  ...["core.hooksPath=/dev/null", "commit.gpgSign=false", "gc.auto=0", "maintenance.auto=false"].flatMap((setting) => [
    "-c",
    setting,
  ]),
];

/** Variables that would point git at another repository, as when unwedge is started from a git hook. */
const UNSET = { GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };

export async function tryGit(cwd: string, args: string[], env: Record<string, string> = {}) {
  // A git that could not be started has given no answer, so it is waited for.
  const { stdout, stderr, failed, timedOut, shortMessage } = await despiteShortage(() => runGit(cwd, args, env));
  const problem = timedOut ? "it timed out" : oneLine(stderr || stdout || shortMessage || "", 400);
  return { ok: !failed, stdout, problem: problem.replace(/\/\/[^/@\s]+@/g, "//") };
}

async function runGit(cwd: string, args: string[], env: Record<string, string>) {
  checkRoomToSpawn(2);
  const result = await execa("git", [...FLAGS, ...args], {
    cwd,
    env: { ...UNSET, GIT_TERMINAL_PROMPT: "0", LC_ALL: "C", ...env },
    stdin: "ignore",
    // In a session of its own, so that a Ctrl-C meant for `serve` does not cut a merge short.
    detached: true,
    timeout: TIMEOUT_MS,
    reject: false,
  });
  if (result.code === "EAGAIN") throw result;
  return result;
}

export async function git(cwd: string, args: string[], env?: Record<string, string>): Promise<string> {
  const { ok, stdout, problem } = await tryGit(cwd, args, env);
  if (!ok) throw new Error(`git ${args[0]} failed: ${problem}`);
  return stdout;
}

/** The output of a query that fails when there is no answer. */
export async function ask(cwd: string, args: string[]): Promise<string | null> {
  const { ok, stdout } = await tryGit(cwd, args);
  return ok ? stdout : null;
}

export async function isAncestor(cwd: string, ancestor: string, of: string): Promise<boolean> {
  return (await tryGit(cwd, ["merge-base", "--is-ancestor", ancestor, of])).ok;
}

/** Variables that give commits an author where the user has set none. */
export async function identity(cwd: string): Promise<Record<string, string>> {
  if (await ask(cwd, ["var", "GIT_COMMITTER_IDENT"])) return {};
  const [name, email] = ["unwedge", "unwedge@localhost"];
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}

/** Paths that differ from HEAD, from the repository's root. */
export async function changedPaths(cwd: string, untracked: boolean): Promise<string[]> {
  const status = await git(cwd, ["status", "--porcelain", "-z", "--no-renames", untracked ? "-uall" : "-uno"]);
  return status.split("\0").flatMap((entry) => entry.slice(3) || []);
}
