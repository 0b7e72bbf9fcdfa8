import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { claude, emit, sandbox, until } from "../support/index.js";

/** A sandbox whose projects keep their state under its HOME, as a user's do. */
function severalProjects(...names) {
  const box = sandbox({ env: { UNWEDGE_STATE_DIR: "" } });
  for (const name of names) box.write(`${name}/unwedge.yaml`, "port: 0\n");
  const within = (name, args, env) => box.cli(["-C", name, ...args], { env });
  return { box, within };
}

test("`projects` lists each project with its daemon, and -C runs a command in one", async () => {
  const { box, within } = severalProjects("a", "b");
  expect((await within("a", ["run", "--", "pwd"])).stdout).toBe(join(box.dir, "a"));
  await within("a", ["stop"]);
  await within("b", ["serve", "--detach"]);
  expect((await box.json(["projects"])).projects).toMatchObject([
    { root: join(box.dir, "a"), daemon: "stopped", status: null },
    { root: join(box.dir, "b"), daemon: "running", status: { runs: { active: 0 } } },
  ]);
  expect(await within("nowhere", ["ls"])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("no such") });
});

test("a limit met in one project parks the agent in another with the same login, and no key is stored", async () => {
  const { box, within } = severalProjects("a", "b", "c");
  const limit = emit(
    claude.init(),
    claude.failure(`Claude AI usage limit reached|${Math.ceil(Date.now() / 1000) + 3600}`, 429),
  );
  box.program("claude", `basename $PWD >>$OUT/calls; ${limit}`);
  for (const [name, key] of [
    ["a", "first-made-up-key"],
    ["b", "first-made-up-key"],
    ["c", "other-made-up-key"],
  ]) {
    await within(name, ["add", "--agent", "claude", "Work."], { ANTHROPIC_API_KEY: key });
    await until(async () => JSON.parse((await within(name, ["status", "--json"])).stdout).loop.phase === "parked");
  }
  expect(box.recorded("calls")).toEqual(["a", "c"]);
  const folder = join(box.env.HOME, ".local/state/unwedge/.limits");
  expect(
    readdirSync(folder)
      .map((name) => name + readFileSync(join(folder, name), "utf8"))
      .join(),
  ).not.toContain("made-up");
});

test("a search takes several words in any case, and pages", async () => {
  const box = sandbox();
  await box.serve();
  await box.ended(await box.add("exit 1", { prompt: "Émile's export" }));
  await box.api("/pause", {});
  for (const [prompt, priority] of [
    ["Export orders", 0],
    ["Import orders", 1],
    ["Export users", 0],
  ])
    await box.add("true", { prompt, priority });
  const titles = async (query) => (await box.api(`/tasks?${query}`)).tasks.map(({ title }) => title);
  expect(await titles("q=ORDERS+export+")).toEqual(["Export orders"]);
  expect((await box.json(["ls", "--search", "émile exit failed"])).tasks).toHaveLength(1);
  const { next } = await box.api("/tasks?q=export&limit=2");
  expect(await titles(`q=export&before=${next}`)).toEqual(["Émile's export"]);
  expect(await titles("order=turn")).toEqual(["Import orders", "Export orders", "Export users"]);
});

test("a halted loop keeps its spend over a restart, warns of a key that is gone, and can be dismissed", async () => {
  const box = sandbox();
  box.program("claude", `echo >>work; ${emit(claude.result())}`);
  const env = { SERVICE_KEY: "made-up-0123456789" };
  await box.cli(["loop", "--agent", "claude", "--max-iterations", "1", `Use ${env.SERVICE_KEY}.`], { env });
  await box.serve();
  expect(await box.api("/status")).toMatchObject({ usage: { costUsd: 0.25 }, loop: { phase: "halted" } });
  const [{ id }] = (await box.api("/tasks")).tasks;
  expect((await box.api(`/tasks/${id}/prompt`)).prompt).toBe(`Use ${"*".repeat(18)}.`);
  for (const path of ["/resume", `/tasks/${id}/retry`])
    await expect(box.api(path, { force: false })).rejects.toThrow(/409.*SERVICE_KEY/);
  expect((await box.api("/loop/dismiss", {})).loop.phase).toBe("idle");
  expect((await box.cli(["status", "--check"])).exitCode).toBe(0);
});

test("Slack, Discord and ntfy each get a notification in the form that they take, with markup as text", async () => {
  const received = {};
  const server = createServer(async (request, response) => {
    received[request.url.slice(1)] = await text(request);
    response.end();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  const notify = ["slack", "discord", "ntfy"].map((format) => ({
    webhook: `http://127.0.0.1:${server.address().port}/${format}`,
    format,
  }));
  const box = sandbox({ files: { "unwedge.yaml": JSON.stringify({ notify }) } });
  await box.serve();
  await box.add("exit 1", { prompt: "<!channel> & @everyone" });
  await until(() => Object.keys(received).length === 3);
  expect(JSON.parse(received.slack).text).toContain("&lt;!channel&gt; &amp; @everyone");
  expect(JSON.parse(received.discord)).toEqual({ content: received.ntfy, allowed_mentions: { parse: [] } });
  expect(received.ntfy).toMatch(/^unwedge \(project\): "<!channel> & @everyone" failed/);
});
