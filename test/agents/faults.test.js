import { expect, test } from "vitest";
import { classify } from "../../src/agents/faults.ts";
import { lineParser } from "../../src/agents/parser.ts";
import { claude } from "../support/index.js";

const read = (like, line, pipe = "stdout") =>
  lineParser({ like })(typeof line === "string" ? line : JSON.stringify(line), pipe);

const WORDINGS = {
  "rate-limit": [
    "You've hit your session limit · resets 3pm (America/Bogota)",
    "You've reached your Opus limit",
    "Server is temporarily limiting requests (not your usage limit)",
    "You’ve hit your usage limit. Try again at 3:45 PM.",
    "exceeded retry limit, last status: 429 Too Many Requests",
    "You have exhausted your capacity on this model. Your quota will reset after 3h2m10s.",
    "Quota exceeded for metric: requests per minute. Please retry in 12.5s.",
    "FreeUsageLimitError",
  ],
  quota: [
    "Credit balance is too low",
    "You've hit your monthly spend limit.",
    "You're out of usage credits",
    "You're out of extra usage",
    "Your org is out of usage · add funds to continue",
    "Your seat type doesn't include extra usage",
    "Your group's usage limit is set to $0",
    "Your workspace is out of credits. Add credits to continue.",
    "You hit your spend cap set in your workspace.",
    "429: You exceeded your current quota, please check your plan",
    "[API Error: You have exhausted your daily quota on this model.]",
    "403 Key limit exceeded (total limit). Manage it in your settings",
    "400 You have reached your specified API usage limits.",
    "429 Your GLM Coding Plan package has expired",
    "403 Your team has either used all available credits or reached its monthly spending limit.",
    "400 Budget has been exceeded! Current cost: 10.2, Max budget: 10.0",
    "402 something unheard of",
  ],
  auth: [
    "Invalid API key · Fix external API key",
    "OAuth token revoked · Please run /login",
    "AWS credentials expired or invalid",
    "no response: account_on_hold",
    "Your access token could not be refreshed. Please log out and sign in again.",
    "unexpected status 401 from the provider",
    "API key not valid. Please pass a valid API key.",
  ],
  provider: [
    "API Error: 529 Overloaded",
    "Selected model is at capacity. Please try a different model.",
    "stream disconnected before completion after 401 bytes",
    "API Error: 502 the upstream was unauthorized",
    "Prompt is too long: 429000 tokens",
  ],
};

test.each(Object.entries(WORDINGS).flatMap(([reason, texts]) => texts.map((text) => [text, reason])))(
  "%j is %s",
  (message, reason) => {
    expect(classify(message)).toMatchObject({ reason, message });
  },
);

test.each([
  ["API Error: 529 Overloaded", "outage"],
  ["API Error: Unable to connect to API (ENOTFOUND)", "outage"],
  ["Request timed out.", "outage"],
  ["stream disconnected before completion", "outage"],
  ["The server had an error while processing your request", "outage"],
  ["Prompt is too long", "overflow"],
  ["400: This model's maximum context length is 60000 tokens.", "overflow"],
  ["Codex ran out of room in the model's context window.", "overflow"],
  ["The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).", "overflow"],
  ["API Error: 400 `timeout` is not a valid parameter", undefined],
  ["unexpected status 404 Not Found: no such model", undefined],
])("the kind of %j is %s", (message, kind) => {
  expect(classify(message)).toEqual({ reason: "provider", message, kind });
});

test("a 429 is an empty balance only if its words or its code say so", () => {
  expect(classify("Something went wrong", 429).reason).toBe("rate-limit");
  expect(classify("Something went wrong", 429, "insufficient_quota").reason).toBe("quota");
});

