// Each two-way protocol against its real CLI and the mock model, judged by what the model was sent.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { canInterrupt, deliveries, openRequests } from "../../src/agents/live/conversation.ts";
import { until, waitFor } from "../support/index.js";
import { liveSession } from "../support/live-session.js";
import { SILENCE } from "../support/model-server.js";
import { realAgent } from "../support/real-agents.js";

const ALL = process.env.UNWEDGE_TEST_AGENTS === "all";
const NAMES = ["claude", "codex", "pi", ...(ALL ? ["gemini", "opencode"] : [])];
/** opencode sets up a new HOME at its first start, which can take most of a minute on a busy machine. */
const SLOW_START_MS = 80_000;
const DONE = { text: "Done." };
const SECRET = "sk-0123456789abcdef";

/** opencode would spend a step of the script on the session's title. claude refuses `full` to root unless told this. */
const env = (config) => ({
  IS_SANDBOX: "1",
  OPENCODE_CONFIG_CONTENT: JSON.stringify({ agent: { title: { disable: true } }, ...config }),
});

const timesIn = (request, text) => request.text.split(text).length - 1;
const message = (id, text, interrupt = false) => ({ type: "message", id, text, interrupt });
const inTool = (session, box) =>
  until(() => session.progress.tools.length > 0 && existsSync(join(box.dir, "began")), "its tool", SLOW_START_MS);

describe.each(NAMES)("%s", (name) => {
  test("a message during a tool arrives once, as text, and the session resumes", async () => {
    const script = ({ shell }, box) => [shell(`touch began; ${waitFor("go").replace("$OUT", box.out)}`), DONE];
    const agent = await realAgent(name, script, { env: env() });
    const session = liveSession(name, agent, { secret: SECRET, permissions: "full" });
    await inTool(session, agent.box);
    session.say(message("m", `/clear MARK ${SECRET}`));
    session.say(message("m", `/clear MARK ${SECRET}`));
    agent.box.signal("go");
    expect(await session.ended).toMatchObject({ outcome: "succeeded" });
    expect(timesIn(agent.requests.at(-1), `/clear MARK ${SECRET}`)).toBe(1);
    expect(deliveries(session.conversation).m).toBe("seen");

    const again = liveSession(name, agent, { resume: session.progress.session.id, prompt: "Go on." });
    expect(await again.ended).toMatchObject({ outcome: "succeeded" });
    expect(["Do the task.", "MARK", "Go on."].map((text) => timesIn(agent.requests.at(-1), text))).toEqual([1, 1, 1]);
    expect(again.progress.text).toBe("Done.");
  });

  test("an interrupt frees a stuck tool and a stalled request, and loses no queued message", async () => {
    const stalls = name !== "gemini";
    const script = ({ shell }) => [shell("touch began; tail -f /dev/null"), ...(stalls ? [SILENCE] : []), DONE];
    const agent = await realAgent(name, script, { env: env() });
    const session = liveSession(name, agent, { permissions: "full" });
    await inTool(session, agent.box);
    session.say(message("queued", "MARK-queued"));
    session.say(message("first", "MARK-first", true));
    if (stalls) {
      await until(() => agent.requests.length === 2 && canInterrupt(session.conversation));
      session.say(message("second", "MARK-second", true));
    }
    expect(await session.ended).toMatchObject({ outcome: "succeeded" });
    const marks = ["Do the task.", "MARK-queued", "MARK-first", ...(stalls ? ["MARK-second"] : [])];
    expect(marks.map((text) => timesIn(agent.requests.at(-1), text))).toEqual(marks.map(() => 1));
    expect(new Set(Object.values(deliveries(session.conversation)))).toEqual(new Set(["seen"]));
  });
});

/** Calls that need a permission which `edit` does not give. */
const NEEDS_PERMISSION = {
  claude: (command) => ({ tool: "Bash", input: { command } }),
  codex: (cmd) => ({
    tool: "exec_command",
    input: { cmd, sandbox_permissions: "require_escalated", justification: "May I?" },
  }),
  ...(ALL && { gemini: (command) => ({ tool: "run_shell_command", input: { command } }) }),
};

