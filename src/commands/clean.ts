import { Refusal } from "../contract/refusal.ts";
import { cleanWorktrees } from "../workspace/remove.ts";
import type { Command } from "./command.ts";

export const clean: Command<"clean"> = async ({ store, takeovers, root, stateDir }) => {
  const takenOver = await takeovers.taskIds();
  const busy = [...store.tasks.unendedIds(), ...takenOver].map((id) => store.tasks.get(id));
  // A task that is making its worktree has not recorded where that is yet.
  if (busy.some((task) => task?.status === "running" && !task.facts?.workspace))
    throw new Refusal(409, "A task is just starting. Try again in a moment.");
  const inUse = new Set(busy.map((task) => task?.facts?.workspace?.worktree?.path));
  // A worktree whose task has been forgotten has no notes, and keeps none.
  const keeperOf = (path: string) => store.tasks.noteKeeper(store.tasks.idOfWorktree(path) ?? "");
  return { worktrees: await cleanWorktrees(root, stateDir, (path) => inUse.has(path), keeperOf) };
};
