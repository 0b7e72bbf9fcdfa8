import { randomInt } from "node:crypto";
import type { Logger } from "pino";
import type { WatchClock } from "../actors/clock.ts";
import type { Environments } from "../actors/environments.ts";
import type { HeartbeatFile } from "../actors/heartbeat.ts";
import type { Runs } from "../actors/process/runs.ts";
import type { Timers } from "../actors/timers.ts";
import type { Project } from "../os/project.ts";
import type { ServeSettings } from "../settings/config.ts";
import type { ConfigFile } from "../settings/config-file.ts";
import type { Store } from "../store/store.ts";
import type { Health } from "./health.ts";

/** What a daemon is built on. Its other pieces each take this. */
export interface Parts extends Project {
  host: string;
  /** The flags of `serve`. */
  flags: ServeSettings;
  config: ConfigFile;
  store: Store;
  clock: WatchClock;
  timers: Timers;
  environments: Environments;
  runs: Runs;
  health: Health;
  heartbeat: HeartbeatFile;
  log: Logger;
}

/** Short enough to type, and free of letters that read alike. Never all digits, so never taken for a number. */
export function newId(): string {
  const letters = "abcdefghjkmnpqrstvwxyz0123456789";
  return Array.from({ length: 10 }, (_, at) => letters[randomInt(at ? 32 : 22)]).join("");
}
