import { truncateSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../contract/refusal.ts";
import { sizeOf } from "../../os/files.ts";
import type { Services } from "../../project/services.ts";
import type { Fleet } from "../../scheduler/fleet.ts";
import { resolveSettings } from "../../settings/setting.ts";
import { SETTINGS } from "../../settings/table/index.ts";
import { prune } from "../../store/retention.ts";

const LARGEST_LOG = 10 * 2 ** 20;

/** Returns what the driver calls at each tick to keep the state folder bounded. Passes never overlap. */
export function housekeeper(
  { store, stateDir, config, health }: Pick<Services, "store" | "stateDir" | "config" | "health">,
  fleet: Fleet | null,
): () => void {
  let pass: Promise<void> | null = null;
  const tidy = async () => {
    // While the file is broken the last good settings hold, and whoever submits a task is told.
    const { retention } = resolveSettings(SETTINGS.file, [await config.refresh().catch(() => config.current)]);
    const { maxAge: maxAgeMs, maxSize: maxBytes } = retention;
    const log = join(stateDir, "daemon.log");
    if (sizeOf(log) > LARGEST_LOG) truncateSync(log);
    await prune(store, stateDir, { maxAgeMs, maxBytes });
    if (maxAgeMs !== null) await fleet?.prune(maxAgeMs).catch(() => {});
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
