// Sub-agents, servers, pauses, polls and loops, each under the default budgets.

import { describe, expect, test } from "vitest";
import { NO_USAGE } from "../../src/contract/usage.ts";
import { replay } from "../../src/inspect/replay.ts";
import { attentionOf } from "../../src/machines/worker/activity.ts";
import { usageOf } from "../../src/machines/worker/meter.ts";
import { resolveProfile } from "../../src/settings/resolve.ts";
import { claude } from "../support/index.js";

const MINUTE = 60_000;
const { init, delta, text, call, answer, result } = claude;
const system = (subtype, more) => ({ type: "system", subtype, ...more });
const below = (parent, line) => ({ ...line, parent_tool_use_id: parent });
const failed = (id, content) => ({
  type: "user",
  message: { content: [{ type: "tool_result", tool_use_id: id, content, is_error: true }] },
});
const eachMinute = (count, lines, from = 1) => Array.from({ length: count }, (_, n) => [from + n, ...lines(n)]);

/** Rows are `[minute, ...lines]`: objects go to stdout, and strings to stderr. After the last, the agent is silent. */
async function watch(agent, rows, { budgets, ...more } = {}) {
  const lines = rows.flatMap(([minute, ...printed]) =>
    printed.map((line) => ({
      t: minute * MINUTE,
      ...(typeof line === "string" ? { stream: "stderr", line } : { stream: "stdout", line: JSON.stringify(line) }),
    })),
  );
  const profile = resolveProfile({ agent, budgets }, { config: {}, serve: {} });
  const spec = { ...profile, id: "run", agent, model: null, prices: {}, sessionUsage: NO_USAGE, ...more };
  const run = await replay({ lines, end: { t: lines.at(-1).t, exit: null, cutOff: true } }, spec, 0);
  return { run, ending: `${run.end.reason ?? run.end.outcome} at ${Math.floor(run.kill.ms / MINUTE)}` };
}

const command = (type, id, command) => ({ type, item: { id, type: "command_execution", command } });
const runs = (id) => [command("item.started", id, `echo ${id}`), command("item.completed", id, `echo ${id}`)];

const log = (fields) => `timestamp=2026-01-01T00:00:00Z level=INFO message=${fields}`;
const DELEGATES = [log("evaluated permission=task pattern=general"), log("created id=child parentID=main")];
const step = (permission, pattern, session = "child") => [
  log(`loop session.id=${session}`),
  log(`stream session.id=${session} small=false mode=subagent`),
  log(`evaluated permission=${permission} pattern="${pattern}"`),
];
const ASKS = [
  log("evaluated permission=external_directory pattern=/data/*"),
  log("asking id=per_1 permission=external_directory"),
];

const LAUNCH = [
  call("a", "agent"),
  system("background_tasks_changed", { tasks: [{}] }),
  { ...answer("a", "launched"), tool_use_result: { status: "async_launched" } },
];
const report = (tool_uses) => system("task_progress", { tool_use_id: "a", usage: { tool_uses } });
const poll = (n) => [call(`${n}`, "sleep 30; ls dist"), answer(`${n}`, "building")];
const retest = (output) => (n) => [call(`${n}`, "npm test"), failed(`${n}`, output(n))];
const ASKED = { type: "control_request", request_id: "q", request: { tool_use_id: "a" } };

