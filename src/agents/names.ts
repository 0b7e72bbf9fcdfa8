/** Each describes itself in its own file, which `registry.ts` lists. */
export const BUILT_IN_AGENTS = ["claude", "codex", "pi", "opencode", "gemini"] as const;

/** What an agent can be `like`: a built-in one, or any that speaks the Agent Client Protocol. */
export const LIKES = [...BUILT_IN_AGENTS, "acp"] as const;
export type Like = (typeof LIKES)[number];
