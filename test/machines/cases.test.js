// Missed hangs and wrongful kills pull against each other, so all of these run under one configuration: the default.

import { describe, expect, test } from "vitest";
import { NO_USAGE } from "../../src/contract/usage.ts";
import { replay } from "../../src/inspect/replay.ts";
import { resolveProfile } from "../../src/settings/resolve.ts";
import { claude } from "../support/index.js";

const MINUTE = 60_000;
const { init, delta, text, call, answer, result, failure } = claude;
const system = (subtype, more) => ({ type: "system", subtype, ...more });
const ping = { type: "stream_event", event: { type: "ping" } };
const thought = { type: "stream_event", event: { type: "content_block_delta", delta: { type: "thinking_delta" } } };
const retry = (status, error = "server_error") => system("api_retry", { error_status: status, error });
const background = (count) => system("background_tasks_changed", { tasks: Array(count).fill({ task_id: "server" }) });
const heartbeat = { type: "tool_progress", tool_use_id: "a" };

const codex = {
  start: [{ type: "thread.started", thread_id: "thread" }, { type: "turn.started" }],
  error: (message) => ({ type: "error", message }),
  text: (text) => ({ type: "item.completed", item: { id: "item", type: "agent_message", text } }),
  done: { type: "turn.completed", usage: {} },
};

/** Lines are `[minute, ...objects]`. Without `exit`, the process stays alive and silent after the last. */
async function verdict(lines, { agent = "claude", exit } = {}) {
  const opened = [[0, ...(agent === "codex" ? codex.start : [init()])], ...lines];
  const recorded = opened.flatMap(([minute, ...printed]) =>
    printed.map((line) => ({
      t: minute * MINUTE,
      stream: "stdout",
      line: typeof line === "string" ? line : JSON.stringify(line),
    })),
  );
  const end = { t: recorded.at(-1).t + 1, exit: exit ?? null, cutOff: exit === undefined };
  const profile = resolveProfile({ agent }, { config: {}, serve: {} });
  const spec = { ...profile, id: "run", agent, model: null, prices: {}, sessionUsage: NO_USAGE };
  const run = await replay({ lines: recorded, end }, spec, 0);
  return { ...run.end, minute: run.kill && run.kill.ms / MINUTE, warnings: run.warnings };
}

/** One line each minute, from minute 1. */
const eachMinute = (count, printed) => Array.from({ length: count }, (_, index) => [index + 1, ...printed(index)]);

const killed = (reason, minute, more) => ({ outcome: "killed", reason, minute, ...more });
const naming = (words) => ({ detail: expect.stringContaining(words) });
const UNTOUCHED = { outcome: "succeeded", minute: null, warnings: [] };

describe("must end", () => {
  test.each([
    ["silent from the start", [], killed("first-token", 3)],
    [
      "only banners, status lines and pings",
      eachMinute(30, () => ["Welcome!", system("status", { status: "requesting" }), ping]),
      killed("first-token", 3),
    ],
    [
      "silent after a tool result",
      [
        [1, call("a", "ls")],
        [2, answer("a", "src")],
      ],
      killed("no-progress", 12),
    ],
    [
      "a tool call that never returns, though the CLI prints heartbeats",
      [[0.5, call("a", "tail -f log")], ...eachMinute(60, () => [heartbeat])],
      killed("tool", 30.5, naming("tail -f log")),
    ],
    [
      "one of several parallel calls that never returns",
      [
        [1, call("a", "ls"), call("b", "npm run dev")],
        [2, answer("a", "src")],
      ],
      killed("tool", 31, naming("npm run dev")),
    ],
    ["reasoning for an hour with no text or call", eachMinute(60, () => [thought]), killed("thinking", 21)],
    ["retrying for ever", eachMinute(60, () => [retry(500)]), killed("provider", 11)],
    [
      "a stream that drops and restarts for ever",
      eachMinute(60, () => [delta("I will"), retry(null)]),
      killed("provider", 11),
    ],
    [
      "the same call and result under fresh ids",
      eachMinute(60, (index) => [call(`id-${index}`, "cat a"), answer(`id-${index}`, "same")]),
      killed("looping", 10),
    ],
    [
      "a short cycle of calls",
      eachMinute(60, (index) => [call(`id-${index}`, `cat ${index % 2}`), answer(`id-${index}`, "same")]),
      killed("looping", 20),
    ],
    [
      "a process that stays after its final result, as a success",
      [[1, text("Done."), result()]],
      { outcome: "succeeded", minute: 70_000 / MINUTE, warnings: [expect.stringContaining("still there")] },
    ],
    [
      "a process that goes silent in a new turn after a failed one, and not as a success",
      [
        [1, failure("API Error: 500", 500)],
        [1.1, init()],
      ],
      killed("first-token", 3),
    ],
    [
      "a rejected key, at once",
      eachMinute(60, () => [retry(401, "authentication_failed")]),
      { outcome: "failed", reason: "auth", minute: 1 },
    ],
    [
      "an empty balance, at once",
      eachMinute(60, () => [retry(429, "billing_error")]),
      { outcome: "failed", reason: "quota", minute: 1 },
    ],
  ])("%s", async (_, lines, expected) => {
    expect(await verdict(lines)).toMatchObject(expected);
  });

  test.each([
    ["claude", "a result whose subtype is success", [failure("API Error: 500 overloaded", 500)]],
    ["claude", "a last word that is a retry", [retry(500)]],
    ["codex", "a failed turn", [{ type: "turn.failed", error: { message: "stream disconnected" } }]],
  ])("as a failure, exit 0 after a provider error: %s, %s", async (agent, _, printed) => {
    expect(await verdict([[1, ...printed]], { agent, exit: 0 })).toMatchObject({
      outcome: "failed",
      reason: "provider",
    });
  });
});