describe("claude", () => {
  test.each([
    [
      "life two levels down renews the calls above it",
      [
        [1, call("a", "agent"), below("a", call("b", "agent"))],
        ...eachMinute(50, (n) => [below("b", call(`${n}`, `cat ${n}`)), below("b", answer(`${n}`, ""))], 2),
      ],
      "tool at 81",
    ],
    [
      "one sub-agent's loop shows beside another's work",
      [
        [0, call("a", "agent"), call("b", "agent")],
        ...eachMinute(30, (n) => [
          ...[call(`a${n}`, "ls"), answer(`a${n}`, "")].map((line) => below("a", line)),
          ...[call(`b${n}`, `ls ${n}`), answer(`b${n}`, "")].map((line) => below("b", line)),
        ]),
      ],
      "looping at 10",
    ],
    ["reports that rise are life", [[0, ...LAUNCH], ...eachMinute(50, (n) => [report(n)])], "tool at 80"],
    ["reports that stand still are not", [[0, ...LAUNCH], ...eachMinute(50, () => [report(1)])], "tool at 31"],
    [
      "a hang shows once the background sub-agent has ended",
      [
        [0, ...LAUNCH],
        [20, system("task_notification", { tool_use_id: "a" })],
      ],
      "no-progress at 30",
    ],
    [
      "compaction that only announces itself ends with the tool budget",
      [[0, text("So.")], ...eachMinute(50, () => [system("status", { status: "compacting" })])],
      "tool at 31",
    ],
    [
      "the wait for the first token begins after a slow hook",
      [
        [0, system("hook_started", { hook_id: "h" })],
        [20, system("hook_response", { hook_id: "h" }), init()],
      ],
      "first-token at 23",
    ],
    [
      "a hook that never answers is forgotten when the model goes on",
      [[0, system("hook_started", { hook_id: "h" })], ...eachMinute(50, (n) => [text(`${n}`)])],
      "no-progress at 60",
    ],
    [
      "polls of a background task are no loop",
      [[0, system("background_tasks_changed", { tasks: [{}] })], ...eachMinute(60, poll)],
      "no-progress at 70",
    ],
    [
      "other polls with one result share one tool budget",
      eachMinute(60, poll).flatMap(([minute, start, end]) => [
        [minute, start],
        [minute + 0.6, end],
      ]),
      "tool at 32",
    ],
    ...[
      (n) => `1 failing. Time: 1.${n}s`,
      (n) => `===${"=".repeat(n % 3)} 1 failed in ${n + 5}.2s (0:00:${n + 10}) ===`,
      (n) => `not ok 1\n# duration_ms ${n}.123`,
      (n) => `2026-01-01T10:00:${n + 10}Z connect ECONNREFUSED 127.0.0.1:${40_000 + n}`,
      (n) =>
        `<Job at 0x7f00${n + 10}> pid ${n} in /tmp/run-${n}/a.py, request 0a1b2c3d-0000-4000-8000-0000000000${n + 10}`,
    ].map((output) => [
      `a failure like ${JSON.stringify(output(1))} repeats`,
      eachMinute(30, retest(output)),
      "looping at 10",
    ]),
    [
      "a failure whose count falls is progress",
      eachMinute(
        30,
        retest((n) => `${40 - n} failing at a.js:${n}:10. Time: 1.${n}s`),
      ),
      "no-progress at 40",
    ],
    [
      "twenty files read again after each compaction, in any order, are a loop",
      eachMinute(30, (round) => [
        ...Array.from({ length: 20 }, (_, n) => [call("c", `cat ${(n + round * round) % 20}`), answer("c", "")]).flat(),
        text(`Summary ${round}`),
      ]),
      "looping at 11",
    ],
    ["a sentence without end", eachMinute(30, () => [delta("The work is complete now. ".repeat(20))]), "looping at 6"],
    [
      "a long passage without end",
      eachMinute(30, () => [delta(Array.from({ length: 400 }, (_, n) => `word${n}`).join(" "))]),
      "looping at 10",
    ],
    ["a table of equal rows is no loop", eachMinute(30, () => [delta("| ok | ok |\n")]), "no-progress at 40"],
    [
      "a parallel call's end leaves a request open",
      [
        [1, call("a", "rm x"), call("b", "ls"), ASKED],
        [2, answer("b", "x"), call("c", "pwd")],
      ],
      "blocked at 11",
    ],
    [
      "its own call's end closes it",
      [
        [1, call("a", "rm x"), call("b", "ls"), ASKED],
        [2, answer("a", "")],
      ],
      "tool at 31",
    ],
  ])("%s", async (_, rows, expected) => {
    expect((await watch("claude", rows)).ending).toBe(expected);
  });

  test("a sub-agent's words are never the final message", async () => {
    const { run } = await watch("claude", [[1, text("Mine."), below("a", text("Not mine.")), result("")]]);
    expect(run.progress.text).toBe("Mine.");
  });

  test.each([
    ["seven turns of failed calls", (n) => n, 7, "failing"],
    ["six", (n) => n, 6, null],
    ["one turn of twelve", () => 0, 12, null],
  ])("attention after %s", async (_, replyOf, count, attention) => {
    const guess = (n) => ({
      type: "assistant",
      message: { ...call(`${n}`, `try ${n}`).message, id: `m${replyOf(n)}` },
    });
    const { run } = await watch(
      "claude",
      eachMinute(count, (n) => [guess(n), failed(`${n}`, "no")]),
    );
    expect(attentionOf(run, count * MINUTE)).toBe(attention);
  });
});

