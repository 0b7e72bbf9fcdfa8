import type { Adapter, AgentState } from "./adapter.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { gemini } from "./gemini.ts";
import { protocolOf } from "./live/protocols.ts";
import type { Like } from "./names.ts";
import { opencode } from "./opencode.ts";
import { pi } from "./pi.ts";
import type { Dialect, Profile } from "./profile.ts";

const BUILT_IN = { claude, codex, pi, opencode, gemini };

export const ADAPTERS = { ...BUILT_IN, acp: { printsDeltas: false, billingKeys: [] as string[] } };

/** How an agent is started and read, either as a one-shot run or as a live session. */
export type Mode = Pick<Adapter, "args" | "parse" | "parseLog">;

/** Null for a plain command. */
export function modeOf(dialect: Dialect): Mode | null {
  const { like } = dialect;
  return protocolOf(dialect) ?? (like === null || like === "acp" ? null : BUILT_IN[like]);
}

/** Nothing is known of a plain command's state, or of an agent's that is `like: acp`. */
export function stateOf(like: Like | null, ...where: Parameters<Adapter["state"]>): AgentState {
  return like === null || like === "acp" ? { folders: [], settings: [] } : BUILT_IN[like].state(...where);
}

export function programOf({ command, executable, name }: Pick<Profile, "command" | "executable" | "name">): string {
  return command?.[0] ?? executable ?? name;
}

/** The prompt is never among the arguments: it goes to stdin. */
export function headlessCommand(profile: Profile, resume: string | undefined): string[] {
  const { command, dialect } = profile;
  return command ?? [programOf(profile), ...(modeOf(dialect)?.args(profile, resume) ?? [])];
}

/** Null for an agent whose own interface is unknown. Without a session, the agent starts a new one. */
export function interactiveCommand(profile: Profile, session: string | undefined): string[] | null {
  const { like } = profile.dialect;
  if (!like || like === "acp") return null;
  // A command that was run as given may be any wrapper, so the agent's own program is used instead.
  const program = profile.executable ?? (profile.command ? like : profile.name);
  return [program, ...(session === undefined ? [] : ADAPTERS[like].interactiveArgs(session))];
}
