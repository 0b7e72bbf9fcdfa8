import { type Adapter, contentText, type Json, list, num, obj, option, str, sum, toolCall } from "./adapter.ts";
import type { AgentEvent, Fault } from "./events.ts";
import { classify } from "./faults.ts";

const PERMISSIONS = {
  edit: ["--permission-mode", "acceptEdits"],
  shell: ["--allowedTools", "Bash", "--permission-mode", "acceptEdits"],
  full: ["--dangerously-skip-permissions"],
};

/** A greater number is in some other unit. */
const LAST_EPOCH_SECOND = 9_999_999_999;

export const claude: Adapter = {
  printsDeltas: true,
  streamingFlag: /--output-format[ =]stream-json/,
  billingKeys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
  args: ({ model, permissions, args }, resume) => [
    ...["-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"],
    ...PERMISSIONS[permissions],
    ...option("--model", model),
    ...option("--resume", resume),
    ...args,
  ],
  interactiveArgs: (session) => ["--resume", session],

  parse(line) {
    switch (line.type) {
      case "stream_event":
        return streamEvent(obj(line.event), line);
      case "assistant":
        return line.is_api_error_message || line.error ? apiError(line) : assistant(line);
      case "user":
        return list(obj(line.message).content).flatMap(toolResult);
      case "system":
        return system(line);
      case "result":
        return result(line);
      case "control_request":
        return [{ type: "waiting", prompt: `permission for ${str(obj(line.request).tool_name) ?? "a tool"}` }];
      case "rate_limit_event": {
        // An account that pays for extra usage is "rejected" too, and goes on working.
        const { status, resetsAt, isUsingOverage } = obj(line.rate_limit_info);
        return status === "rejected" && !isUsingOverage ? limit(resetsAt) : [];
      }
      default:
        return [];
    }
  },
};

function streamEvent(event: Json, line: Json): AgentEvent[] {
  switch (event.type) {
    case "content_block_delta": {
      const delta = obj(event.delta);
      if (delta.type === "thinking_delta" || delta.type === "signature_delta") return [{ type: "thinking" }];
      return [{ type: "text", text: (!line.parent_tool_use_id && str(delta.text)) || "" }];
    }
    case "message_start":
      return estimate(obj(event.message).usage, obj(event.message).id);
    case "message_delta":
      return estimate(event.usage, line.api_message_id);
    default:
      return [];
  }
}

function assistant(line: Json): AgentEvent[] {
  const { content, usage, id } = obj(line.message);
  const within = str(line.parent_tool_use_id);
  const events = list(content).flatMap((block): AgentEvent[] => {
    if (block.type === "text") return [{ type: "message", text: str(block.text) ?? "", within }];
    if (block.type === "thinking" || block.type === "redacted_thinking") return [{ type: "thinking" }];
    if (block.type !== "tool_use") return [];
    const call = toolCall(block.name, block.input);
    const start: AgentEvent = { type: "tool-start", id: str(block.id) ?? "", call, within };
    return call.name === "AskUserQuestion" ? [start, { type: "waiting", prompt: call.input }] : [start];
  });
  return [...estimate(usage, id), ...events];
}

function apiError(line: Json): AgentEvent[] {
  const fault = classify(contentText(obj(line.message).content), num(line.api_error_status), str(line.error));
  return line.parent_tool_use_id ? [] : [{ type: "result", fault }];
}

function toolResult(block: Json): AgentEvent[] {
  if (block.type !== "tool_result") return [];
  const output = contentText(block.content);
  return [{ type: "tool-end", id: str(block.tool_use_id) ?? "", output, failed: block.is_error === true }];
}

function system(line: Json): AgentEvent[] {
  switch (line.subtype) {
    case "init":
      return [
        { type: "session", id: str(line.session_id), model: str(line.model), provider: "anthropic" },
        { type: "turn" },
      ];
    case "api_retry": {
      const status = num(line.error_status);
      const fault = classify(`${status ?? "no"} response: ${str(line.error)}`, status);
      return [{ type: "retry", fault }, ...limit(obj(line.usage_limit).resets_at)];
    }
    case "thinking_tokens":
      return [{ type: "thinking" }];
    case "background_tasks_changed":
      return [{ type: "background", tasks: list(line.tasks).length }];
    case "session_state_changed":
      return line.state === "requires_action" ? [{ type: "waiting", prompt: "an action is required" }] : [];
    default:
      return [];
  }
}

function limit(resetsAt: unknown): AgentEvent[] {
  const seconds = num(resetsAt);
  return seconds === null || seconds > LAST_EPOCH_SECOND ? [] : [{ type: "limit", resetAt: seconds * 1000 }];
}

/** A failed request still says `subtype: "success"`; only `is_error` tells. */
function result(line: Json): AgentEvent[] {
  const denied = list(line.permission_denials).map((denial): AgentEvent => {
    const { name, input } = toolCall(denial.tool_name, denial.tool_input);
    return { type: "denied", call: `${name}: ${input}` };
  });
  const failed = line.is_error === true || str(line.subtype)?.startsWith("error");
  return [
    ...denied,
    { type: "usage", scope: "increment", usage: tokens(line.usage) },
    { type: "usage", scope: "session", usage: { costUsd: num(line.total_cost_usd) }, before: earlierCost(line) },
    { type: "result", fault: failed ? faultOf(line) : null, text: str(line.result) },
  ];
}

function faultOf(line: Json): Fault {
  const text = str(line.result);
  if (text) return classify(text, num(line.api_error_status), str(line.api_error_type));
  const errors = Array.isArray(line.errors) ? line.errors.map(str).join("; ") : "";
  const reason = line.subtype === "error_max_budget_usd" ? "cost" : "incomplete";
  return { reason, message: errors || (str(line.subtype) ?? "an error") };
}

/** The cost is the session's, across resumes. A run's first result shows how much of it came before the run. */
function earlierCost({ result_index, modelUsage, model_usage_since_last_result }: Json) {
  const cost = (models: unknown) => sum(...Object.values(obj(models)).map((model) => obj(model).costUSD));
  const [total, own] = [cost(modelUsage), cost(model_usage_since_last_result)];
  return result_index === 0 && total !== null && own !== null ? { costUsd: Math.max(0, total - own) } : undefined;
}

function estimate(usage: unknown, message: unknown): AgentEvent[] {
  return usage ? [{ type: "usage", scope: "estimate", usage: tokens(usage), message: str(message) }] : [];
}

function tokens(usage: unknown) {
  const { input_tokens, cache_read_input_tokens, cache_creation_input_tokens, output_tokens } = obj(usage);
  return {
    inputTokens: sum(input_tokens, cache_read_input_tokens, cache_creation_input_tokens),
    outputTokens: num(output_tokens),
    cachedTokens: num(cache_read_input_tokens),
  };
}
