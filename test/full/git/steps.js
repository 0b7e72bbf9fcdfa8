// The git steps of a task, in one module, so that a test can bundle them and call them in another process.

import { readIfThere, replaceFileSync } from "../../../src/os/files.ts";

export { checkTarget, currentBranch } from "../../../src/git/checkout.ts";
export { planText, tickInCheckout } from "../../../src/git/ticks.ts";
export { commitWork } from "../../../src/workspace/commit.ts";
export { describeInPlace, snapshot } from "../../../src/workspace/in-place.ts";
export { land, tickOnDisk, uncommittedInTarget } from "../../../src/workspace/land.ts";
export { abortMerge, catchUp } from "../../../src/workspace/merge-target.ts";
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
