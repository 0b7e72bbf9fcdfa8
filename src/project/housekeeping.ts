import { truncateSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../contract/refusal.ts";
import { sizeOf } from "../os/files.ts";
import { prune } from "../store/retention.ts";
import { orOff, parsePeriod, parseSize } from "../text/units.ts";
import type { Fleet } from "./fleet.ts";
import type { Parts } from "./parts.ts";

const LARGEST_LOG = 10 * 2 ** 20;

/** Returns what the driver calls at each tick to keep the state folder bounded. Passes never overlap. */
export function housekeeper({ store, stateDir, config, health }: Parts, fleet: Fleet | null): () => void {
  let pass: Promise<void> | null = null;
  const tidy = async () => {
    // While the file is broken the last good settings hold, and whoever submits a task is told.
    const { retention } = await config.refresh().catch(() => config.current);
    const maxAgeMs = orOff(parsePeriod)(retention?.maxAge ?? "30d");
    const log = join(stateDir, "daemon.log");
    if (sizeOf(log) > LARGEST_LOG) truncateSync(log);
    await prune(store.db, stateDir, { maxAgeMs, maxBytes: orOff(parseSize)(retention?.maxSize ?? "5GB") });
    if (maxAgeMs !== null) await fleet?.queue.prune(maxAgeMs).catch(() => {});
    health.clear("retention");
  };
  return () => {
    if (pass) return;
    pass = tidy()
      .catch((error) => health.report("retention", `Old history cannot be removed: ${messageOf(error)}`))
      .finally(() => {
        pass = null;
      });
  };
}
