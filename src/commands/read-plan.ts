import { loopNow } from "../machines/driver/context.ts";
import { upcomingItems } from "../scheduler/sources/plan.ts";
import type { Command } from "./command.ts";

export const upcoming: Command<"upcoming"> = async ({ driver, store }, { query: { limit } }) => {
  const loop = loopNow(driver.getSnapshot().context);
  return { items: loop?.source.kind === "plan" ? await upcomingItems(store, loop, loop.source.file, limit) : [] };
};
