import type { Like } from "../names.ts";
import type { Dialect } from "../profile.ts";
import { acpLive, geminiLive, opencodeLive } from "./acp.ts";
import { claudeLive } from "./claude.ts";
import { codexLive } from "./codex.ts";
import { piLive } from "./pi.ts";
import type { Protocol } from "./protocol.ts";

/** An agent that is not listed here always runs one-shot. */
const PROTOCOLS: Partial<Record<Like, Protocol>> = {
  claude: claudeLive,
  codex: codexLive,
  pi: piLive,
  opencode: opencodeLive,
  gemini: geminiLive,
  acp: acpLive,
};

/** Null for a one-shot run or a plain command. An agent that is `like: acp` has no one-shot mode. */
export function protocolOf({ like, live }: Dialect): Protocol | null {
  return like && (live || like === "acp") ? (PROTOCOLS[like] ?? null) : null;
}

/** Whether a run of this dialect is a live session. */
export function isLive(dialect: Dialect): boolean {
  return protocolOf(dialect) !== null;
}

/** Whether the CLI goes on with its turn when a tool's own processes are killed. */
export function survivesEndingTool(dialect: Dialect): boolean {
  return protocolOf(dialect)?.survivesEndingTool ?? (dialect.like !== null && dialect.like !== "opencode");
}

/** Whether an agent is live unless told otherwise, and whether the release that printed a `--version` can be. */
export function liveSupport(like: Like | null): { byDefault: boolean; allows(versionOutput: string): boolean } | null {
  const protocol = like && PROTOCOLS[like];
  if (!protocol) return null;
  const { byDefault, leastVersion } = protocol;
  const allows = (output: string) => {
    const version = /\b\d+\.\d+\.\d+/.exec(output)?.[0];
    return (
      !leastVersion || (version !== undefined && version.localeCompare(leastVersion, "en", { numeric: true }) >= 0)
    );
  };
  return { byDefault, allows };
}
