import { readdirSync, readFileSync, statSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { ROUTES } from "../../src/contract/routes.ts";
import { Task } from "../../src/contract/task.ts";
import { claude, emit, sandbox, until, waitFor } from "../support/index.js";

const UPGRADE = {
  connection: "Upgrade",
  upgrade: "websocket",
  "sec-websocket-version": "13",
  "sec-websocket-key": "AAAAAAAAAAAAAAAAAAAAAA==",
};

function statusOf(url, { body, ...options }) {
  return new Promise((resolve, reject) => {
    request(url, options, (response) => resolve(response.resume().statusCode))
      .on("upgrade", (_, socket) => resolve(socket.destroy() && 101))
      .on("error", reject)
      .end(body);
  });
}

/** `replies` maps the name of a schema to a value that must fit it. */
async function expectToFitOpenApi(box, replies) {
  const { paths, components } = await box.api("/openapi.json");
  const operations = Object.values(paths).flatMap(Object.values);
  expect(operations.map(({ operationId }) => operationId).sort()).toEqual(Object.keys(ROUTES).sort());
  expect(components.schemas.RunEndedRow.properties.run).toEqual({ $ref: "#/components/schemas/Run" });
  const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema({ components }, "api");
  for (const [ref] of JSON.stringify([paths, components]).matchAll(/#\/components\/schemas\/[^"]*/g))
    expect(components.schemas).toHaveProperty([ref.split("/").at(-1)]);
  for (const [name, reply] of Object.entries(replies)) {
    ajv.validate(`api#/components/schemas/${name}`, reply);
    expect(ajv.errors, name).toBeNull();
  }
}

test("the token, Host and Origin are checked on routes and upgrades alike, with no side effect", async () => {
  const box = sandbox();
  await box.serve();
  const { url, token } = box.address;
  const authorization = `Bearer ${token}`;
  const body = JSON.stringify({ command: ["true"] });
  const refused = [
    [{}, 401],
    [{ authorization: "Bearer wrong" }, 401],
    [{ authorization, host: "evil.example" }, 403],
    [{ authorization, origin: "https://evil.example" }, 403],
    [{ authorization, origin: "http://127.0.0.1:1" }, 403],
    [{ authorization, origin: "null" }, 403],
  ];
  for (const [headers, expected] of refused) {
    expect(await statusOf(`${url}/tasks`, { method: "POST", headers, body })).toBe(expected);
    expect(await statusOf(`${url}/ws`, { headers: { ...headers, ...UPGRADE } })).toBe(expected);
  }
  expect((await box.api("/tasks")).tasks).toEqual([]);
  expect(await statusOf(`${url}/ws`, { headers: { authorization, origin: url, ...UPGRADE } })).toBe(101);

  const { paths } = await box.api("/openapi.json");
  const answers = await Promise.all(
    Object.entries(paths).flatMap(([path, methods]) =>
      Object.keys(methods).map(async (method) => [path, await statusOf(url + path, { method })]),
    ),
  );
  expect(answers.filter(([, status]) => status !== 401)).toEqual([["/healthz", 200]]);
  expect(statSync(join(box.state, "daemon.json")).mode & 0o777).toBe(0o600);
});

test.each([
  [{ command: ["true"], budgets: { wall: 5 } }, "budgets.wall", /unit/],
  [{ command: ["true"], budgets: { noProgres: "1s" } }, "budgets.noProgres", /Did you mean "noProgress"/],
  [{ command: "true" }, "command", /list of words/],
  [{ command: ["a\0b"] }, "command.0", /NUL/],
  [{ command: ["true"], progress: "(" }, "progress", /regular expression/],
  [{ agent: "claud", prompt: "x" }, "agent", /Did you mean "claude"/],
  [{ agent: "claude" }, "prompt", /needs a prompt/],
  [{}, "agent", /Nothing to run/],
  ["{", "body", /JSON/],
])("%j is refused as a problem that names %s", async (body, field, detail) => {
  const box = sandbox();
  await box.serve();
  const response = await box.fetch("/tasks", {
    method: "POST",
    body: typeof body === "string" ? body : JSON.stringify(body),
  });
  expect(response.headers.get("content-type")).toBe("application/problem+json");
  expect(await response.json()).toMatchObject({ status: 400, field, detail: expect.stringMatching(detail) });
});

test("ids are decoded, HEAD is answered, and no path reaches past the page's own files", async () => {
  const box = sandbox();
  await box.serve();
  const statusOf = async (path, init) => (await box.fetch(path, init)).status;
  const id = await box.add("true", { id: "a/b %é" });
  expect((await box.ended(id)).id).toBe("a/b %é");
  expect(await statusOf("/status", { method: "HEAD" })).toBe(200);
  const missing = ["/tasks/%zz", "/assets/..%2F..%2Fpackage.json", "/assets/none.js", "/openapi_json", "/status/"];
  expect(await Promise.all(missing.map((path) => statusOf(path)))).toEqual(missing.map(() => 404));
  expect(await statusOf("/status", { method: "DELETE" })).toBe(404);
  expect(await statusOf("/nowhere", { headers: { authorization: "" } })).toBe(401);
  expect(await statusOf("//")).toBe(400);
});

test("a task from HTTP gets the project's directory and the daemon's environment, once for each id", async () => {
  const box = sandbox({ env: { FROM_DAEMON: "d" } });
  await box.serve();
  const id = "../odd id/#1";
  const task = {
    id,
    prompt: "p",
    command: ["sh", "-c", "echo $PWD $FROM_DAEMON $EXTRA $(cat); echo e >&2"],
    env: { EXTRA: "x" },
  };
  expect(await Promise.all([box.add(task), box.add(task)])).toEqual([id, id]);
  const { runs } = Task.parse(await box.ended(id));
  expect(await box.add(task)).toBe(id);
  expect((await box.api("/tasks")).tasks).toMatchObject([{ status: "succeeded", runs: [{ attempt: 1 }] }]);
  const output = async (query) => (await box.fetch(`/runs/${runs[0].id}/output${query}`)).text();
  expect([await output(""), await output("?stream=stderr")]).toEqual([`${box.dir} d x p\n`, "e\n"]);
  expect((await box.fetch("/tasks/..%2Fodd")).status).toBe(404);
});

test("tasks and events are paged and fit OpenAPI, and a socket resumes with no gap or repeat", async () => {
  const box = sandbox();
  await box.serve(["--concurrency", "4"]);
  const ids = [];
  for (let n = 0; n < 30; n++) ids.push(await box.add("true"));
  const { rows } = await box.subscribe("?after=3");
  await Promise.all(ids.map((id) => box.ended(id)));
  const all = await box.events("after=3");
  await until(() => rows.length >= all.length);
  expect(rows.slice(0, all.length)).toEqual(all);

  const first = await box.api("/tasks?limit=20");
  const second = await box.api(`/tasks?limit=20&before=${first.next}`);
  expect([...first.tasks, ...second.tasks].map((task) => task.id).sort()).toEqual(ids.sort());
  expect(second.next).toBeNull();
  await expectToFitOpenApi(box, { JournalReply: { events: all }, TasksReply: first, Status: await box.api("/status") });
  const { runId } = all.find((row) => row.event === "run-ended");
  expect((await box.api(`/events?after=&runId=${runId}&event=watchdog-health&limit=`)).events.at(-1).state).toBe(
    "exited",
  );
});

test("a secret is masked in all that leaves the run, and the environment goes with the task", async () => {
  const box = sandbox();
  await box.serve(["--tick", "100ms"]);
  const { rows } = await box.subscribe();
  const secret = "sk-live-0123456789abcdef";
  const [head, tail] = [secret.slice(0, 9), secret.slice(9)];
  box.write(
    "agent.sh",
    [
      emit(claude.init(), claude.delta(`key ${head}`)),
      `printf '%s' ${head} >&2; ${waitFor("rest")}; echo ${tail} >&2`,
      emit(claude.delta(`${tail} ok`), claude.text(`key ${secret} ok`), claude.call("1", `curl -u ${secret}`)),
      'exec sh -c "sleep 600; : $API_TOKEN"',
    ].join("\n"),
  );
  const args = ["add", "--agent", "claude", "--tool", "1s", `use ${secret}`, "--", "sh", "agent.sh"];
  const { stdout: id } = await box.cli(args, { env: { API_TOKEN: secret, NOT_SECRET: "only-in-the-environment" } });
  const run = await box.worker(id, ({ state }) => state === "progressing");
  const output = async (stream) => (await box.fetch(`/runs/${run.id}/output?stream=${stream}`)).text();
  await until(() => statSync(join(box.state, "runs", run.id, "stderr")).size > 0);
  expect([await output("stderr"), await output("transcript")]).toEqual(["", "key "]);
  box.signal("rest");
  expect((await box.ended(id)).reason).toBe("tool");

  const shown = [
    ...(await Promise.all(["stdout", "stderr", "transcript"].map(output))),
    JSON.stringify([rows, await box.api("/tasks"), await box.events()]),
    ...(await Promise.all(["explain", "export"].map(async (command) => (await box.cli([command, id])).stdout))),
  ];
  for (const text of shown) expect([text.includes("*".repeat(24)), text.includes(secret)]).toEqual([true, false]);
  const files = readdirSync(box.state, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  for (const path of files.map((entry) => join(entry.parentPath, entry.name))) {
    expect(statSync(path).mode & 0o077, path).toBe(0);
    expect(readFileSync(path, "latin1").includes("only-in-the-environment"), path).toBe(false);
  }
});

test("control codes in output and titles stay text", async () => {
  const box = sandbox();
  const hostile = "\x1b]0;title\x07\x1b[2J\x9b1mtext";
  const { id } = await box.json(["run", hostile, "--", "cat"]);
  for (const args of [["logs", id], ["ls"], ["explain", id]]) {
    const { stdout } = await box.cli(args);
    expect([stdout.includes("text"), [..."\x1b\x07\x9b"].some((code) => stdout.includes(code))]).toEqual([true, false]);
  }
});
