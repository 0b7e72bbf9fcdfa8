// What is checked, and said, when work for a workspace is given: the user is still there to read it.

import { join } from "node:path";
import { idOf } from "../git/cat-file.ts";
import { checkoutAround, withLandingLock } from "../git/checkout.ts";
import type { Checkout } from "../git/git.ts";
import { pathFrom } from "../git/paths.ts";
import { checkSigning } from "../git/signing.ts";
import { checkGitVersion } from "../git/version.ts";
import type { Env } from "../secrets/environments.ts";
import { someOf } from "../text/text.ts";
import { changedFiles } from "./in-place.ts";
import { INCLUDE_FILE } from "./include.ts";
import { type Setup, type SetupSettings, setupAt } from "./setup.ts";

interface Work extends Omit<SetupSettings, "folder"> {
  cwd: string;
  /** Null stands for HEAD. */
  target: string | null;
  /** Files that unwedge reads from the checkout itself, such as the plan. The agent does not need them. */
  ownPaths: string[];
  env: Env;
}

/** Resolves to the setup that will run, and what the user should be told. Throws if git is too old, or cannot sign. */
export async function preflight(work: Work): Promise<{ setup: Setup | null; warnings: string[] }> {
  const { cwd, target, ownPaths, env } = work;
  await checkGitVersion();
  // If git cannot read the repository, the task says so once it needs a workspace.
  const repo = await checkoutAround(cwd).catch(() => null);
  const commit = repo && (await idOf(repo, target ? `refs/heads/${target}` : "HEAD"));
  if (!repo || !commit) return { setup: null, warnings: [] };
  const [setup, ...warnings] = await Promise.all([
    setupAt(repo, commit, { ...work, folder: pathFrom(repo.root, cwd) ?? "" }),
    checkSigning(repo, env),
    warnOfUnseenChanges(repo, ownPaths),
  ]);
  return { setup, warnings: [nameChosenSetup(setup), ...warnings].filter((warning) => warning !== null) };
}

function nameChosenSetup(setup: Setup | null): string | null {
  if (!setup?.lockFiles.length) return null;
  return `Workspaces are set up with \`${setup.command}\`, because of ${someOf(setup.lockFiles)}. To change that, set hooks.setup.`;
}

async function warnOfUnseenChanges(repo: Checkout, ownPaths: string[]): Promise<string | null> {
  // A landing that is under way makes files look modified.
  const entries = await withLandingLock(repo, () => changedFiles(repo, [...ownPaths, join(repo.root, INCLUDE_FILE)]));
  if (entries.length === 0) return null;
  const changed = someOf(entries.map(({ path }) => path));
  return `The agent works from the last commit, and will not see the uncommitted changes to ${changed}. Commit them if it needs them.`;
}
