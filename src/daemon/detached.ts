// The entry of a daemon in the background. Its parent sends it its orders, and is told how the start went.

import type { LaunchOrder, LaunchReport } from "../client/launch.ts";
import { messageOf, Refusal } from "../contract/refusal.ts";
import { hostDaemon } from "./process.ts";

const tell = (report: LaunchReport) => new Promise((sent) => process.send?.(report, undefined, {}, sent));

process.once("message", async (order: LaunchOrder) => {
  try {
    const daemon = await hostDaemon(order);
    await tell({ url: daemon?.url ?? null });
    await daemon?.stopped;
    process.exit(0);
  } catch (error) {
    console.error(error);
    await tell({ status: error instanceof Refusal ? error.status : 500, problem: messageOf(error) });
    process.exit(1);
  }
});