describe("codex", () => {
  const SERVER = command("item.started", "server", "npm run dev");

  test("a server that it has moved on from neither kills the run nor hides a hang", async () => {
    expect((await watch("codex", [[0, SERVER], ...eachMinute(50, runs)])).ending).toBe("no-progress at 60");
  });

  test("a command that it only talks about, or starts beside another, keeps the tool budget", async () => {
    const message = { type: "item.completed", item: { type: "agent_message", text: "Still running." } };
    const rows = [
      [0, SERVER, ...runs("a")],
      [20, message],
    ];
    expect((await watch("codex", rows)).ending).toBe("tool at 50");
  });
});

describe("opencode", () => {
  const overflow = { type: "error", error: { name: "ContextOverflowError", data: { message: "Too long." } } };

  test.each([
    ["a sub-agent's loop", [[0, ...DELEGATES], ...eachMinute(30, () => step("bash", "ls"))], "looping at 11"],
    [
      "a sub-agent's edits of one file, which its log cannot tell apart",
      [[0, ...DELEGATES], ...eachMinute(50, () => step("edit", "a.js"))],
      "tool at 80",
    ],
    [
      "sub-agents that each run one command once",
      [[0, ...DELEGATES], ...eachMinute(20, (n) => [log(`created id=${n} parentID=main`), ...step("bash", "ls", n)])],
      "tool at 31",
    ],
    [
      "a question, beside another call's end and a late message",
      [
        [1, ...ASKS],
        [2, { type: "tool_use", part: { callID: "b", tool: "read" } }, { type: "text", part: { text: "So." } }],
      ],
      "blocked at 11",
    ],
    ["a request that it rejects", [[1, ...ASKS, "! permission requested: x; auto-rejecting"]], "tool at 31"],
    ["a request that --auto grants", [[1, ...ASKS, log("evaluated permission=bash pattern=make")]], "tool at 31"],
    [
      "the end of its summary is not the end of the task",
      [
        [1, overflow, log("stream session.id=main agent=compaction")],
        [20, { type: "step_start" }, { type: "step_finish", part: { reason: "stop" } }],
      ],
      "no-progress at 30",
    ],
  ])("%s", async (_, rows, expected) => {
    expect((await watch("opencode", rows)).ending).toBe(expected);
  });

  test.each([
    [1100, 100],
    [1130, 130],
  ])("with a total of %i, reasoning is counted once", async (total, outputTokens) => {
    const tokens = { total, input: 1000, output: 100, reasoning: 30 };
    const { run } = await watch("opencode", [[1, { type: "step_finish", part: { reason: "stop", tokens } }]]);
    expect(usageOf(run).outputTokens).toBe(outputTokens);
  });
});

describe("list prices", () => {
  const opened = (model) => [0, { ...init(), model }];
  const reply = (id, input_tokens, model) => ({ type: "assistant", message: { id, model, usage: { input_tokens } } });

  test("stop a run at its cost budget as its sub-agents spend, each message counted once", async () => {
    const spend = (n) => ["a", "b", "a", "b"].map((agent) => below(agent, reply(`${agent}${n}`, 100_000)));
    const rows = [opened("claude-sonnet-4-5[1m]"), [0, call("a", "agent")], ...eachMinute(9, spend)];
    const { run, ending } = await watch("claude", rows, { budgets: { cost: 2 } });
    expect(ending).toBe("cost at 4");
    // At $3 a million. One request of this size would be at the rate for long prompts, which is double.
    expect(usageOf(run)).toMatchObject({ inputTokens: 800_000, costUsd: expect.closeTo(2.4, 9) });
  });

  test("have a higher rate for one long request", async () => {
    const { run } = await watch("claude", [opened("claude-sonnet-4-5"), [1, reply("m", 300_000)]]);
    expect(usageOf(run).costUsd).toBeCloseTo(1.8, 9);
  });

  test("give no cost to a run that is only partly priced", async () => {
    const rows = [opened("unheard-of"), [1, reply("m", 10), below("a", reply("n", 10, "claude-haiku-4-5"))]];
    expect(usageOf((await watch("claude", rows)).run)).toMatchObject({ inputTokens: 20, costUsd: null });
  });

  test("price codex's totals at the rate for short requests", async () => {
    const cost = async (input_tokens) => {
      const rows = [[1, { type: "turn.completed", usage: { input_tokens } }]];
      return usageOf((await watch("codex", rows, { model: "gpt-5.5" })).run).costUsd;
    };
    expect(await cost(1000)).toBeGreaterThan(0);
    expect(await cost(3_000_000)).toBeCloseTo(3000 * (await cost(1000)), 6);
  });
});