/** Each agent's lines for prose, a tool call, the tool's failure, and a successful end, all holding `text`. */
const HEALTHY = {
  claude: (text) => [
    claude.delta(text),
    claude.text(text),
    claude.call("1", text),
    { type: "user", message: { content: [{ type: "tool_result", tool_use_id: "1", content: text, is_error: true }] } },
    claude.result(text),
  ],
  codex: (text) => [
    { type: "item.completed", item: { type: "agent_message", text } },
    {
      type: "item.completed",
      item: { type: "command_execution", command: text, aggregated_output: text, status: "failed" },
    },
    { type: "turn.completed" },
  ],
  pi: (text) => [
    { type: "tool_execution_start", toolName: "bash", args: { command: text } },
    { type: "tool_execution_end", isError: true, result: { content: [{ type: "text", text }] } },
    { type: "message_end", message: { role: "assistant", stopReason: "stop", content: [{ type: "text", text }] } },
  ],
  opencode: (text) => [
    { type: "text", part: { text } },
    { type: "tool_use", part: { tool: "bash", state: { status: "error", input: { command: text }, error: text } } },
    { type: "step_finish", part: { reason: "stop" } },
  ],
  gemini: (text) => [
    { type: "message", role: "assistant", delta: true, content: text },
    { type: "tool_result", status: "error", output: text, error: { type: "execution_failed", message: text } },
    { type: "result", status: "success" },
  ],
};

test.each(Object.keys(HEALTHY))("error words in %s's prose and tool calls never count", (agent) => {
  const lookalikes = ["Loop detected", JSON.stringify(claude.failure("Credit balance is too low", 400))];
  for (const text of [...Object.values(WORDINGS).flat(), ...lookalikes]) {
    const events = HEALTHY[agent](text).flatMap((line) => read(agent, line));
    expect(events.filter(({ fault, type }) => fault || ["limit", "denied", "noise"].includes(type))).toEqual([]);
    expect(events.at(-1)).toMatchObject({ type: "result", fault: null });
  }
});

test("a command that opencode logs is never read as the log's own words", () => {
  const command = "echo permission requested: edit; auto-rejecting message=loop";
  const line = `timestamp=2026-01-01T00:00:00Z level=INFO message=evaluated permission=bash pattern="${command}"`;
  expect(read("opencode", line, "stderr")).toMatchObject([
    { type: "logged-call", call: { input: command } },
    { type: "answered" },
  ]);
});

test("claude's reset time is taken only from a limit that stops it", () => {
  const event = (info) => read("claude", { type: "rate_limit_event", rate_limit_info: { resetsAt: 1800, ...info } });
  const limit = { type: "limit", resetAt: 1_800_000 };
  expect(event({ status: "rejected" })).toEqual([limit]);
  expect(event({ status: "allowed_warning" })).toMatchObject([{ type: "noise" }]);
  expect(event({ status: "rejected", isUsingOverage: true })).toMatchObject([{ type: "noise" }]);
  const retry = { type: "system", subtype: "api_retry", error_status: 429, usage_limit: { resets_at: 1800 } };
  expect(read("claude", retry)).toMatchObject([{ type: "retry", fault: { reason: "rate-limit" } }, limit]);
});

test("claude waits for a person on a permission request, and on a state that needs action", () => {
  const request = { type: "control_request", request: { subtype: "can_use_tool", tool_name: "Bash" } };
  const state = (state) => read("claude", { type: "system", subtype: "session_state_changed", state });
  expect(read("claude", request)).toEqual([{ type: "waiting", prompt: "permission for Bash" }]);
  expect(state("requires_action")).toMatchObject([{ type: "waiting" }]);
  expect(state("idle")).toMatchObject([{ type: "noise" }]);
});

test("codex's web search, which has no status, has not failed", () => {
  const line = { type: "item.completed", item: { id: "1", type: "web_search", query: "statecharts" } };
  expect(read("codex", line)).toMatchObject([{ type: "tool-end", failed: false }]);
});

test.each([
  ['CreateProcess { message: "Rejected(\\"`rm -rf build` rejected: blocked by policy\\")" }', "rm -rf build"],
  ['CreateProcess { message: "Rejected(\\"approval request failed\\")" }', "approval request failed"],
])("codex's log of %s is a denial", (error, call) => {
  const line = `2026-01-01T00:00:00Z ERROR codex_core::tools::router: error=exec_command failed: ${error}`;
  expect(read("codex", line, "stderr")).toEqual([{ type: "denied", call }]);
});
