import type { Command } from "./command.ts";
import { statusAfter } from "./command.ts";

export const pause: Command<"pause"> = (project) => {
  project.driver.send({ type: "pause" });
  project.store.db.commit();
  return statusAfter(project);
};
