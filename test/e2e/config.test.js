import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { parseConfig } from "../../src/settings/parse.ts";
import { emit, sandbox } from "../support/index.js";

test("a mistake in unwedge.yaml is told with its line and column, whether or not a daemon is up", async () => {
  const box = sandbox({ files: { "unwedge.yaml": "budgets:\n  firstTokn: 1s\n" } });
  const refusal = { exitCode: 2, stderr: expect.stringMatching(/unwedge.yaml:2:3: .*Did you mean "firstToken"/) };
  expect(await box.cli(["run", "--", "true"])).toMatchObject(refusal);
  box.write("unwedge.yaml", "");
  await box.serve();
  box.write("unwedge.yaml", "budgets:\n  firstTokn: 1s\n");
  expect(await box.cli(["run", "--", "true"])).toMatchObject(refusal);
});

test("a flag that the file would refuse is refused before a daemon starts", async () => {
  const box = sandbox();
  const refusal = { exitCode: 2, stderr: expect.stringMatching(/--concurrency.*from 1 to 10000/) };
  expect(await box.cli(["serve", "--detach", "--concurrency", "99999"])).toMatchObject(refusal);
  expect((await box.json(["status"])).daemon).toBe("stopped");
});

test("a task's setting wins over the flags of `serve`, and those over the file", async () => {
  const box = sandbox({ files: { "unwedge.yaml": "budgets: { firstToken: 1h, noProgress: 1h }\nverify: exit 1\n" } });
  await box.serve(["--first-token", "20m", "--concurrency", "3"]);
  const limit = async (script, budgets, budget) =>
    (await box.worker(await box.add(script, { budgets }), (run) => run.deadline?.budget === budget)).deadline.limitMs;
  expect(await limit("sleep 600", { firstToken: "1m" }, "firstToken")).toBe(60_000);
  expect(await limit("sleep 600", {}, "firstToken")).toBe(1_200_000);
  expect(await limit("echo a; sleep 600", {}, "noProgress")).toBe(3_600_000);
  expect((await box.cli(["run", "--", "true"])).exitCode).toBe(0);
});

test("a further agent is a command with patterns, or reads like a built-in one", async () => {
  const config = `agents:
  omp: { like: pi, model: m }
  mine: { command: [sh, -c, "cat; echo; echo Continue?; sleep 600"], blocked: "Continue\\\\?", budgets: { blocked: 200ms } }
prices:
  m: { input: 1000000, output: 0 }
`;
  const box = sandbox({ files: { "unwedge.yaml": config } });
  const message = { role: "assistant", content: [], stopReason: "stop", usage: { input: 2, output: 1 } };
  box.program("omp", `echo "$@" >$OUT/args; ${emit({ type: "message_end", message })}`);
  expect(await box.json(["run", "--agent", "omp", "hi"])).toMatchObject({ status: "succeeded", usage: { costUsd: 2 } });
  expect(box.recorded("args")).toEqual(["--mode json --model m -p"]);
  expect((await box.json(["run", "--agent", "mine", "hi"])).reason).toBe("blocked");
});

test("`init` writes a file that is valid as it is and uncommented, by its own schema too", async () => {
  const box = sandbox();
  expect((await box.cli(["init"])).exitCode).toBe(0);
  const text = box.read("unwedge.yaml");
  expect(parseConfig(text, "")).toEqual({ agents: { codex: { live: true } } });
  const uncommented = text.replace(/^.*\n/, "").replace(/^# /gm, "");
  expect(parseConfig(uncommented, "")).toMatchObject({ budgets: { wall: "2h" }, agents: { codex: { live: true } } });
  const valid = new Ajv({ strict: false, logger: false }).compile(JSON.parse(box.read("unwedge.schema.json")));
  expect([valid(parse(uncommented)), valid({ budget: {} })]).toEqual([true, false]);

  box.write("unwedge.yaml", "concurrency: 2\n");
  expect((await box.cli(["init"])).exitCode).toBe(1);
  expect(box.read("unwedge.yaml")).toBe("concurrency: 2\n");
});

test.each([
  [{ "package.json": '\ufeff{"scripts": {"test": "vitest"}}\r\n', "pnpm-lock.yaml": "" }, "pnpm test"],
  [{ "package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}' }, undefined],
  [{ "package.json": "{", Makefile: "build:\n\tcc a.c\n", "go.mod": "" }, "go test ./..."],
])("`init` finds the agent, and the test command of %j", async (files, verify) => {
  const box = sandbox({ files });
  box.program("codex", "");
  await box.cli(["init"]);
  const config = parseConfig(box.read("unwedge.yaml"), "");
  expect([config.agent, config.verify]).toEqual(["codex", verify]);
});

test("`doctor` reports versions, and a key that would switch billing, but not its value", async () => {
  const box = sandbox({ env: { ANTHROPIC_API_KEY: "sk-not-shown" } });
  box.env.PATH = box.env.PATH.replace(":/usr/bin:/bin", "");
  box.program("claude", "");
  const { stdout, exitCode } = await box.cli(["doctor"]);
  expect(stdout).toMatch(/claude +ok +0\.1\.0.*ANTHROPIC_API_KEY.*codex +missing.*state +ok.*tmux.*herdr/s);
  expect([exitCode, stdout.includes("sk-not-shown")]).toEqual([0, false]);
});

test("`service` prints units that leave workers alive", async () => {
  const box = sandbox({ env: { UNWEDGE_STATE_DIR: "/state/50% & more" } });
  const unit = async (format) => (await box.cli(["service", "--format", format])).stdout;
  expect(await unit("systemd")).toMatch(
    /ExecStart=.*"serve".*"UNWEDGE_STATE_DIR=\/state\/50%% & more".*KillMode=process/s,
  );
  expect(await unit("launchd")).toMatch(/50% &amp; more.*<key>AbandonProcessGroup<\/key><true\/>/s);
});
