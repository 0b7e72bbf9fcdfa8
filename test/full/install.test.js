// These reach the npm registry, and install what is committed.

import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { ENGINES, startDatabase } from "../support/databases.js";
import { ROOT, sandbox, until, waitFor } from "../support/index.js";
import { AGENTS, addRealAgent } from "../support/real-agents.js";
import { Sandbox } from "../support/sandbox.js";
import { Tmux } from "../support/tmux.js";

const INSTALL_TIMEOUT_MS = 300_000;
const SIZE_LIMIT_BYTES = 45e6;

const npm = (args, cwd) => execa("npm", [...args, "--no-audit", "--no-fund", "--prefer-offline"], { cwd });

async function clone(box) {
  const dir = join(box.base, "clone");
  await execa("git", ["clone", "--quiet", ROOT, dir]);
  return dir;
}

/** Installs globally, into a folder of the sandbox. Resolves to the paths of the command and of the package. */
async function install(box, args) {
  const prefix = join(box.base, "prefix");
  await npm(["install", "--global", "--prefix", prefix, ...args], box.base);
  return { bin: join(prefix, "bin/unwedge"), dir: join(prefix, "lib/node_modules/unwedge") };
}

/** A sandbox whose `cli` and `serve` run the installed command. */
function sandboxFor({ bin }, options) {
  const box = sandbox(options);
  box.cli = (args, more) => box.exec(bin, args, more);
  return box;
}

/** A project that has the installed package, and nothing else, in its node_modules. */
function consumerOf(installed, files) {
  const box = sandboxFor(installed, { files });
  mkdirSync(join(box.dir, "node_modules"));
  symlinkSync(installed.dir, join(box.dir, "node_modules/unwedge"));
  return box;
}

// Were a type `any`, the line after a @ts-expect-error would pass, and that is itself an error.
const TYPED_CONSUMER = `import { connect, type Task } from "unwedge/client";
import { adapters, workerOptions } from "unwedge/worker";
workerOptions({ budgets: { firstToken: "1s", cost: 2 } });
// @ts-expect-error
workerOptions({ budgets: { wall: 600 } });
// @ts-expect-error
const kind: "none" = adapters.claude("{}")[0].type;
const client = await connect({ cwd: "." });
const { id } = await client.submit({ command: ["true"], protect: ["test/**"], budgets: { wall: "1m" } });
const task: Task = await client.task(id);
const pending: number = (await client.status()).queue.pending;
// @ts-expect-error
await client.submit({ budgets: { wal: "1m" } });
// @ts-expect-error
const status: "done" = task.status;
// @ts-expect-error
const tokens: string = (await client.status()).workers[0].usage.inputTokens;
for await (const row of client.events({ after: 0, signal: AbortSignal.timeout(1) })) {
  if (row.event === "task") console.log(row.title.trim());
  // @ts-expect-error
  if (row.event === "task") console.log(row.title.toFixed());
}
`;

async function expectToWork(installed) {
  const box = sandboxFor(installed);
  expect(await box.cli(["run", "--", "echo", "hi"])).toMatchObject({ exitCode: 0, stdout: "hi" });
  expect((await box.cli(["tui"])).stdout).toMatch(/iteration 1 · phase idle/);
  expect((await box.fetch("/")).status).toBe(200);
  const consumer = consumerOf(installed, { "main.mts": TYPED_CONSUMER });
  const options = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2022", "main.mts"];
  expect(await consumer.exec(join(ROOT, "node_modules/.bin/tsc"), options)).toMatchObject({ exitCode: 0, stdout: "" });
  const kibibytes = Number.parseInt((await execa("du", ["-sk", installed.dir])).stdout, 10);
  expect(kibibytes * 1024).toBeLessThanOrEqual(SIZE_LIMIT_BYTES);
}

