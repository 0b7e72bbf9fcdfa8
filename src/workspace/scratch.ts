// Lends a workspace at any commit, for one process: a check, or a reviewer. Nothing that is written there is kept.

import { rm } from "node:fs/promises";
import { join } from "node:path";
import { checkoutAt, forgetCheckout, inTurn } from "../git/checkout.ts";
import type { Checkout } from "../git/git.ts";
import { writeOwnRepository } from "../git/own-repository.ts";
import { updateSubmodules } from "../git/submodules.ts";
import { copyIndex } from "../git/trees.ts";
import { fill, includeFiles } from "./fill.ts";
import {
  assignPorts,
  borrow,
  entryOf,
  giveBack,
  idleWorkspaces,
  type Kind,
  listPool,
  ownRepositoryOptions,
} from "./pool.ts";
import type { Setup } from "./setup.ts";
import { beginSetup } from "./setup-state.ts";
import { indexOf, surveyAhead } from "./survey.ts";

export interface Loan {
  stateDir: string;
  repo: Checkout;
  kind: Kind;
  /** Asked again with the same holder, as after a crash, it gives the same workspace. */
  holder: string;
  commit: string;
  /** The name under which the commit is checked out. */
  branch?: string | null;
  /** The setup that the commit needs. */
  setup: Pick<Setup, "command" | "digest" | "rebuild"> | null;
  /** Delete all that earlier setups and checks have left. */
  afresh?: boolean;
}

export interface Lent {
  root: string;
  /** The command that has to run first, if any. Tell `endSetup` how it went. */
  setup: string | null;
}

export function lendAtCommit(loan: Loan): Promise<Lent> {
  const { repo, commit, branch = null, setup } = loan;
  const root = borrow({ ...loan, prefers: (workspace) => workspace.setup === (setup?.digest ?? null) });
  return inTurn(root, async () => {
    await fill(repo, root, commit, { setup: setup?.digest, afresh: loan.afresh });
    await Promise.all([includeFiles(repo, root), assignPorts(root)]);
    const own = { root, gitDir: join(root, ".git"), commonDir: repo.commonDir };
    await writeOwnRepository(repo, { gitDir: own.gitDir, commit, branch, ...ownRepositoryOptions(root, repo) });
    await copyIndex(indexOf(root), join(own.gitDir, "index"));
    await updateSubmodules(own, repo.root);
    return { root, setup: await beginSetup(root, setup) };
  });
}

/** Lets the workspace that the next check is likely to get be looked at, while its task is busy with something else. */
export async function expectCheck(stateDir: string, root: string): Promise<void> {
  const repo = await checkoutAt(root);
  const [likeliest] = idleWorkspaces(stateDir, repo, "check");
  if (likeliest) await surveyAhead(repo, likeliest.root);
}

/** Takes back what was lent to `holder`, if anything was. */
export async function returnLent(stateDir: string, holder: string, mostIdle: number): Promise<void> {
  for (const { root, repo } of listPool(stateDir).filter((workspace) => workspace.holder === holder)) {
    await inTurn(root, async () => {
      if (entryOf(root)?.holder !== holder) return;
      await rm(join(root, ".git"), { recursive: true, force: true });
      forgetCheckout(root);
      await giveBack(await checkoutAt(repo), root, mostIdle);
    });
  }
}
