import { existsSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { describe, expect, test } from "vitest";
import { resetTime } from "../../src/agents/reset-time.ts";
import { withoutNesting } from "../../src/secrets/environments.ts";
import { REPLY, SILENCE } from "../support/model-server.js";
import { AGENTS, realAgent } from "../support/real-agents.js";

const NAMES = process.env.UNWEDGE_TEST_AGENTS === "all" ? Object.keys(AGENTS) : ["claude", "codex", "pi"];
const among = (...names) => NAMES.filter((name) => names.includes(name));

const DONE = { text: "All done." };

/** The usage of so many replies. codex's model has no price, and gemini's has its list price. */
function usageOf(name, replies) {
  const [fresh, cached, output] = name === "gemini" ? [1.25, 0.125, 10] : [3, 0.3, 15];
  const dollars = (replies * (REPLY.fresh * fresh + REPLY.cached * cached + REPLY.output * output)) / 1e6;
  return {
    inputTokens: replies * (REPLY.fresh + REPLY.cached),
    outputTokens: replies * REPLY.output,
    cachedTokens: replies * REPLY.cached,
    costUsd: name === "codex" ? null : expect.closeTo(dollars, 9),
  };
}

describe.each(NAMES)("%s", (name) => {
  test("writes a file at the default permissions, and a resumed run counts only its own usage", async () => {
    const { box, requests, run } = await realAgent(name, (agent, box) => [
      agent.write(join(box.dir, "note.txt"), "hello\n"),
      DONE,
    ]);
    const first = await run("Write the note.");
    expect(first.runs).toMatchObject([{ outcome: "succeeded", usage: usageOf(name, 2), warnings: [] }]);
    expect(first.exitCode).toBe(0);
    expect(box.read("note.txt")).toBe("hello\n");

    const { sessionId } = first.runs[0];
    const second = await run("--resume", sessionId, "--permissions", "shell", "Anything else?");
    expect(second.runs).toMatchObject([{ outcome: "succeeded", sessionId, usage: usageOf(name, 1) }]);
    expect(requests.at(-1).text).toMatch(/Write the note\..*All done\..*Anything else\?/);
    expect(requests.map(({ model }) => model)).toEqual(Array(3).fill(AGENTS[name].model.split("/").at(-1)));
  });

  test("leaves no process when it is killed during a tool call", async () => {
    const command = "sh hang.sh";
    // One child leaves the session and ignores SIGTERM, so the CLI's own clean-up cannot be what ends it.
    const hang = `setsid sh -c 'trap "" TERM; env > started; exec sleep 600' & sleep 600`;
    const { box, run } = await realAgent(name, (agent) => [agent.shell(command), SILENCE], {
      files: { "hang.sh": hang },
    });
    const task = await run("--permissions", "shell", "--tool", "4s", "--grace", "1s", "Run it.");
    expect(task.runs).toMatchObject([{ outcome: "killed", reason: "tool", detail: expect.stringContaining(command) }]);
    // The tool carries the marks by which the sandbox looks for survivors.
    const seen = parseEnv(box.read("started"));
    expect(seen).toMatchObject({ SANDBOX: box.base, UNWEDGE_RUN_ID: task.runs[0].id });
    // An agent that this tool started through unwedge would inherit no trace of the outer session.
    const inherited = Object.keys(withoutNesting(seen));
    expect(inherited.filter((name) => /SESSION_(ID|FILE)|THREAD|CHILD|_PID$|^AI_AGENT$/.test(name))).toEqual([]);
    expect(box.processes(true)).toEqual([]);
  });

  test("takes full permissions, unless it is claude as root, whose refusal is reported", async () => {
    const { box, run } = await realAgent(name, (agent) => [agent.shell('echo ran > "$OUT/outside"'), DONE]);
    const task = await run("--permissions", "full", "Run it.");
    if (name === "claude" && process.getuid() === 0) {
      expect(task.runs).toMatchObject([{ reason: "exit", detail: expect.stringContaining("root") }]);
      return;
    }
    expect(task.runs).toMatchObject([{ outcome: "succeeded", warnings: [] }]);
    expect(box.recorded("outside")).toEqual(["ran"]);
  });

  test("fails as auth when its key is rejected", async () => {
    // gemini's result has the provider's words and no status. For the others, the status must do.
    const message = name === "gemini" ? "API key not valid." : "Who are you?";
    const error = { type: "authentication_error", code: 401, message };
    const { run } = await realAgent(name, () => [{ status: 401, error }]);
    expect(await run("--retries", "1", "Say something.")).toMatchObject({ exitCode: 1, runs: [{ reason: "auth" }] });
  });
});

// They wait side by side, for long enough that each can start and make its request on a busy machine.
test("each is killed as first-token when the server never answers", async () => {
  const killed = async (name) => {
    const { box, requests, run } = await realAgent(name, () => [SILENCE]);
    const task = await run("--first-token", NAMES.length > 3 ? "45s" : "12s", "Say something.");
    expect(task, name).toMatchObject({ exitCode: 124, runs: [{ outcome: "killed", reason: "first-token" }] });
    expect(requests[0]?.text, name).toContain("Say something.");
    expect(box.processes(true), name).toEqual([]);
  };
  await Promise.all(NAMES.map(killed));
});

test.each(["claude", "codex"])("%s's own words for a usage limit give its reset time", async (name) => {
  const seconds = Math.floor(Date.now() / 60_000) * 60 + 3 * 86_400;
  const refusal = {
    claude: {
      error: { type: "rate_limit_error", message: "No." },
      headers: {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-representative-claim": "seven_day",
        "anthropic-ratelimit-unified-reset": seconds,
      },
    },
    codex: { error: { type: "usage_limit_reached", plan_type: "plus", resets_at: seconds } },
  };
  // claude has usage limits only under a subscription's token.
  const env = { TZ: "Asia/Kathmandu", ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "dummy" };
  const { run } = await realAgent(name, () => [{ status: 429, ...refusal[name] }], { env });
  const { reason, detail } = await run("Say something.");
  expect(reason).toBe("rate-limit");
  expect(resetTime(detail, Date.now(), env.TZ)).toBe(seconds * 1000);
});

test.each(among("claude", "gemini"))("%s is denied a command by default, and the run says so", async (name) => {
  const { box, run } = await realAgent(name, (agent) => [agent.shell("sh make.sh"), DONE], {
    files: { "make.sh": "touch made" },
  });
  const task = await run("Run it.");
  expect(task.runs).toMatchObject([
    { outcome: "succeeded", warnings: [expect.stringMatching(/^Denied.*(Bash|shell)/)] },
  ]);
  expect(existsSync(join(box.dir, "made"))).toBe(false);
});

test.each(among("claude", "codex", "opencode", "gemini"))(
  "%s is denied a write outside the project by default, and the run says so",
  async (name) => {
    const outside = (box) => join(box.out, "note.txt");
    const { box, run } = await realAgent(name, (agent, box) => [agent.write(outside(box), "hello\n"), DONE]);
    const task = await run("Write the note.");
    expect(existsSync(outside(box))).toBe(false);
    expect(task.runs[0].warnings).toEqual([expect.stringMatching(/^Denied/)]);
  },
);

test("claude is killed mid-task, resumed in its own session with the reason, and finishes", async () => {
  const script = (agent, box) => [
    agent.write(join(box.dir, "first.txt"), "one\n"),
    SILENCE,
    agent.write(join(box.dir, "second.txt"), "two\n"),
    DONE,
  ];
  // claude tells its cost only in its result, so the killed run has the list price of its tokens.
  const { box, requests, run } = await realAgent("claude", script);
  const task = await run("--retries", "1", "--backoff", "10ms", "--no-progress", "5s", "Write both files.");
  const { sessionId } = task.runs[0];
  expect(task).toMatchObject({ status: "succeeded", exitCode: 0, usage: usageOf("claude", 3) });
  expect(task.runs).toMatchObject([
    { outcome: "killed", reason: "no-progress", sessionId: expect.any(String), usage: usageOf("claude", 1) },
    { outcome: "succeeded", sessionId, usage: usageOf("claude", 2) },
  ]);
  expect(requests[2].text).toMatch(/Write both files\..*first\.txt.*no progress for 5s/);
  expect([box.read("first.txt"), box.read("second.txt")]).toEqual(["one\n", "two\n"]);
});

test.runIf(NAMES.includes("opencode"))("what opencode's sub-agent spends is counted", async () => {
  const input = { description: "Count", prompt: "Count.", subagent_type: "general" };
  const script = (agent) => [{ tool: "task", input }, agent.shell("echo 1 > steps"), { text: "Counted." }, DONE];
  const { run, requests } = await realAgent("opencode", script);
  const task = await run("--permissions", "full", "Delegate it.");
  expect(requests).toHaveLength(4);
  expect(task.runs).toMatchObject([{ outcome: "succeeded", warnings: [], usage: usageOf("opencode", 4) }]);
});

describe("with its default model", () => {
  const defaultModel = true;

  test("claude's sub-agent outlasts the tool budget while it works, and its tokens count", async () => {
    const input = {
      description: "Count",
      prompt: "Count.",
      subagent_type: "general-purpose",
      run_in_background: false,
    };
    const steps = [1, 2, 3, 4, 5, 6];
    const script = (agent) => [
      { tool: "Agent", input },
      ...steps.map((step) => agent.shell(`sleep 1; echo ${step} >> steps`)),
      { text: "Counted." },
      DONE,
    ];
    const { box, run } = await realAgent("claude", script, { defaultModel });
    const task = await run("--permissions", "shell", "--tool", "5s", "Delegate it.");
    const usage = { ...usageOf("claude", 9), costUsd: expect.any(Number) };
    expect(task).toMatchObject({ summary: DONE.text, runs: [{ outcome: "succeeded", warnings: [], usage }] });
    expect(box.read("steps")).toBe(`${steps.join("\n")}\n`);
  });

  test("codex's live server neither spends the tool budget nor hides a later hang", async () => {
    const script = (agent) => [
      { tool: "exec_command", input: { cmd: "node server.js", yield_time_ms: 1500 } },
      ...[1, 2, 3, 4].map((step) => agent.shell(`sleep 1; echo ${step} >> steps`)),
      SILENCE,
    ];
    const files = {
      "server.js": `require("http").createServer().listen(3000, "127.0.0.1", () => require("fs").writeFileSync("serving", "yes"));`,
    };
    const { box, run } = await realAgent("codex", script, { defaultModel, files });
    const network = "--agent-arg=--config=sandbox_workspace_write.network_access=true";
    const task = await run(network, "--tool", "5s", "--no-progress", "6s", "--grace", "1s", "Serve it.");
    expect(task.runs).toMatchObject([{ outcome: "killed", reason: "no-progress" }]);
    expect([box.read("serving"), box.read("steps")]).toEqual(["yes", "1\n2\n3\n4\n"]);
    expect(box.processes(true)).toEqual([]);
  });
});
