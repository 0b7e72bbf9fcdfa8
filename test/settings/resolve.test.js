import { expect, test } from "vitest";
import { resolveLoop, workOfLoop } from "../../src/settings/loop.ts";
import { parseConfig } from "../../src/settings/parse.ts";
import { resolveJob, taskDefaults } from "../../src/settings/resolve.ts";

const jobOf = (request, defaults = {}) =>
  resolveJob(
    { id: "t", title: "t", request: { agent: "claude", prompt: "Work.", ...request } },
    { config: {}, serve: {}, ...defaults },
    { host: "here", root: "/repo", inMultiplexer: false, needsWorktree: false },
  );

test("a job holds each setting with its default applied and its quantity parsed, as plain JSON", () => {
  const job = jobOf({});
  expect(job).toMatchObject({ retries: 0, backoff: 2000, land: "keep", workspace: "inplace", hooks: {}, pane: null });
  expect(job).toMatchObject({ allowNoChange: false, protect: [], gitHooks: true });
  expect(job.watchdog).toEqual({ tickMs: 30_000, action: "kill" });
  expect(JSON.parse(JSON.stringify(job))).toEqual(job);
});

test("the first layer that has a setting wins, key by key within a section", () => {
  const job = jobOf(
    { gitHooks: false, hooks: { setup: "task" } },
    {
      loop: { retries: 1, hooks: { setup: "loop", afterSuccess: "loop" } },
      serve: { retries: 2, target: "serve" },
      config: { gitHooks: true, retries: 3, target: "file", allowNoChange: true },
    },
  );
  expect(job).toMatchObject({ gitHooks: false, retries: 1, target: "serve", allowNoChange: true });
  expect(job.hooks).toEqual({ setup: "task", afterSuccess: "loop" });
});

test("protected paths add up over all layers, and one string is a list of one", () => {
  const config = parseConfig("protect: file\nloop:\n  protect: [section]\n", "");
  const serve = { protect: ["serve"] };
  const loop = resolveLoop({ prompt: "Work.", protect: ["loop"] }, config, serve, "/repo", { epoch: 0 }).request;
  const all = ["loop", "section", "serve", "file"];
  expect(jobOf({ protect: ["task"] }, { config, serve, loop }).protect).toEqual(["task", ...all]);
  expect(jobOf({ protect: [] }, { config, serve, loop }).protect).toEqual(all);
  expect(jobOf(workOfLoop(loop), { config, serve, loop }).protect).toEqual(all);
});

test("the first layer turns the sandbox on or off, a section means on, and its paths add up", () => {
  const sandboxOf = (own, file) => jobOf({ now: true, sandbox: own }, { config: { sandbox: file } }).sandbox;
  const listed = { enabled: false, write: ["a"] };
  expect([sandboxOf(), sandboxOf(false, true), sandboxOf(undefined, listed)]).toEqual([undefined, null, null]);
  expect([sandboxOf(undefined, true), sandboxOf(undefined, { write: ["a"] })]).toEqual([
    { write: [] },
    { write: ["a"] },
  ]);
  expect([sandboxOf(true, listed), sandboxOf({ write: ["b"] }, listed)]).toEqual([
    { write: ["a"] },
    { write: ["b", "a"] },
  ]);
});

test("of the settings for queued work, `run` takes only an agent's check and protected paths", () => {
  const config = { verify: "false", protect: "a", gitHooks: false, allowNoChange: true, target: "b", backoff: "1s" };
  const job = jobOf({ now: true, protect: ["own"] }, { config });
  expect(job).toMatchObject({ protect: ["own", "a"], gitHooks: true, allowNoChange: false, backoff: 1000 });
  expect([job.verify, job.target]).toEqual(["false", undefined]);
  expect(jobOf({ now: true, agent: undefined, command: ["ls"] }, { config }).verify).toBeUndefined();
  const inWorkspace = jobOf({ now: true, land: "merge" }, { config: { ...config, hooks: { setup: false } } });
  expect(inWorkspace).toMatchObject({ gitHooks: false, hooks: { setup: false }, protect: ["a"] });
});

test("an agent that prints whole messages gets longer for its first, unless a layer says otherwise", () => {
  const firstToken = (agent, config = {}) => jobOf({ agent }, { config }).agents[0].budgets.firstToken;
  expect([firstToken("claude"), firstToken("codex")]).toEqual([180_000, 600_000]);
  expect(firstToken("codex", { budgets: { firstToken: "off" } })).toBe(null);
});

test("the defaults that are stored with a task hold what decides it, and nothing of the daemon", () => {
  const kept = { verify: "v", agents: { omp: { like: "pi" } }, prices: {}, loop: { maxCost: 1, concurrency: 2 } };
  const daemon = { port: 1, concurrency: 2, queue: "redis://:password@db" };
  const config = { ...kept, ...daemon, notify: [{ command: "tell" }], retention: { maxAge: "1d" } };
  expect(taskDefaults({ ...daemon, retries: 1 }, config)).toStrictEqual({ config: kept, serve: { retries: 1 } });
});

test("a loop's tasks get all of its request but the settings of the loop as a whole", () => {
  const work = { prompt: "p", verify: "v", cwd: "/repo" };
  expect(workOfLoop({ ...work, plan: "PLAN.md", concurrency: 2, maxCost: 1, until: "DONE" })).toStrictEqual(work);
});
