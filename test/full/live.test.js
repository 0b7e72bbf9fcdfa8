// Steering and rescue with the real CLIs, judged by what the mock model was sent.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BIN, until, waitFor } from "../support/index.js";
import { SILENCE } from "../support/model-server.js";
import { AGENTS, realAgent } from "../support/real-agents.js";

const DONE = { text: "All done." };
const SERVER = 'require("http").createServer().listen(3000, "127.0.0.1");';

/** pi asks for nothing by itself. */
const PI_EXTENSION = `export default (pi) => pi.on("tool_call", async ({ toolName, input }, { ui }) =>
  (await ui.confirm(toolName, input.command)) ? undefined : { block: true });`;

/** What shows in each agent's output when it asks for permission, and what a call needs to make it ask. */
const ASKS = {
  claude: { marker: "can_use_tool" },
  pi: { marker: "extension_ui_request" },
  codex: { marker: "requestApproval", input: { sandbox_permissions: "require_escalated", justification: "To write." } },
};

/** A real agent's sandbox, with one network namespace that outlasts its daemons. `cli` runs a command in there. */
async function steerable(name, script, options) {
  const { box, requests, isolated } = await realAgent(name, script, options);
  box.exec("unshare", [...isolated, "sh", "-c", 'echo $$ >"$OUT/namespace"; exec sleep 600']);
  const holder = await until(() => box.recorded("namespace")[0]);
  const enter = ["-t", holder, "--net", ...(process.getuid() === 0 ? [] : ["--user", "--preserve-credentials"])];
  const cli = (...args) => box.exec("nsenter", [...enter, process.execPath, BIN, ...args]);
  const agent = ["--agent", name, "--model", AGENTS[name].model, "--live", "--allow-no-change"];
  return { box, requests, cli, agent };
}

const count = (text, part) => text.split(part).length - 1;

describe.each(["claude", "pi", "codex"])("%s", (name) => {
  test("hears a message during a tool once, and is answered after the daemon's restart", async () => {
    const { marker, input } = ASKS[name];
    const { box, requests, cli, agent } = await steerable(
      name,
      ({ shell }) => {
        const asking = shell("sh second.sh");
        return [shell("sh first.sh"), { ...asking, input: { ...asking.input, ...input } }, DONE];
      },
      { files: { "first.sh": `touch started; ${waitFor("go")}`, "second.sh": "echo ran >>second.txt" } },
    );
    if (name === "pi") box.write("../home/.pi/agent/extensions/ask.js", PI_EXTENSION);
    const { id } = JSON.parse((await cli("add", "--json", ...agent, "--ask", "2m", "Do it.")).stdout);
    const runs = join(box.state, "runs");
    const asked = () => count(readFileSync(join(runs, readdirSync(runs)[0], "stdout"), "utf8"), marker);
    // codex runs the first call in its sandbox, and does not ask.
    const before = name === "codex" ? 0 : 1;
    if (before) {
      await until(() => asked() === 1);
      await until(async () => (await cli("answer", id, "allow")).exitCode === 0);
    }
    await until(() => box.read("started") === "");
    expect(await cli("tell", id, "Use tabs, please.")).toMatchObject({ exitCode: 0 });
    process.kill(box.address.pid, "SIGKILL");

    box.signal("go");
    await until(() => asked() > before);
    cli("serve");
    await until(async () => /asks for permission:\n.*second\.sh/.test((await cli("status")).stdout));
    expect(await cli("answer", id, "allow")).toMatchObject({ exitCode: 0 });
    const task = await until(async () => {
      const { task } = JSON.parse((await cli("explain", "--json", id)).stdout);
      return task.endedAt && task;
    });
    expect(task).toMatchObject({
      status: "succeeded",
      messages: [{ state: "seen" }],
      runs: [{ outcome: "succeeded" }],
    });
    expect(requests.map(({ text }) => count(text, "Use tabs, please."))).toEqual([0, 1, 1]);
    expect(box.read("second.txt")).toBe("ran\n");
    expect(box.processes(true)).toEqual([]);
  });

  test("is freed from a foreground server and from a stalled stream, in one run", async () => {
    const { box, requests, cli, agent } = await steerable(
      name,
      ({ shell }) => [shell("node server.cjs"), shell("true"), SILENCE, DONE],
      {
        files: { "server.cjs": SERVER },
      },
    );
    // codex's own sandbox would forbid the server its port.
    const permissions = ["--permissions", name === "codex" ? "full" : "shell"];
    const budgets = ["--rescues", "2", "--idle-tool", "1s", "--no-progress", "3s"];
    const task = JSON.parse((await cli("run", "--json", ...agent, ...permissions, ...budgets, "Do it.")).stdout);
    const rescues = [
      { budget: "idleTool", how: "end-tool", freed: true },
      { budget: "noProgress", how: "interrupt", freed: true },
    ];
    expect(task).toMatchObject({ status: "succeeded", summary: "All done.", runs: [{ rescues }] });
    expect(requests).toHaveLength(4);
    expect(requests[2].text).toMatch(
      /node server\.cjs.* was idle for .*listening on port 3000.*Run servers in the background/,
    );
    expect(requests[3].text).toMatch(/Do it\..*no progress for 3s/);
    expect(box.processes(true)).toEqual([]);
  });
});