describe("must survive", () => {
  const ERRORS = "API Error: 401 invalid API key. 429 rate limit, quota exceeded. Reconnecting... 1/5";

  test.each([
    [
      "a slow start inside the budget",
      [
        [1, ping],
        [2.99, delta("Hello")],
      ],
    ],
    [
      "a quiet test suite longer than noProgress",
      [
        [1, call("a", "npm test")],
        [30, answer("a", "passed")],
      ],
    ],
    [
      "parallel calls, some finishing before others",
      [
        [1, call("a", "npm test"), call("b", "ls")],
        [2, answer("b", "src")],
        [20, call("c", "make")],
        [25, answer("a", "ok")],
        [45, answer("c", "ok")],
      ],
    ],
    ["several minutes of reasoning deltas", eachMinute(19, () => [thought])],
    [
      "long reasoning between calls",
      eachMinute(60, (index) => (index % 15 ? [thought] : [call(`${index}`, `cat ${index}`), answer(`${index}`, "")])),
    ],
    [
      "a few announced retries, for longer than firstToken",
      [...eachMinute(8, () => [retry(529)]), [10, text("Back.")], [19, delta("More")]],
    ],
    [
      "polling with one command whose result changes",
      eachMinute(60, (index) => [call(`id-${index}`, "gh run view"), answer(`id-${index}`, `${index} minutes`)]),
    ],
    [
      "a result while background tasks are pending",
      [
        [1, background(1), text("Waiting."), result()],
        [25, background(0), init()],
        [30, delta("Built")],
      ],
    ],
    [
      "error words in prose and in a tool's output",
      [
        [1, text(ERRORS), call("a", "cat log")],
        [2, answer("a", ERRORS), ERRORS],
      ],
    ],
  ])("%s", async (_, lines) => {
    const finished = [...lines, [lines.at(-1)[0] + 0.5, text("Done."), result()]];
    expect(await verdict(finished, { exit: 0 })).toMatchObject(UNTOUCHED);
  });

  test("a reconnect notice that recovers", async () => {
    const lines = [
      [1, codex.error("Reconnecting... 1/5 (stream disconnected)")],
      [9, codex.text("Back.")],
      [18, codex.done],
    ];
    expect(await verdict(lines, { agent: "codex", exit: 0 })).toMatchObject(UNTOUCHED);
  });

  test("a sub-agent that speaks and calls in the background does not take the result away", async () => {
    const heard = [text("Working."), call("b", "sleep 9999")].map((line) => ({ ...line, parent_tool_use_id: "a" }));
    const lines = [
      [1, background(1), text("Done."), result()],
      [2, ...heard],
    ];
    expect(await verdict(lines)).toMatchObject({ outcome: "succeeded", minute: 32 });
  });

  test("background tasks that never end: after the tool budget the last result stands, with a warning", async () => {
    expect(await verdict([[1, background(1), text("Done."), result()]])).toMatchObject({
      outcome: "succeeded",
      minute: 31,
      warnings: [expect.stringContaining("Background tasks")],
    });
  });
});
