export type Tone = "red" | "green" | "yellow" | "cyan" | "dim" | "bold";

const WORDS: [Tone, string[]][] = [
  ["green", ["succeeded", "progressing", "running", "up", "ok", "done"]],
  ["red", ["wedged", "killed", "failed", "unresponsive", "unknown", "wrong"]],
  ["yellow", ["first-token", "spawning", "degraded", "draining", "waiting", "cancelled", "stopped"]],
];

/** The colour of a state or an outcome, in a terminal. */
export function toneOf(word: string): Tone | undefined {
  return WORDS.find(([, words]) => words.includes(word))?.[0];
}
