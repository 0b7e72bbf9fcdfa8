import type { Adapter, Json } from "./adapter.ts";
import { COMPACTION, contentText, list, num, obj, option, stateIn, str, toolCall } from "./adapter.ts";
import { messageUsage, reportedUsage, resultUsage } from "./claude-usage.ts";
import type { AgentEvent, Fault, ToolCall } from "./events.ts";
import { classify } from "./faults.ts";
import { claudeWindows, LAST_EPOCH_SECOND } from "./usage-windows.ts";

const PERMISSIONS = {
  edit: ["--permission-mode", "acceptEdits"],
  shell: ["--allowedTools", "Bash", "--permission-mode", "acceptEdits"],
  full: ["--dangerously-skip-permissions"],
};

/** Tools that do nothing but wait. */
const WAITS = new Map<string, ToolCall["waits"]>([
  ["TaskOutput", "task"],
  ["Sleep", "sleep"],
  ["ScheduleWakeup", "sleep"],
]);

export const claude: Adapter = {
  printsDeltas: true,
  streamingFlag: /--output-format[ =]stream-json/,
  billingKeys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
  login: {
    args: ["auth", "status", "--json"],
    signedOut: /"loggedIn": ?false/,
    command: "claude auth login",
  },
  state: (env, home) => stateIn(env.CLAUDE_CONFIG_DIR || `${home}/.claude`, ["settings.json", "hooks", "plugins"]),
  args: ({ model, permissions, args }, resume) => [
    ...["-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"],
    ...PERMISSIONS[permissions],
    ...option("--model", model),
    ...option("--resume", resume),
    ...args,
  ],
  interactiveArgs: (session) => ["--resume", session],

  parse(line) {
    const within = str(line.parent_tool_use_id);
    switch (line.type) {
      case "stream_event":
        return streamEvent(line, within);
      case "assistant":
        if (!line.is_api_error_message && !line.error) return assistant(obj(line.message), within);
        // A sub-agent's error comes back to the main agent as a call's result, and the run goes on.
        return within ? [] : [{ type: "result", fault: apiError(line) }];
      case "user":
        return list(obj(line.message).content).flatMap((block) => toolResult(block, obj(line.tool_use_result), within));
      case "system":
        return system(line, within);
      case "result":
        return result(line);
      // Apart from a sub-agent's retries these are heartbeats, which come for a stuck tool too.
      case "tool_progress": {
        if (!line.subagent_retry) return [];
        const { error_status, error_category } = obj(line.subagent_retry);
        return [retry(error_status, error_category, within ?? str(line.tool_use_id))];
      }
      case "command_lifecycle":
        return line.wakeup_source && line.state === "started" ? [{ type: "wake-up", pending: false }] : [];
      case "control_request": {
        const { tool_name, tool_use_id } = obj(line.request);
        const prompt = `permission for ${str(tool_name) ?? "a tool"}`;
        return [{ type: "waiting", prompt, id: str(line.request_id), callId: str(tool_use_id) }];
      }
      case "control_response":
      case "control_cancel_request":
        return [{ type: "answered", id: str(line.request_id) ?? str(obj(line.response).request_id) ?? "" }];
      case "rate_limit_event": {
        // An account that pays for extra usage is "rejected" too, and goes on working.
        const info = obj(line.rate_limit_info);
        return [
          ...claudeWindows(info),
          ...(info.status === "rejected" && !info.isUsingOverage ? limit(info.resetsAt) : []),
        ];
      }
      default:
        return [];
    }
  },
};

function streamEvent(line: Json, within: string | undefined): AgentEvent[] {
  const event = obj(line.event);
  switch (event.type) {
    case "content_block_delta": {
      const delta = obj(event.delta);
      if (delta.type === "thinking_delta" || delta.type === "signature_delta") return [{ type: "thinking", within }];
      return [{ type: "text", text: (!within && str(delta.text)) || "", within }];
    }
    case "message_start":
      return messageUsage(obj(event.message), within);
    case "message_delta":
      return messageUsage({ usage: event.usage, id: line.api_message_id }, within);
    default:
      return [];
  }
}

