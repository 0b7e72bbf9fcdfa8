// Reads what an agent prints in version 1 of the Agent Client Protocol.

import { asJson, type Json, list, num, obj, str, sum, toolCall } from "../adapter.ts";
import type { AgentEvent, Fault, ToolCall } from "../events.ts";
import { classify } from "../faults.ts";
import { geminiRetryFault } from "../gemini.ts";
import { failedTurn, idText, methodNotFound } from "./protocol.ts";

const AUTH_REQUIRED = -32000;
/** gemini reports a failed request as a thought. */
const RETRY_NOTICE = /^\[Retry \d+\/\d+\] /;

export function parseAcp(line: Json): AgentEvent[] {
  const params = obj(line.params);
  if (line.method === undefined) return response(line);
  if (line.method === "session/update") return update(obj(params.update));
  if (line.id === undefined) return [];
  if (line.method === "session/request_permission") return [permissionRequest(line.id, params)];
  return [{ type: "unsupported", refusal: { jsonrpc: "2.0", ...methodNotFound(line) } }];
}

function response({ id, result: given, error }: Json): AgentEvent[] {
  if (typeof id !== "string") return [];
  const result = obj(given);
  if (error) return failedTurn(faultOf(obj(error)));
  if (id === "init") return handshake(result);
  if (id === "model") return [{ type: "ready" }];
  if (/^session(:|$)/.test(id))
    return sessionOpened(str(result.sessionId) ?? (id.slice("session:".length) || undefined), result);
  const stopReason = str(result.stopReason);
  return stopReason
    ? [{ type: "receipt", id }, ...usageOf(result.usage), ending(stopReason), { type: "turn-end" }]
    : [];
}

function faultOf({ code, message, data }: Json): Fault {
  const text = [str(message), str(data) ?? str(obj(data).details)].filter(Boolean).join(": ") || "an error";
  if (code === AUTH_REQUIRED && /^authentication required/i.test(text)) return { reason: "auth", message: text };
  // gemini gives the provider's HTTP status as the code.
  return classify(text, num(code));
}

function handshake({ protocolVersion, agentCapabilities, agentInfo }: Json): AgentEvent[] {
  if (protocolVersion === undefined) return [];
  if (protocolVersion !== 1) {
    const message = `it speaks version ${asJson(protocolVersion)} of the Agent Client Protocol, and unwedge speaks 1`;
    return failedTurn({ reason: "exit", message });
  }
  const resumable = obj(agentCapabilities).loadSession === true;
  return [{ type: "handshake", resumable, cancelErasesTurn: obj(agentInfo).name === "gemini-cli" }];
}

function sessionOpened(session: string | undefined, { configOptions, models }: Json): AgentEvent[] {
  const choice = list(configOptions).find(({ category, id }) => category === "model" || id === "model");
  const modelOption = str(choice?.id) ?? (models ? null : undefined);
  // Where the model is an option, its present value may yet be replaced by the one that was asked for.
  const model = choice ? undefined : str(obj(models).currentModelId);
  return [
    { type: "session", id: session, model },
    { type: "ready", session, modelOption },
  ];
}

function ending(stopReason: string): AgentEvent {
  if (stopReason === "cancelled") return { type: "interrupted" };
  const fault: Fault = { reason: "incomplete", message: `it stopped for "${stopReason}"` };
  return { type: "result", fault: stopReason === "end_turn" ? null : fault };
}

/** Some agents count cached and reasoning tokens in the input and output, and some beside them. The total tells. */
function usageOf(reported: unknown): AgentEvent[] {
  if (!reported) return [];
  const { inputTokens, outputTokens, thoughtTokens, cachedReadTokens, cachedWriteTokens, totalTokens } = obj(reported);
  const input = sum(inputTokens, cachedReadTokens, cachedWriteTokens);
  const beyond = (...parts: unknown[]) => (num(totalTokens) ?? 0) - (sum(...parts) ?? 0);
  const cacheApart = beyond(input, outputTokens) >= 0;
  const allInput = cacheApart ? input : num(inputTokens);
  const thoughtsApart = beyond(allInput, outputTokens, thoughtTokens) >= 0;
  const usage = {
    inputTokens: allInput,
    outputTokens: thoughtsApart ? sum(outputTokens, thoughtTokens) : num(outputTokens),
    cachedTokens: num(cachedReadTokens),
  };
  return [{ type: "usage", scope: "increment", usage, cacheWriteTokens: num(cachedWriteTokens), summed: true }];
}

function update(news: Json): AgentEvent[] {
  const text = str(obj(news.content).text) ?? "";
  const id = str(news.toolCallId) ?? "";
  switch (news.sessionUpdate) {
    case "agent_message_chunk":
      return [{ type: "text", text }];
    case "agent_thought_chunk":
      if (!RETRY_NOTICE.test(text)) return [{ type: "thinking" }];
      return [{ type: "retry", fault: geminiRetryFault(text.replace(RETRY_NOTICE, "")) }];
    case "plan":
      return [{ type: "text", text: "" }];
    case "tool_call": {
      const provisional = news.status === "pending" && news.rawInput !== undefined;
      return [{ type: "turn" }, { type: "tool-start", id, call: callOf(news), provisional }, ...toolEnd(id, news)];
    }
    case "tool_call_update": {
      const known: AgentEvent[] = news.rawInput ? [{ type: "tool-update", id, call: callOf(news) }] : [];
      return [...known, ...toolEnd(id, news)];
    }
    case "usage_update": {
      const { amount, currency } = obj(news.cost);
      return currency === "USD" && num(amount)
        ? [{ type: "usage", scope: "session", usage: { costUsd: num(amount) } }]
        : [];
    }
    default:
      return [];
  }
}

function callOf({ kind, title, rawInput, content }: Json): ToolCall {
  const name = str(kind) ?? "tool";
  if (str(obj(rawInput).command)) return toolCall(name, rawInput);
  if (kind === "execute" && str(title)) return toolCall(name, { command: title });
  const details = rawInput ?? list(content).filter(({ type }) => type === "diff");
  return { name, input: `${str(title) ?? ""} ${Object.keys(obj(details)).length > 0 ? asJson(details) : ""}`.trim() };
}

function toolEnd(id: string, { status, content, rawOutput }: Json): AgentEvent[] {
  if (status !== "completed" && status !== "failed") return [];
  const shown = list(content).map((block) => str(obj(block.content).text) ?? asJson(block));
  // opencode calls a command "completed" whatever its exit code.
  const failed = status === "failed" || Boolean(num(obj(obj(rawOutput).metadata).exit));
  return [{ type: "tool-end", id, output: shown.join("\n") || asJson(rawOutput), failed }];
}

function permissionRequest(id: unknown, params: Json): AgentEvent {
  const asked = obj(params.toolCall);
  const { name, input } = callOf(asked);
  const text = `${name}: ${input}`;
  const paths = [...list(asked.locations), ...list(asked.content)].flatMap(({ path }) => str(path) ?? []);
  const options = list(params.options).map(({ kind, optionId }) => ({ kind, optionId }));
  const request = { kind: "permission", text, wire: { id, options }, effect: { kind: name, paths } } as const;
  return { type: "waiting", prompt: text, id: idText(id), callId: str(asked.toolCallId), request };
}
