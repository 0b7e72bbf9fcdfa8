import { loopNow } from "../machines/driver/context.ts";
import { summarise } from "../machines/driver/rules.ts";
import type { Command } from "./command.ts";

const MOST_OF_A_LOOP = 1000;
const MOST_WITHOUT_LOOP = 50;

export const report: Command<"report"> = ({ driver, store, views }) => {
  const loop = loopNow(driver.getSnapshot().context);
  // A loop over the queue owns no tasks, so its report has all that ended during it or after.
  const overQueue = loop?.source.kind === "queue";
  const since = overQueue ? loop.startedAt : 0;
  const limit = loop ? MOST_OF_A_LOOP : MOST_WITHOUT_LOOP;
  const records = store.tasks.list({ loopId: overQueue ? undefined : loop?.id, limit });
  const tasks = records.filter(({ endedAt }) => (endedAt ?? since) >= since).map(views.task);
  return { loop: loop && summarise(loop), tasks: tasks.reverse() };
};