/** Each block of a reply comes on a line of its own, under the reply's id. */
function assistant(message: Json, within: string | undefined): AgentEvent[] {
  const replyId = str(message.id);
  const events = list(message.content).flatMap((block): AgentEvent[] => {
    if (block.type === "text") return [{ type: "message", text: str(block.text) ?? "", within }];
    if (block.type === "thinking" || block.type === "redacted_thinking") return [{ type: "thinking", within }];
    if (block.type !== "tool_use") return [];
    const id = str(block.id) ?? "";
    const call = toolCall(block.name, block.input);
    if (obj(block.input).block !== false) call.waits ??= WAITS.get(call.name);
    const events: AgentEvent[] = replyId ? [{ type: "reply", id: replyId, within }] : [];
    events.push({ type: "tool-start", id, call, within });
    if (call.name === "AskUserQuestion") events.push({ type: "waiting", prompt: call.input, id, callId: id });
    return events;
  });
  return [...messageUsage(message, within), ...events];
}

function apiError(line: Json): Fault {
  return classify(contentText(obj(line.message).content), num(line.api_error_status), str(line.error));
}

function toolResult(block: Json, details: Json, within: string | undefined): AgentEvent[] {
  if (block.type !== "tool_result") return [];
  const end: AgentEvent = {
    type: "tool-end",
    id: str(block.tool_use_id) ?? "",
    output: contentText(block.content),
    failed: block.is_error === true,
    within,
    launched: details.status === "async_launched",
  };
  return "scheduledFor" in details ? [end, { type: "wake-up", pending: Boolean(details.scheduledFor) }] : [end];
}

function system(line: Json, within: string | undefined): AgentEvent[] {
  const callId = str(line.tool_use_id);
  switch (line.subtype) {
    case "init":
      return [
        { type: "session", id: str(line.session_id), model: str(line.model), provider: "anthropic" },
        { type: "turn" },
      ];
    case "api_retry":
      return [retry(line.error_status, line.error, within), ...limit(obj(line.usage_limit).resets_at)];
    case "thinking_tokens":
      return [{ type: "thinking", within }];
    case "status":
      if (line.status !== "compacting") return line.status === null ? [{ type: "pause-end", id: "compaction" }] : [];
      return [{ type: "pause-start", id: "compaction", call: COMPACTION }];
    case "compact_boundary":
      return [{ type: "pause-end", id: "compaction" }];
    case "hook_started": {
      const call = { name: "hook", input: str(line.hook_name) ?? "" };
      return [{ type: "pause-start", id: str(line.hook_id) ?? "hook", call }];
    }
    case "hook_response":
      return [{ type: "pause-end", id: str(line.hook_id) ?? "hook" }];
    case "background_tasks_changed":
      return [{ type: "background", tasks: list(line.tasks).length }];
    case "task_progress": {
      const agent = callId ?? str(line.task_id) ?? "";
      const counters = `${num(obj(line.usage).tool_uses)} ${num(obj(line.usage).total_tokens)}`;
      return [{ type: "subagent-progress", within: agent, counters }, reportedUsage(line.usage, agent)];
    }
    case "task_notification":
      return [{ type: "subagent-end", within: callId ?? str(line.task_id) ?? "" }];
    case "permission_denied":
      return [{ type: "denied", call: str(line.tool_name) ?? "a tool", callId }];
    case "session_state_changed":
      return line.state === "requires_action" ? [{ type: "waiting", prompt: "an action is required" }] : [];
    default:
      return [];
  }
}

function retry(httpStatus: unknown, error: unknown, within: string | undefined): AgentEvent {
  const status = num(httpStatus);
  return { type: "retry", fault: classify(`${status ?? "no"} response: ${str(error)}`, status), within };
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
    ...resultUsage(line),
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
