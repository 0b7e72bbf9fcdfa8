// Runs a project's setup and check once in a workspace, as a night would, and says what it finds.

import { mkdtemp, readdir } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import type { Checkout } from "../../git/git.ts";
import { endGroup } from "../../git/launcher.ts";
import { digestOf, statOf } from "../../git/paths.ts";
import { status } from "../../git/trees.ts";
import { readRange, sizeOf } from "../../os/files.ts";
import { makeStateDir } from "../../os/project.ts";
import { secretsInEnvFiles } from "../../secrets/env-files.ts";
import type { Env } from "../../secrets/environments.ts";
import { Secrets } from "../../secrets/secrets.ts";
import { CONFIG_FILE } from "../../settings/config-file.ts";
import { SCHEMA_FILE } from "../../settings/template.ts";
import { someOf } from "../../text/text.ts";
import { workspaceEnv } from "../../workspace/environment.ts";
import { INCLUDE_FILE, ignoredPaths } from "../../workspace/include.ts";
import { deleteFolder, entryOf } from "../../workspace/pool.ts";
import { lendAtCommit } from "../../workspace/scratch.ts";
import type { Setup } from "../../workspace/setup.ts";
import { EXIT } from "./exit.ts";
import { complain, say } from "./terminal.ts";

const TIME_LIMIT_MINUTES = 20;
const [TAIL_BYTES, TAIL_LINES] = [2 ** 17, 20];
/** A shell's exit codes for a program that it cannot run. */
const [NOT_EXECUTABLE, NOT_FOUND] = [126, 127];
const INTERRUPTS = ["SIGINT", "SIGTERM", "SIGHUP"];
/** Caches, and the files of editors and of unwedge, which would only crowd out the file that matters. */
const NEVER_NEEDED = /(^|\/)(__pycache__|\.[\w-]*cache|\.selfbuild|\.idea|\.vscode|\.DS_Store|\.husky)(\/|$)/;

interface Stage {
  repo: Checkout;
  /** Holds the workspace and the output, and is deleted afterwards. */
  scratch: string;
  interrupted: AbortSignal;
}

interface Outcome {
  /** Undefined if it was ended. */
  exitCode: number | undefined;
  timedOut: boolean;
  took: string;
  tail: string;
}

/** `broken`: the setup fails, or the check cannot run at all. */
export type Rehearsed = "passed" | "red" | "broken";

interface Script {
  commit: string;
  /** Where the commands run, relative to the repository's root. */
  folder: string;
  setup: Setup | null;
  verify: string | undefined;
}

export async function rehearse(stateDir: string, repo: Checkout, script: Script): Promise<Rehearsed> {
  if (!script.setup && !script.verify) return "passed";
  makeStateDir(stateDir);
  const scratch = await mkdtemp(join(stateDir, "rehearsal-"));
  const interruption = new AbortController();
  const interrupt = () => interruption.abort();
  for (const signal of INTERRUPTS) process.once(signal, interrupt);
  try {
    return await setUpAndCheck({ repo, scratch, interrupted: interruption.signal }, script);
  } finally {
    for (const signal of INTERRUPTS) process.off(signal, interrupt);
    await deleteFolder(repo, scratch);
    if (interruption.signal.aborted) process.exit(EXIT.interrupted);
  }
}

async function setUpAndCheck(stage: Stage, { commit, folder, setup, verify }: Script): Promise<Rehearsed> {
  const { repo, scratch } = stage;
  const { root } = await lendAtCommit({ stateDir: scratch, repo, kind: "check", holder: "rehearsal", commit, setup });
  const { port, included = [] } = entryOf(root) ?? {};
  const copied = await secretsInEnvFiles(included.map((path) => join(root, path)));
  const secrets = new Secrets(process.env, { copied, committed: [] });

  const exitCodeOf = async (step: string, command: string, cwd: string) => {
    say(`Running the ${step} in a workspace: ${command}`);
    const env = workspaceEnv(process.env, { checkout: repo.root, root, cwd, port: port ?? 0 });
    const outcome = await run(stage, command, cwd, { ...env, UNWEDGE_PROJECT: repo.root });
    if (outcome.exitCode === 0) say(`The ${step} passed in ${outcome.took}.`, "green");
    else reportFailure(step, outcome, secrets);
    return outcome.exitCode;
  };
  if (setup && (await exitCodeOf("setup", setup.command, join(root, folder))) !== 0) {
    say("Every task would fail there. Mend it, or set `hooks.setup`, and run this again.", "yellow");
    return "broken";
  }
  const exitCode = verify ? await exitCodeOf("check", verify, join(root, folder)) : 0;
  if (!verify || exitCode === 0) return "passed";
  await compareWithCheckout(stage, root, folder, verify);
  return exitCode === NOT_FOUND || exitCode === NOT_EXECUTABLE ? "broken" : "red";
}

