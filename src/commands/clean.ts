import { Refusal } from "../contract/refusal.ts";
import { isSpare } from "../workspace/pool.ts";
import { cleanWorktrees } from "../workspace/remove.ts";
import type { Command } from "./command.ts";

export const clean: Command<"clean"> = async ({ store, driver, takeovers, root, stateDir }) => {
  const takenOver = await takeovers.taskIds();
  // A task that is being given its workspace has not recorded its branch yet.
  const isStarting = (id: string) =>
    store.tasks.get(id)?.status === "running" && !store.tasks.get(id)?.facts?.workspace;
  if (store.tasks.unendedIds().some(isStarting))
    throw new Refusal(409, "A task is just starting. Try again in a moment.");
  const inUse = (holder: string) => {
    if (isSpare(holder)) return driver.getSnapshot().context.spares.length > 0;
    const task = store.tasks.get(store.tasks.idOfBranch(holder) ?? holder);
    return task ? task.endedAt === null || takenOver.includes(task.id) : store.tasks.unendedIds().some(isStarting);
  };
  // A worktree whose task has been forgotten has no notes, and keeps none.
  const keeperOf = (branch: string) => store.tasks.noteKeeper(store.tasks.idOfBranch(branch) ?? "");
  return { worktrees: await cleanWorktrees(root, stateDir, inUse, keeperOf) };
};
