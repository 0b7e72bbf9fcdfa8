// What is checked, and said, when work for a workspace is given: the user is still there to read it.

import { checkoutAround } from "../git/checkout.ts";
import { type Checkout, idOf } from "../git/git.ts";
import { pathFrom } from "../git/paths.ts";
import { checkSigning } from "../git/signing.ts";
import { status } from "../git/trees.ts";
import { checkGitVersion } from "../git/version.ts";
import type { Env } from "../secrets/environments.ts";
import { someOf } from "../text/text.ts";
import { INCLUDE_FILE } from "./include.ts";
import { type Setup, type SetupSettings, setupAt } from "./setup.ts";

interface Work extends Omit<SetupSettings, "folder"> {
  cwd: string;
  /** Null stands for HEAD. */
  target: string | null;
  /** Files that unwedge reads from the checkout itself, such as the plan. The agent does not need them. */
  ownFiles: string[];
  env: Env;
}

/** Throws if git is too old, or cannot sign. */
export async function preflight(work: Work): Promise<{ setup: Setup | null; warnings: string[] }> {
  const { cwd, target, ownFiles, env } = work;
  await checkGitVersion();
  const repo = await checkoutAround(cwd);
  const commit = repo && (await idOf(repo, target ? `refs/heads/${target}` : "HEAD"));
  if (!repo || !commit) return { setup: null, warnings: [] };
  const [setup, ...warnings] = await Promise.all([
    setupAt(repo, commit, { ...work, folder: pathFrom(repo.root, cwd) ?? "" }),
    checkSigning(repo, env),
    warnOfUnseenChanges(repo, ownFiles),
  ]);
  return { setup, warnings: warnings.filter((warning) => warning !== null) };
}

async function warnOfUnseenChanges(repo: Checkout, ownFiles: string[]): Promise<string | null> {
  const own = [INCLUDE_FILE, ...ownFiles.map((file) => pathFrom(repo.root, file))];
  const changed = (await status(repo)).map(({ path }) => path).filter((path) => !own.includes(path));
  if (changed.length === 0) return null;
  return `The agent works from the last commit, and will not see the uncommitted changes to ${someOf(changed)}. Commit them if it needs them.`;
}
