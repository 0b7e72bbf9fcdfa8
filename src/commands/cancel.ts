import { Refusal } from "../contract/refusal.ts";
import { cancelTask } from "./cancel-task.ts";
import type { Command } from "./command.ts";

export const cancel: Command<"cancel"> = async (project, { params: { id } }) => {
  if (await project.takeovers.isTakenOver(id)) {
    throw new Refusal(
      409,
      `Task ${id} is taken over, and a person's session is not ours to end. Leave that session.`,
      "id",
    );
  }
  await cancelTask(project, id, "it was cancelled");
  return project.queues.get(id);
};
