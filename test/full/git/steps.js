// The git steps of a task, in one module, so that a test can bundle them and call them in another process.

export { checkTarget, currentBranch } from "../../../src/git/checkout.ts";
export { planText, tickInCheckout } from "../../../src/git/ticks.ts";
export { closeBaseline, openBaseline } from "../../../src/workspace/baseline.ts";
export { commitUnfinished, commitWork } from "../../../src/workspace/commit.ts";
export { fingerprint } from "../../../src/workspace/fingerprint.ts";
export { describeInPlace, restoreInPlace, snapshot } from "../../../src/workspace/in-place.ts";
export { land, uncommittedInTarget } from "../../../src/workspace/land.ts";
export { beforeSetup, discardCheckLeftovers, noteSetup } from "../../../src/workspace/leftovers.ts";
export { abortMerge, catchUp } from "../../../src/workspace/merge-target.ts";
export { cleanWorktrees, removeWorktree } from "../../../src/workspace/remove.ts";
export { saveWork } from "../../../src/workspace/save-work.ts";
export { clearWorktreeLocks, openWorktree, pushBranch } from "../../../src/workspace/worktree.ts";