describe("the packed package", () => {
  let home;
  let version;
  let installed;
  beforeAll(async () => {
    home = new Sandbox();
    const dir = await clone(home);
    version = (await execa("npm", ["start", "--silent", "--", "--version"], { cwd: dir })).stdout;
    const { stdout: tarball } = await npm(["pack", "--silent"], dir);
    installed = await install(home, ["--ignore-scripts", join(dir, tarball)]);
  }, INSTALL_TIMEOUT_MS);
  afterAll(() => home.dispose());

  test("is made in a fresh clone, where `npm start` runs any command", () => {
    expect(version).toMatch(/^\d+\.\d+\.\d+$/);
  });

  test("works with no install script, has types for its client, and is within the size limit", () =>
    expectToWork(installed));

  test("runs the examples of unwedge/worker, on its peer xstate", async () => {
    const run = async (name) => (await execa(process.execPath, [join(installed.dir, "examples/worker", name)])).stdout;
    expect(await run("supervise.mjs")).toBe("The query was aborted.\nkilled: first-token");
    expect((await run("model-test.mjs")).split("\n")).toHaveLength(5);
  });

  test("runs the subscriber of docs/api.md", async () => {
    const [, example] = /^```js\n(.*?)^```/ms.exec(readFileSync(join(ROOT, "docs/api.md"), "utf8"));
    const box = consumerOf(installed, { "subscriber.mjs": example });
    await box.serve();
    await box.ended(await box.add("true", { id: "before" }));
    let printed = "";
    box.exec(process.execPath, ["subscriber.mjs"]).stdout.on("data", (chunk) => {
      printed += chunk;
    });
    await until(() => printed.includes("before"));
    await box.add("false", { id: "after" });
    await until(() => printed.includes("after"));
    expect(printed).toMatch(/^before succeeded: .*\nafter failed: /);
  });

  test("shows the daemon's log and the TUI on a terminal", async () => {
    const box = sandboxFor(installed);
    const tmux = new Tmux(box, "terminals");
    onTestFinished(() => tmux.dispose());
    const open = (...args) => tmux.call("new-session", "-d", "-P", "-F", "#{pane_id}", "--", installed.bin, ...args);
    const log = open("serve", "--port", "0");
    await until(() => /INFO/.test(tmux.screen(log)));
    await box.worker(await box.add("echo printed-$((6 * 7)); sleep 600"));
    const tui = open("tui");
    expect(await until(() => /● live.*printed-42/s.exec(tmux.screen(tui)))).toBeTruthy();
  });

  test("works through a plan, with settings from unwedge.yaml", async () => {
    const files = { "PLAN.md": "- [ ] One\n", "unwedge.yaml": "loop:\n  plan: PLAN.md\n" };
    const box = sandboxFor(installed, { files });
    expect(await box.json(["loop", "--", "sh", "-c", "cat >done"])).toMatchObject({ stopped: "done", iterations: 1 });
    expect(box.read("PLAN.md")).toBe("- [x] One\n");
  });

  test.each([
    ["claude", "codex"],
    ["codex", "claude"],
  ])(
    "has real %s work through a plan, checked, reviewed by real %s and landed, while the daemon is killed twice",
    { timeout: 180_000 },
    async (author, reviewer) => {
      const plan = "- [ ] 1. Add a sum\n- [ ] 2. Add a double\n";
      const box = sandboxFor(installed, {
        git: true,
        files: {
          "PLAN.md": plan,
          "math.mjs": "",
          "math.test.mjs": `import assert from "node:assert"; import { sum } from "./math.mjs"; assert.equal(sum(2, 3), 5);`,
          "unwedge.yaml": `agents: { claude: { model: ${AGENTS.claude.model} }, codex: { model: ${AGENTS.codex.model} } }`,
        },
      });
      const { shell } = AGENTS[author];
      const authored = await addRealAgent(box, author, [
        shell(`${waitFor("write")}; echo 'export const sum = (a, b) => a - b;' >math.mjs`),
        { text: "Added a sum." },
        shell("echo 'export const sum = (a, b) => a + b;' >math.mjs"),
        { text: "Mended the sum." },
        shell("echo 'export const double = (a) => sum(a, a);' >>math.mjs"),
        { text: "Added a double." },
      ]);
      const reviewed = await addRealAgent(box, reviewer, [{ text: "VERDICT: PASS" }]);
      const verify = `${waitFor("check")}; node --test`;
      const work = ["--agent", author, "--permissions", "shell", "--plan", "PLAN.md"];
      const loop = box.json(["loop", ...work, "--verify", verify, "--review", reviewer, "--land", "merge"]);

      // `loop` starts the next daemon by itself.
      for (const [signal, isAtWork] of [
        ["write", (run) => run.activity === "tool"],
        ["check", (run) => run.role === "verify" && run.pid],
      ]) {
        await until(async () => (await box.api("/status")).workers.some(isAtWork));
        process.kill(box.address.pid, "SIGKILL");
        box.signal(signal);
      }
      expect(await loop).toMatchObject({ stopped: "done", iterations: 2 });
      expect(box.git("log", "--format=%s", "main")).toMatch(/^.*Add a double\n.*Add a sum\nStart$/);
      expect(box.read("math.mjs")).toMatch(/a \+ b.*double/s);
      expect([box.read("PLAN.md"), box.git("status", "--porcelain")]).toEqual([plan.replaceAll("[ ]", "[x]"), ""]);
      expect(authored).toHaveLength(6);
      expect(authored[2].text).toContain("-1 == 5");
      expect(reviewed.map(({ text }) => text)).toEqual([
        expect.stringContaining("+export const sum = (a, b) => a + b;"),
        expect.stringContaining("+export const double"),
      ]);
    },
  );

  test.each(ENGINES)("runs a task from a queue in %s, and counts it in /metrics", async (engine) => {
    const database = await startDatabase(engine);
    onTestFinished(() => database.dispose());
    const box = sandboxFor(installed);
    await box.serve([], { env: { UNWEDGE_QUEUE: database.url() } });
    await until(async () => (await box.fetch("/healthz")).ok);
    expect((await box.ended(await box.add("true", { id: "shared-task" }))).status).toBe("succeeded");
    expect(String(await database.dump())).toContain("shared-task");
    expect(await (await box.fetch("/metrics")).text()).toMatch(/^unwedge_runs_total\{.*succeeded.*\} 1$/m);
  });

  test("holds the licences of what it bundles", () => {
    const licences = readFileSync(join(installed.dir, "dist/THIRD-PARTY.txt"), "utf8");
    for (const name of ["bullmq", "ink", "pg", "preact", "xstate", "@opentelemetry/api"])
      expect(licences).toMatch(new RegExp(`^${name} \\d.*\\n\\n\\s*\\w`, "m"));
  });
});

test("it installs from a git URL", { timeout: INSTALL_TIMEOUT_MS }, async () => {
  const box = sandbox();
  await expectToWork(await install(box, ["--install-links", `git+file://${await clone(box)}`]));
});
