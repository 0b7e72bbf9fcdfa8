// pi's `--mode rpc`. It prints what `--mode json` does, and a response to each command.

import { contentText, type Json, obj, option, str } from "../adapter.ts";
import type { AgentEvent, LiveRequest } from "../events.ts";
import { classify } from "../faults.ts";
import { pi } from "../pi.ts";
import { asText, type Protocol, questionText, wordsOf } from "./protocol.ts";

const textOf = ({ text, literal }: { text: string; literal: boolean }) => (literal ? asText(text) : text);

export const piLive: Protocol = {
  byDefault: true,
  // By pi's changelog, this is the first release whose `agent_settled` says `aborted`.
  leastVersion: "1.1.0",
  survivesEndingTool: true,
  takesMessages: ["running"],

  args: ({ model, args }, resume) => [
    ...["--mode", "rpc"],
    ...option("--model", model),
    ...option("--session", resume),
    ...args,
  ],
  open: () => ({ write: [{ id: "state", type: "get_state" }], open: true }),
  message: (message) => ({ id: message.id, type: "prompt", message: textOf(message), streamingBehavior: "steer" }),
  echo: textOf,
  interrupt: (id) => ({ id, type: "abort" }),
  answer({ kind, wire }, answer) {
    const reply = { type: "extension_ui_response", id: wire.id };
    if (answer && kind === "permission") return { ...reply, confirmed: answer.kind === "allow" };
    return !answer || answer.kind === "deny" ? { ...reply, cancelled: true } : { ...reply, value: wordsOf(answer) };
  },

  parse(line) {
    const { role, content, stopReason } = obj(line.message);
    switch (line.type) {
      case "response":
        return response(line);
      case "agent_settled":
        return [...(line.aborted ? [{ type: "interrupted" } as const] : []), { type: "turn-end" }];
      case "message_end":
        if (role === "user") return [{ type: "receipt", text: contentText(content) }];
        return pi.parse(line).filter(({ type }) => type !== "result" || stopReason !== "aborted");
      case "extension_ui_request":
        return pi.parse(line).map((event) => (event.type === "waiting" ? { ...event, ...dialog(line) } : event));
      default:
        return pi.parse(line);
    }
  },
  parseLog: pi.parseLog,
};

function response({ id: wireId, command, success, error, data }: Json): AgentEvent[] {
  const { sessionId, model, disposition } = obj(data);
  if (command === "get_state") {
    return [{ type: "session", id: str(sessionId), model: str(obj(model).id), provider: str(obj(model).provider) }];
  }
  if (command !== "prompt") return [];
  const id = str(wireId) ?? "";
  if (success === false) return [{ type: "rejected", id, fault: classify(str(error) ?? "it refused the prompt") }];
  return [{ type: "accepted", id, startsTurn: disposition === "started", handled: disposition === "handled" }];
}

function dialog({ id, method, title, message, options }: Json): { prompt: string; request: LiveRequest } {
  const asked = [str(title), str(message)].filter(Boolean).join(": ") || "a dialog";
  const text = questionText(asked, Array.isArray(options) ? options.map(str) : []);
  return { prompt: text, request: { kind: method === "confirm" ? "permission" : "question", text, wire: { id } } };
}
