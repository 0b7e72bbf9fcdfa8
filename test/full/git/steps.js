// The git steps of a task, in one module, so that a test can bundle them and call them in another process.

import { buildCandidate } from "../../../src/landing/candidate.ts";
import { findHead } from "../../../src/landing/head.ts";
import { landCandidate } from "../../../src/landing/land.ts";
import { readIfThere, replaceFileSync } from "../../../src/os/files.ts";
import { catchUp as takeIn } from "../../../src/workspace/merge-target.ts";

export { checkTarget, currentBranch } from "../../../src/git/checkout.ts";
export { planText, tickInCheckout } from "../../../src/git/ticks.ts";
export { tickOnDisk } from "../../../src/landing/land.ts";
export { commitWork } from "../../../src/workspace/commit.ts";
export { describeInPlace, snapshot } from "../../../src/workspace/in-place.ts";
export { abortMerge } from "../../../src/workspace/merge-target.ts";
export { cleanWorktrees, removeWorktree } from "../../../src/workspace/remove.ts";
export {
  afterSetup,
  beforeAttempt,
  clearWorktreeLocks,
  openWorktree,
  pushBranch,
} from "../../../src/workspace/worktree.ts";

/** Keeps a worktree's notes in a file, where the daemon has its store. As JSON it is the file's path. */
export function keeperAt(file) {
  return {
    read: () => JSON.parse(readIfThere(file) ?? "null"),
    write: (notes) => replaceFileSync(file, JSON.stringify(notes)),
    toJSON: () => file,
  };
}

export function parseArguments(json) {
  return JSON.parse(json, (key, value) => (key === "keeper" ? keeperAt(value) : value));
}

export async function catchUp(worktree, planFile) {
  return takeIn(worktree, await findHead({ worktree }, { fetch: false }), planFile);
}

/** The merge queue's steps for a task that is alone in it and has no check. Resolves to its exit. */
export async function land(worktree, { planItem, ...options }) {
  const work = { ...options, worktree, checked: null, ticks: [{ item: planItem, checked: true }] };
  const build = await buildCandidate(work, await findHead(work, { fetch: false }));
  if (build.landed) return { why: "landed", commit: build.landed };
  if (build.result === "conflict") return { why: "conflict", detail: build.detail };
  const { exits } = await landCandidate([{ ...work, ...build }]);
  return exits?.[work.id] ?? land(worktree, { planItem, ...options });
}
