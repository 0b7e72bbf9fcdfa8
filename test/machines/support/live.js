// What a live claude prints, as its adapter would give it.

import { says } from "./facts.js";

export const liveSpec = { dialect: { like: "claude", live: true } };

/** Each gives the events for a conversation in which it can happen, and otherwise nothing. */
export const agent = {
  beginsTurn: ({ phase, outbox }) =>
    phase === "starting" && [...outbox.map(({ wireId }) => ({ type: "receipt", id: wireId })), says.turn],
  endsTurn: ({ phase }) =>
    ["running", "interrupting"].includes(phase) && [
      phase === "running" ? says.result() : { type: "interrupted" },
      { type: "turn-end" },
    ],
};

export function asked(id) {
  return { type: "waiting", prompt: "Bash: ls", id, request: { kind: "permission", text: "Bash: ls", wire: { id } } };
}
