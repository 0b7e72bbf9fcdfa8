import { join } from "node:path";
import { Runs } from "../actors/worker/runs.ts";
import { codeOf, messageOf } from "../contract/refusal.ts";
import { WatchClock } from "../os/clock.ts";
import { DIST } from "../os/install.ts";
import type { Project } from "../os/project.ts";
import { onShortage } from "../os/shortage.ts";
import { Tails } from "../process/tails.ts";
import { Environments } from "../secrets/environments.ts";
import type { ServeSettings } from "../settings/config.ts";
import type { ConfigFile } from "../settings/config-file.ts";
import { heartbeatPath } from "../settings/config-file.ts";
import { Health } from "../status/health.ts";
import { HeartbeatFile } from "../status/heartbeat-file.ts";
import type { Store } from "../store/store.ts";

/** The lowest layer of an open project. Whatever is built on it names the ones that it needs, with `Pick`. */
export interface Services extends Project {
  host: string;
  /** The flags of `serve`. */
  flags: ServeSettings;
  config: ConfigFile;
  store: Store;
  clock: WatchClock;
  environments: Environments;
  runs: Runs;
  health: Health;
  heartbeatFile: HeartbeatFile;
}

/** How long an answer or a spawn waits for the heartbeat file to agree with it. */
export const HEARTBEAT_PATIENCE_MS = 100;

export function createServices(given: Pick<Services, keyof Project | "host" | "flags" | "config" | "store">): Services {
  const { root, stateDir, config, store } = given;
  const health = new Health(store.journal);
  const clock = new WatchClock();
  const environments = new Environments(stateDir);
  onShortage((error) => health.shortOf(error));
  const heartbeatFile = new HeartbeatFile(
    root,
    () => heartbeatPath(root, config.current),
    (error) =>
      error
        ? health.report("heartbeat", `The heartbeat file cannot be written: ${codeOf(error) ?? messageOf(error)}.`)
        : health.clear("heartbeat"),
  );
  const runs = new Runs(
    {
      stateDir,
      guardScript: join(DIST, "guard.js"),
      closerScript: join(DIST, "closer.js"),
      clock,
      tails: new Tails((message) => health.report("watches", message, 60_000)),
      commit: () => store.db.commit<void>(),
      folderTrouble: () => store.folder.trouble(),
      shown: () => heartbeatFile.caughtUp(HEARTBEAT_PATIENCE_MS),
    },
    environments,
  );
  return { ...given, clock, environments, runs, health, heartbeatFile };
}
