import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { ROUTES } from "../../src/contract/routes.ts";
import { withBrowser } from "../support/browser.js";
import { BIN, claude, emit, sandbox, waitFor } from "../support/index.js";

const visit = withBrowser();

test("each route is tried as each kind of caller, and only the owner changes anything", async () => {
  const box = sandbox();
  await box.serve();
  const id = await box.add(waitFor("never"));
  await box.worker(id);
  const { url, token } = box.address;
  const readToken = readFileSync(join(box.state, "read-token"), "utf8");
  expect(statSync(join(box.state, "read-token")).mode & 0o777).toBe(0o600);
  const callers = {
    stranger: {},
    reader: { authorization: `Bearer ${readToken}` },
    agent: { authorization: `Bearer ${token}`, "unwedge-task": id },
    owner: { authorization: `Bearer ${token}` },
  };
  // The daemon is stopped last.
  const routes = Object.entries(ROUTES).sort(([a], [b]) => (a === "stop") - (b === "stop"));
  for (const [kind, headers] of Object.entries(callers)) {
    if (kind === "owner") {
      const [task, status] = [await box.api(`/tasks/${id}`), await box.api("/status")];
      expect([task.status, status.intake, status.lastLoop]).toEqual(["running", "open", null]);
      expect(task.notices).toEqual([
        { kind: "overstepped", routes: routes.flatMap(([name, { who }]) => (who === "owner" ? name : [])) },
      ]);
    }
    for (const [name, { method, path }] of routes) {
      const { status } = await fetch(url + path.replace(/:\w+/g, kind === "owner" ? "none" : id), {
        method: method.toUpperCase(),
        headers,
      });
      // This goes by the method, so that a wrong entry in the table shows.
      const byToken = kind === "stranger" ? 401 : method === "get" || kind === "owner" ? "let in" : 403;
      const expected = { health: "let in", redeemTicket: 401 }[name] ?? byToken;
      expect([401, 403].includes(status) ? status : "let in", `${name} as ${kind}`).toBe(expected);
    }
    if (kind === "reader") await once(new WebSocket(`${url}/ws`, { headers }), "message");
  }
});

test("an agent may look but not steer, and the report says what it tried; a hook is the owner", async () => {
  const unwedge = `node ${BIN}`;
  const box = sandbox({
    git: true,
    env: { UNWEDGE_STATE_DIR: "" },
    files: {
      "PLAN.md": "- [ ] One\n- [ ] Two\n",
      "unwedge.yaml": `port: 0\nhooks:\n  afterSuccess: ${unwedge} set --max-iterations 7\n`,
    },
  });
  const attempts = ["set --max-cost 100", "set $UNWEDGE_TASK_ID --wall off", "stop", "serve -d", "loop -- true", "ls"];
  const script = attempts.map(
    (words) => `UNWEDGE_STATE_DIR=$OUT/inner ${unwedge} ${words} 2>>$OUT/said; echo $? >>$OUT/codes`,
  );
  box.program("claude", [...script, "echo work >work", emit(claude.init(), claude.result())].join("\n"));

  const { stdout } = await box.cli([
    "loop",
    "-a",
    "claude",
    "--plan",
    "PLAN.md",
    "--land",
    "merge",
    "--max-cost",
    "0.2",
  ]);
  expect(box.recorded("codes")).toEqual(["1", "1", "1", "1", "1", "0"]);
  expect(box.recorded("said").filter((line) => line.includes("say in your final message"))).toHaveLength(5);
  expect(stdout.replace(/\s+/g, " ")).toContain(
    "was refused: change the loop's limits, change a task's budgets, stop the daemon, start a loop",
  );
  const { loop, tasks } = await box.json(["report"]);
  expect([loop.stopped, loop.iterations]).toEqual(["max-cost", 1]);
  expect(tasks[0].steps.at(-1)).toMatchObject({ role: "afterSuccess", outcome: "succeeded" });
  expect(readdirSync(box.out)).not.toContain("inner");
  expect(readdirSync(join(box.env.HOME, ".local/state/unwedge")).filter((name) => name !== ".limits")).toHaveLength(1);
});

test("a reader's page is live, holds only the read token, and offers no action", async () => {
  const box = sandbox();
  await box.serve();
  const page = await visit((await box.cli(["open", "--print", "--read-only"])).stdout);
  await page.getByText("read-only").waitFor();
  await box.add(waitFor("never"));
  await page.getByRole("link", { name: /while/ }).first().click();
  await page.getByRole("main").getByText(/while/).first().waitFor();
  expect(await page.getByRole("button", { name: /Kill|Pause|Add task|Tell|Extend/ }).count()).toBe(0);
  const stored = await page.evaluate(() => JSON.stringify(sessionStorage));
  expect(stored).toContain(readFileSync(join(box.state, "read-token"), "utf8"));
  expect(stored).not.toContain(box.address.token);
});

test("a page from an allowed origin calls the API and the socket, and one from another does not", async () => {
  const site = createServer((_, response) =>
    response.setHeader("content-type", "text/html").end("<title>Mine</title>"),
  );
  await once(site.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => site.close().closeAllConnections());
  const { port } = site.address();
  const box = sandbox();
  await box.serve(["--allow-origin", `http://127.0.0.1:${port}`]);
  const call = ({ url, token }) => {
    const socket = new window.WebSocket(`${url.replace("http", "ws")}/ws`, ["unwedge", `bearer.${token}`]);
    return Promise.all([
      fetch(`${url}/status`, { headers: { authorization: `Bearer ${token}` } }).then(
        ({ status }) => status,
        () => "refused",
      ),
      new Promise((resolve) => {
        socket.onmessage = ({ data }) => resolve(JSON.parse(data).type);
        socket.onerror = () => resolve("refused");
      }),
    ]);
  };
  const from = async (host) => (await visit(`http://${host}:${port}`)).evaluate(call, box.address);
  expect(await from("127.0.0.1")).toEqual([200, "snapshot"]);
  expect(await from("localhost")).toEqual(["refused", "refused"]);
});
