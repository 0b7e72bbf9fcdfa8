// A stand-in that speaks the Agent Client Protocol. Its first turn says a word and hangs until it is cancelled.

import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const say = (text) => {
  const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text } };
  send({ method: "session/update", params: { sessionId: "s", update } });
};

let hungTurn;
for await (const line of createInterface({ input: process.stdin })) {
  appendFileSync(`${process.env.OUT}/heard`, `${line}\n`);
  const { id, method } = JSON.parse(line);
  if (method === "initialize") send({ id, result: { protocolVersion: 1, agentCapabilities: {} } });
  if (method === "session/new") send({ id, result: { sessionId: "s" } });
  if (method === "session/cancel") send({ id: hungTurn, result: { stopReason: "cancelled" } });
  if (method !== "session/prompt") continue;
  say(hungTurn ? "Done." : "Looking.");
  if (hungTurn) send({ id, result: { stopReason: "end_turn" } });
  hungTurn ??= id;
}
