// What a loop's settings will not do, said as it starts.

import type { Profile } from "../agents/profile.ts";
import { ADAPTERS } from "../agents/registry.ts";
import { PLAIN } from "../contract/plain-command.ts";
import { runsLive } from "../process/live-mode.ts";
import type { Env } from "../secrets/environments.ts";

/** Says why `--reserve` cannot hold for this agent, if it cannot. */
export async function reserveWarning(profile: Profile, env: Env): Promise<string | null> {
  const { like } = profile.dialect;
  const none = `${profile.name === PLAIN ? "A plain command" : profile.name} reports no usage windows`;
  const effect = "so --reserve does not hold for it";
  if (like !== "claude" && like !== "codex") return `${none}, ${effect}. --max-cost limits its spend instead.`;
  if (like === "codex" && !(await runsLive(profile, env))) return `${none} unless it runs live, ${effect}. Add --live.`;
  const key = ADAPTERS[like].billingKeys.find((name) => env[name]);
  return key ? `${key} is set. When it pays by the token, ${none}, ${effect}.` : null;
}
