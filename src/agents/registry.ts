import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { gemini } from "./gemini.ts";
import { opencode } from "./opencode.ts";
import { pi } from "./pi.ts";
import type { Profile } from "./profile.ts";

/** The one list of built-in agents. Each describes itself in its own file. */
export const ADAPTERS = { claude, codex, pi, opencode, gemini };

export type BuiltInAgent = keyof typeof ADAPTERS;
export const BUILT_IN_AGENTS = Object.keys(ADAPTERS) as BuiltInAgent[];

export function programOf({ command, executable, name }: Pick<Profile, "command" | "executable" | "name">): string {
  return command?.[0] ?? executable ?? name;
}

/** The prompt is never among the arguments: it goes to stdin. */
export function headlessCommand(profile: Profile, resume: string | undefined): string[] {
  const { command, dialect } = profile;
  return command ?? [programOf(profile), ...(dialect.like ? ADAPTERS[dialect.like].args(profile, resume) : [])];
}

/** Null for an agent with no sessions. Without a session, the agent starts a new one. */
export function interactiveCommand(profile: Profile, session: string | undefined): string[] | null {
  const { like } = profile.dialect;
  if (!like) return null;
  // A command that was run as given may be any wrapper, so the agent's own program is used instead.
  const program = profile.executable ?? (profile.command ? like : profile.name);
  return [program, ...(session === undefined ? [] : ADAPTERS[like].interactiveArgs(session))];
}