test.each(Object.keys(NEEDS_PERMISSION))(
  "%s runs an allowed call unmasked, and hears why another was denied",
  async (name) => {
    const calls = [`sh -c 'echo ${SECRET} >allowed'`, "sh -c 'touch denied'"].map(NEEDS_PERMISSION[name]);
    const agent = await realAgent(name, () => [...calls, DONE]);
    const session = liveSession(name, agent, { ask: true, permissions: "edit", secret: SECRET });
    for (const answer of [{ kind: "allow" }, { kind: "text", text: "MARK-why" }]) {
      const request = await until(() => openRequests(session.conversation)[0]);
      expect(request.text).toMatch(/\*+ >allowed|touch denied/);
      expect(session.progress.blocked).not.toBeNull();
      session.say({ type: "answer", requestId: request.id, answer });
      expect(session.progress.blocked).toBeNull();
    }
    expect(await session.ended).toMatchObject({ outcome: "succeeded" });
    expect(agent.box.read("allowed")).toBe(`${SECRET}\n`);
    expect(existsSync(join(agent.box.dir, "denied"))).toBe(false);
    expect(timesIn(agent.requests.at(-1), "MARK-why")).toBe(1);
    expect(session.progress.denied).toEqual([expect.stringContaining("touch denied")]);
  },
);

test.each(["claude", ...(ALL ? ["gemini", "opencode"] : [])])(
  "%s goes on after a denial when nobody is asked",
  async (name) => {
    const script = ({ shell }) => [shell("sh -c 'touch denied'"), DONE];
    const agent = await realAgent(name, script, { env: env({ permission: { bash: "ask" } }) });
    const session = liveSession(name, agent, { permissions: "edit" });
    expect(await session.ended).toMatchObject({ outcome: "succeeded" });
    expect(session.progress).toMatchObject({ text: "Done.", denied: [expect.stringContaining("touch denied")] });
    expect(existsSync(join(agent.box.dir, "denied"))).toBe(false);
    expect(agent.requests).toHaveLength(2);
  },
);

test.runIf(ALL)("an agent that is like acp gets its model, and the permissions that were granted", async () => {
  const script = ({ write, shell }, box) => [
    write(join(box.dir, "edited"), "yes"),
    shell("sh -c 'touch denied'"),
    DONE,
  ];
  const agent = await realAgent("gemini", script);
  const given = { dialect: { like: "acp" }, args: ["--acp", "--skip-trust"], permissions: "edit" };
  const session = liveSession("gemini", agent, given);
  expect(await session.ended).toMatchObject({ outcome: "succeeded" });
  expect(agent.box.read("edited")).toBe("yes");
  expect(session.progress.denied).toEqual([expect.stringContaining("touch denied")]);
  expect(agent.requests[0].model).toBe("gemini-2.5-pro");
});

const options = ["Tabs", "Spaces"].map((label) => ({ label, description: label }));
const question = { question: "Tabs or spaces?", header: "Indent", options };
const QUESTIONS = {
  claude: { tool: "AskUserQuestion", input: { questions: [{ ...question, multiSelect: false }] } },
  codex: { tool: "request_user_input", input: { questions: [{ ...question, id: "indent" }] } },
};

test.each(Object.keys(QUESTIONS))("%s gets the answer to its question", async (name) => {
  const agent = await realAgent(name, () => [QUESTIONS[name], DONE]);
  const session = liveSession(name, agent, { ask: true });
  const request = await until(() => openRequests(session.conversation)[0]);
  expect(request).toMatchObject({ kind: "question", text: "Tabs or spaces? (Tabs / Spaces)" });
  session.say({ type: "answer", requestId: request.id, answer: { kind: "text", text: "MARK-answer" } });
  expect(await session.ended).toMatchObject({ outcome: "succeeded" });
  expect(timesIn(agent.requests.at(-1), "MARK-answer")).toBe(1);
  expect(session.progress.denied).toEqual([]);
});
