// A model provider that follows a script. It speaks the four streaming APIs that the agent CLIs use.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** The tokens of every reply. */
export const REPLY = { fresh: 100, cached: 40, output: 20 };

/** A step that takes the request and never answers. */
export const SILENCE = { silent: true };

/**
 * Listens on a Unix socket, which a network namespace does not hide. The nth request gets the nth step of `script`:
 * `{ text }`, `{ tool, input }`, `{ status, headers, error }` or `SILENCE`. Any may have `headers`. The last step repeats.
 */
export async function modelServer(path, script) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const [, stream] = APIS.find(([route]) => route.test(request.url)) ?? [];
    const body = stream && (await json(request).catch(() => null));
    if (!body) return response.writeHead(404).end();
    const model = body.model ?? /models\/([^:]+)/.exec(request.url)[1];
    const step = script[requests.length] ?? script.at(-1);
    requests.push({ model, text: JSON.stringify(body.messages ?? body.input ?? body.contents) });
    if (step.silent) return;
    if (step.error) {
      response.writeHead(step.status, { "content-type": "application/json", ...step.headers });
      return response.end(JSON.stringify({ type: "error", error: step.error }));
    }
    response.writeHead(200, { "content-type": "text/event-stream", ...step.headers });
    for (const event of stream(step, `r${requests.length}`, model)) {
      if (event.type) response.write(`event: ${event.type}\n`);
      response.write(`data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(path), "listening");
  return { requests, close: () => server.close().closeAllConnections() };
}

const { fresh, cached, output } = REPLY;

const APIS = [
  [/^\/v1\/messages(\?|$)/, anthropicMessages],
  [/^\/v1\/responses$/, openaiResponses],
  [/^\/v1\/chat\/completions$/, openaiChat],
  [/:streamGenerateContent/, geminiContent],
];

function anthropicMessages({ text, tool, input }, id, model) {
  const usage = { input_tokens: fresh, cache_read_input_tokens: cached, output_tokens: 1 };
  const [block, delta] = tool
    ? [
        { type: "tool_use", id: `toolu_${id}`, name: tool, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(input) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text },
      ];
  const message = { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage };
  return [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: tool ? "tool_use" : "end_turn" }, usage: { output_tokens: output } },
    { type: "message_stop" },
  ];
}

function openaiResponses({ text, tool, input }, id) {
  const item = tool
    ? { type: "function_call", call_id: `call_${id}`, name: tool, arguments: JSON.stringify(input) }
    : { type: "message", id: `msg_${id}`, role: "assistant", content: [{ type: "output_text", text }] };
  const usage = {
    input_tokens: fresh + cached,
    input_tokens_details: { cached_tokens: cached },
    output_tokens: output,
    total_tokens: fresh + cached + output,
  };
  return [
    { type: "response.created", response: { id } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id, usage } },
  ];
}

function openaiChat({ text, tool, input }, id, model) {
  const call = { index: 0, id: `call_${id}`, type: "function" };
  const delta = tool
    ? { tool_calls: [{ ...call, function: { name: tool, arguments: JSON.stringify(input) } }] }
    : { content: text };
  const usage = {
    prompt_tokens: fresh + cached,
    prompt_tokens_details: { cached_tokens: cached },
    completion_tokens: output,
  };
  return [
    { id, model, choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
    { id, model, choices: [{ index: 0, delta: {}, finish_reason: tool ? "tool_calls" : "stop" }] },
    { id, model, choices: [], usage },
    "[DONE]",
  ];
}

function geminiContent({ text, tool, input }) {
  const parts = [tool ? { functionCall: { name: tool, args: input } } : { text }];
  const usageMetadata = {
    promptTokenCount: fresh + cached,
    cachedContentTokenCount: cached,
    candidatesTokenCount: output,
    totalTokenCount: fresh + cached + output,
  };
  return [{ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }], usageMetadata }];
}
