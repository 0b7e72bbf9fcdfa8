// Reads what `codex app-server` prints.

import { asJson, COMPACTION, type Json, list, num, obj, str } from "../adapter.ts";
import { retryFault } from "../codex.ts";
import { callOf, itemCompleted } from "../codex-items.ts";
import type { AgentEvent, Fault, LiveRequest } from "../events.ts";
import { classify } from "../faults.ts";
import { codexWindows } from "../usage-windows.ts";
import { failedTurn, idText, methodNotFound, questionsText } from "./protocol.ts";

export function parseCodex(line: Json): AgentEvent[] {
  const params = obj(line.params);
  if (line.method === undefined) return response(line);
  if (line.id !== undefined) return [serverRequest(line, params)];
  // A sub-agent's events come on the same stream, and differ only in their thread.
  const thread = str(params.threadId);
  return notification(line.method, params).map((event) => ({ ...event, thread }));
}

function response({ id, result, error }: Json): AgentEvent[] {
  if (typeof id !== "string" || id === "clean" || id.startsWith("stop-")) return [];
  const opens = id === "init" || id === "thread";
  if (error) {
    const fault = classify(str(obj(error).message) ?? "an error");
    return opens ? failedTurn(fault) : [{ type: "rejected", id, fault }];
  }
  const { userAgent, thread, turn, model } = obj(result);
  if (id === "init") return userAgent ? [{ type: "handshake" }] : [];
  if (!opens) return turn ? [{ type: "accepted", id, turn: str(obj(turn).id) }] : [];
  const session = str(obj(thread).id);
  return [
    { type: "session", id: session, model: str(model), provider: "openai" },
    { type: "ready", session, historyFollows: true },
  ];
}

function notification(method: unknown, params: Json): AgentEvent[] {
  const item = obj(params.item);
  switch (method) {
    case "turn/started":
      return [{ type: "turn", id: str(obj(params.turn).id) }];
    case "turn/completed":
      return [turnResult(obj(params.turn)), { type: "turn-end", id: str(obj(params.turn).id) }];
    case "item/agentMessage/delta":
      return [{ type: "text", text: str(params.delta) ?? "" }];
    case "item/plan/delta":
    case "item/fileChange/patchUpdated":
    case "turn/plan/updated":
      return [{ type: "text", text: "" }];
    case "item/reasoning/summaryTextDelta":
    case "item/reasoning/textDelta":
      return [{ type: "thinking" }];
    case "item/started":
      return started(item);
    case "item/completed":
      return completed(item);
    case "hook/started": {
      const { id, eventName, executionMode } = obj(params.run);
      const call = { name: "hook", input: str(eventName) ?? "" };
      return executionMode === "async" ? [] : [{ type: "pause-start", id: str(id) ?? "hook", call }];
    }
    case "hook/completed":
      return [{ type: "pause-end", id: str(obj(params.run).id) ?? "hook" }];
    case "serverRequest/resolved":
      return [{ type: "answered", id: idText(params.requestId) }];
    case "error":
      return params.willRetry ? [{ type: "retry", fault: retryFault(...errorOf(params.error)) }] : [];
    case "thread/tokenUsage/updated":
      return [usageOf(obj(params.tokenUsage))];
    case "account/rateLimits/updated":
      return [...codexWindows(obj(params.rateLimits)), ...limit(obj(params.rateLimits))];
    default:
      return [];
  }
}

function turnResult({ status, error }: Json): AgentEvent {
  if (status === "interrupted") return { type: "interrupted" };
  const fault: Fault | null = status === "completed" ? null : classify(...errorOf(error));
  return { type: "result", fault };
}

/** An error's words, and its HTTP status. */
function errorOf(error: unknown): [string, number | null] {
  const { message, additionalDetails, codexErrorInfo } = obj(error);
  const text = [str(message), str(additionalDetails)].filter(Boolean).join(": ") || "the turn failed";
  return [text, num(obj(Object.values(obj(codexErrorInfo))[0]).httpStatusCode)];
}

/** The running total names the reply, so that a report that is repeated counts once. */
function usageOf({ total, last }: Json): AgentEvent {
  const { inputTokens, outputTokens, cachedInputTokens, cacheWriteInputTokens } = obj(last);
  return {
    type: "usage",
    scope: "estimate",
    message: asJson(obj(total).totalTokens),
    usage: { inputTokens: num(inputTokens), outputTokens: num(outputTokens), cachedTokens: num(cachedInputTokens) },
    cacheWriteTokens: num(cacheWriteInputTokens),
  };
}

function limit({ primary, secondary }: Json): AgentEvent[] {
  const spent = [obj(primary), obj(secondary)].filter(({ usedPercent }) => (num(usedPercent) ?? 0) >= 100);
  const seconds = Math.max(0, ...spent.map(({ resetsAt }) => num(resetsAt) ?? 0));
  return seconds > 0 && seconds < 1e10 ? [{ type: "limit", resetAt: seconds * 1000 }] : [];
}

function started(item: Json): AgentEvent[] {
  if (item.type === "contextCompaction") return [{ type: "pause-start", id: "compaction", call: COMPACTION }];
  const call = callOf(item);
  if (!call) return [];
  // A command that outlasts a few seconds stays open while the model goes on. A wait for sub-agents is marked alike, so
  // that their progress renews its budget.
  const yields = item.type === "commandExecution" || item.type === "collabAgentToolCall";
  // A request to apply a patch does not show the patch.
  const detail = item.type === "fileChange" ? `${call.name}: ${call.input}` : undefined;
  return [{ type: "tool-start", id: str(item.id) ?? "", call, yields, detail }];
}

function completed(item: Json): AgentEvent[] {
  if (item.type === "userMessage") return item.clientId ? [{ type: "receipt", id: str(item.clientId) }] : [];
  return item.type === "contextCompaction" ? [{ type: "pause-end", id: "compaction" }] : itemCompleted(item);
}

function serverRequest(line: Json, params: Json): AgentEvent {
  const request = requestOf(line, params);
  const id = idText(line.id);
  if (request) return { type: "waiting", prompt: request.text, id, callId: str(params.itemId), request };
  const declined = { id: line.id, result: { action: "decline", content: null, _meta: null } };
  return {
    type: "unsupported",
    refusal: line.method === "mcpServer/elicitation/request" ? declined : methodNotFound(line),
  };
}

function requestOf({ id, method }: Json, params: Json): LiveRequest | undefined {
  const { command, reason, permissions, networkApprovalContext: network } = params;
  const permission = (call: string, wire: Json = {}): LiveRequest => ({
    kind: "permission",
    text: str(reason) ? `${call} (${reason})` : call,
    wire: { id, ...wire },
  });
  switch (method) {
    case "item/commandExecution/requestApproval":
      return permission(`shell: ${str(command) ?? ""}${network ? ` ${asJson(network)}` : ""}`);
    case "item/fileChange/requestApproval":
      return permission("a patch");
    case "item/permissions/requestApproval":
      return permission(`permissions: ${asJson(permissions)}`, { permissions: obj(permissions) });
    case "item/tool/requestUserInput": {
      const questions = list(params.questions).map(({ id }) => ({ id }));
      return { kind: "question", text: questionsText(params.questions), wire: { id, questions } };
    }
    default:
      return undefined;
  }
}
