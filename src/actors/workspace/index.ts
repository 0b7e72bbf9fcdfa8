// The git steps of a task. Each can be repeated after a crash at any point.

export { closeBaseline, openBaseline } from "./baseline.ts";
export { checkTarget, currentBranch } from "./checkout.ts";
export { commitUnfinished, commitWork } from "./commit.ts";
export { fingerprint } from "./fingerprint.ts";
export { describeInPlace, restoreInPlace, snapshot } from "./in-place.ts";
export { land, uncommittedInTarget } from "./land.ts";
export { beforeSetup, discardCheckLeftovers, noteSetup } from "./leftovers.ts";
export { abortMerge, catchUp } from "./merge-target.ts";
export { cleanWorktrees, removeWorktree } from "./remove.ts";
export { saveWork } from "./save-work.ts";
export { planText, tickInCheckout } from "./ticks.ts";
export { clearLock, openWorktree, pushBranch } from "./worktree.ts";
