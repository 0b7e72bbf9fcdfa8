/** The agent's name for a plain command. */
export const PLAIN = "command";
