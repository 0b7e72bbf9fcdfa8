// The git steps of a task, in one module, so that a test can bundle them and call them in another process.

export { closeBaseline, openBaseline } from "../../../src/actors/workspace/baseline.ts";
export { checkTarget, currentBranch } from "../../../src/actors/workspace/checkout.ts";
export { commitUnfinished, commitWork } from "../../../src/actors/workspace/commit.ts";
export { fingerprint } from "../../../src/actors/workspace/fingerprint.ts";
export { describeInPlace, restoreInPlace, snapshot } from "../../../src/actors/workspace/in-place.ts";
export { land, uncommittedInTarget } from "../../../src/actors/workspace/land.ts";
export { beforeSetup, discardCheckLeftovers, noteSetup } from "../../../src/actors/workspace/leftovers.ts";
export { abortMerge, catchUp } from "../../../src/actors/workspace/merge-target.ts";
export { cleanWorktrees, removeWorktree } from "../../../src/actors/workspace/remove.ts";
export { saveWork } from "../../../src/actors/workspace/save-work.ts";
export { planText, tickInCheckout } from "../../../src/actors/workspace/ticks.ts";
export { clearWorktreeLocks, openWorktree, pushBranch } from "../../../src/actors/workspace/worktree.ts";
