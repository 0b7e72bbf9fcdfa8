import { join } from "node:path";
import { onTestFinished } from "vitest";
import { ROOT, Sandbox } from "./sandbox.js";

export { alive, BIN, ROOT, until } from "./sandbox.js";

export const RECORDINGS = join(ROOT, "test/fixtures/recordings");

/** A sandbox that is cleared away when the test ends. */
export function sandbox(options) {
  const box = new Sandbox(options);
  onTestFinished(() => box.dispose());
  return box;
}

/** Shell that waits until the test calls `box.signal(name)`. */
export function waitFor(name) {
  return `while [ ! -e "$OUT/${name}" ]; do sleep 0.05; done`;
}

/** Shell that prints these objects as JSON lines. */
export function emit(...objects) {
  return objects.map((object) => `printf '%s\\n' '${JSON.stringify(object).replaceAll("'", `'\\''`)}'`).join("; ");
}

/** The lines of claude's stream that stand-in agents print. */
export const claude = {
  init: (session = "session-1") => ({ type: "system", subtype: "init", session_id: session, model: "model-1" }),
  delta: (text) => ({
    type: "stream_event",
    event: { type: "content_block_delta", delta: { type: "text_delta", text } },
  }),
  text: (text) => ({ type: "assistant", message: { content: [{ type: "text", text }] } }),
  call: (id, command) => ({
    type: "assistant",
    message: { content: [{ type: "tool_use", id, name: "Bash", input: { command } }] },
  }),
  answer: (id, content) => ({
    type: "user",
    message: { content: [{ type: "tool_result", tool_use_id: id, content }] },
  }),
  result: (result = "Done.", more = {}) => ({
    type: "result",
    subtype: "success",
    is_error: false,
    result,
    total_cost_usd: 0.25,
    usage: { input_tokens: 100, output_tokens: 20 },
    ...more,
  }),
  failure: (result, status) => claude.result(result, { is_error: true, api_error_status: status, total_cost_usd: 0 }),
};
