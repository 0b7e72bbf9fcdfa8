import { Refusal } from "../contract/refusal.ts";
import { actorOf } from "../machines/driver/context.ts";
import { stopProject } from "../project/stop.ts";
import type { Command } from "./command.ts";
import { statusAfter } from "./command.ts";

export const stop: Command<"stop"> = async (project, { body: { mode } }) => {
  const { driver, takeovers } = project;
  const [taskId] = (await takeovers.taskIds()).filter((id) => actorOf(driver.getSnapshot().context, id));
  if (taskId && mode === "drain") {
    const advice = "Leave that session first, or use `unwedge stop --now`, which lets it go on";
    throw new Refusal(409, `Task ${taskId} is taken over, and may not end for hours. ${advice}.`, "mode");
  }
  stopProject(project, mode);
  return statusAfter(project);
};
