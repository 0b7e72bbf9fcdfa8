import { existsSync, realpathSync } from "node:fs";

const SYSTEM_ZONE = "/etc/localtime";

/** The name of the zone of a process with this environment. Undefined if it is the same as ours. */
export function timeZoneOf({ TZ }: Record<string, string | undefined>): string | undefined {
  if (TZ === process.env.TZ) return undefined;
  const zone = TZ?.replace(/^:/, "") ?? SYSTEM_ZONE;
  if (!zone.startsWith("/")) return zone || "UTC";
  return existsSync(zone) ? /zoneinfo[^/]*\/(.+)/.exec(realpathSync(zone))?.[1] : "UTC";
}