function reportFailure(step: string, { exitCode, timedOut, took, tail }: Outcome, secrets: Secrets): void {
  const lines = secrets.mask(tail).trimEnd().split("\n").slice(-TAIL_LINES);
  const how = timedOut
    ? "was stopped"
    : exitCode === NOT_FOUND
      ? "needs a program that is missing, and failed"
      : "failed";
  complain(`The ${step} ${how} after ${took}.${tail.trim() && `\n${lines.map((line) => `  ${line}`).join("\n")}`}`);
}

/** Tells a check that is red anyway from one that needs something which only the checkout has. */
async function compareWithCheckout(stage: Stage, workspace: string, folder: string, verify: string): Promise<void> {
  const { repo } = stage;
  // Before the check runs there, and leaves more.
  const differing = await ignoredThatDiffer(repo, workspace);
  say("Running the check in your checkout, to compare.");
  const { exitCode } = await run(stage, verify, join(repo.root, folder), process.env);
  if (exitCode !== 0) return say("It fails in your checkout too. No work lands until it passes.", "yellow");
  const ownFiles = [CONFIG_FILE, SCHEMA_FILE, INCLUDE_FILE];
  const uncommitted = (await status(repo)).some(({ path }) => !ownFiles.includes(path));
  const findings = [
    "It passes in your checkout.",
    differing.length > 0
      ? `These ignored files are missing or different in a workspace: ${someOf(differing, 30)}. Name those that it needs in ${INCLUDE_FILE}, or have \`hooks.setup\` make them.`
      : "No ignored file differs.",
    ...(uncommitted ? ["It may need your uncommitted changes."] : []),
  ];
  say(findings.join(" "), "yellow");
}

/** Within a folder that both have, only the names at its top are compared: enough to show a package that was never declared. */
async function ignoredThatDiffer(repo: Checkout, workspace: string): Promise<string[]> {
  const differing: string[] = [];
  for (const path of (await ignoredPaths(repo)).filter((path) => !NEVER_NEEDED.test(path))) {
    if ((await digestOf(repo.root, path)) !== (await digestOf(workspace, path))) differing.push(path);
    else if (path.endsWith("/"))
      for (const name of await readdir(join(repo.root, path)))
        if (!NEVER_NEEDED.test(name) && !(await statOf(workspace, path + name))) differing.push(path + name);
  }
  return differing;
}

/** The output goes to a file, so that a server which the command leaves running holds no pipe of ours. */
async function run({ scratch, interrupted }: Stage, command: string, cwd: string, env: Env): Promise<Outcome> {
  interrupted.throwIfAborted();
  const file = join(scratch, "output");
  const child = execa("/bin/sh", ["-c", 'exec /bin/sh -c "$1" >"$0" 2>&1', file, command], {
    cwd,
    env: { ...env, PWD: cwd },
    extendEnv: false,
    detached: true,
    stdio: "ignore",
    timeout: TIME_LIMIT_MINUTES * 60_000,
    cancelSignal: interrupted,
    reject: false,
  });
  const { exitCode, timedOut, durationMs } = await child;
  if (child.pid) await endGroup(child.pid);
  interrupted.throwIfAborted();
  const size = sizeOf(file);
  const tail = (await readRange(file, Math.max(0, size - TAIL_BYTES), size)).toString();
  return { exitCode, timedOut, tail, took: `${(durationMs / 1000).toFixed(1)} s` };
}
