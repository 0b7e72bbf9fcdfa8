import { setImmediate } from "node:timers/promises";
import type { Task } from "../contract/task.ts";
import { loopNow } from "../machines/driver/context.ts";
import { summarise } from "../machines/driver/rules.ts";
import type { Command } from "./command.ts";

const DAY_MS = 24 * 3_600_000;
const FEWEST_WITHOUT_LOOP = 50;
/** The watchdog gets a turn after this many. */
const PAGE = 200;

export const report: Command<"report"> = async ({ driver, store, views }) => {
  const loop = loopNow(driver.getSnapshot().context);
  const lastDay = () => (store.tasks.endOfLatest(1) ?? 0) - DAY_MS;
  const since = loop?.startedAt ?? Math.min(lastDay(), store.tasks.endOfLatest(FEWEST_WITHOUT_LOOP) ?? 0);
  const tasks: Task[] = [];
  for (const id of store.tasks.idsSince(since)) {
    const record = store.tasks.get(id);
    if (record && tasks.push(views.task(record)) % PAGE === 0) await setImmediate();
  }
  return { loop: loop && summarise(loop), tasks };
};
