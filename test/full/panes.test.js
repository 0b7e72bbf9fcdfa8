import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Herdr } from "../support/herdr.js";
import { alive, claude, emit, sandbox, until, waitFor } from "../support/index.js";
import { Tmux } from "../support/tmux.js";

const WORK = `echo started; ${waitFor("go")}; echo finished`;

/** Each starts a multiplexer with one pane of the user's own in it, and does to it what a user or a fault might. */
const MULTIPLEXERS = {
  async tmux(box) {
    const tmux = disposed(new Tmux(box));
    tmux.call("new-session", "-d", "-s", "unwedge", "-n", "mine", "cat");
    // The user's settings apply to our windows too.
    tmux.call("set-option", "-g", "remain-on-exit", "on");
    const { pid } = tmux;
    return {
      server: tmux,
      open: (label) => tmux.call("new-window", "-d", "-t", "=unwedge:", "-n", label, "cat"),
      close: (id) => tmux.call("kill-pane", "-t", id),
      kill: () => process.kill(pid, "SIGKILL"),
      freeze: () => process.kill(pid, "SIGSTOP") && (() => process.kill(pid, "SIGCONT")),
    };
  },
  async herdr(box) {
    const herdr = disposed(await Herdr.start(box));
    const { workspace_id } = herdr.call("workspace.create", { label: "unwedge" }).workspace;
    const open = (label) =>
      herdr.call("layout.apply", { workspace_id, root: { type: "pane", label, command: ["cat"] } });
    open("mine");
    return {
      server: herdr,
      open,
      close: (pane_id) => herdr.call("pane.close", { pane_id }),
      kill: () => herdr.dispose(),
      freeze: () => herdr.freeze(),
    };
  },
};

test.each(["headless", "tmux", "herdr"])("%s: a silent worker is seen in every view, and killed", async (kind) => {
  const box = sandbox();
  const server = kind === "tmux" ? disposed(new Tmux(box)) : kind === "herdr" && disposed(await Herdr.start(box));
  const visibility = server ? `${kind}-pane` : "headless";
  await box.serve();
  const tui = disposed(new Tmux(box, "terminal")).open(["tui"]);
  await tui.shows("iteration 0 · phase idle");

  const where = server ? ["--visibility", "visible", "--pane", kind] : ["--visibility", "headless"];
  const budgets = ["--first-token", "4s", "--tick", "200ms", "--max-failures", "1", "--retries", "0"];
  const loop = box.json(["loop", ...where, ...budgets, "--", "sleep", "600"]);
  const { runs, workers } = await until(async () => {
    const status = await box.api("/status");
    return status.workers[0]?.pid && status.workers[0].visibility === visibility && status;
  });
  const [{ id, pid }] = workers;
  expect(runs.active).toBe(1);
  if (server) expect(labels(server)).toEqual([`unwedge-${id}`]);
  if (kind === "herdr")
    expect(server.call("agent.list").agents).toMatchObject([
      { pane_id: server.panes()[0].id, agent_status: "working" },
    ]);
  await tui.shows(/^iteration 1 · phase task · 1 active/);

  expect(await loop).toMatchObject({ stopped: "failures", iterations: 1 });
  expect(await box.api(`/runs/${id}`)).toMatchObject({ state: "killed", reason: "first-token", visibility });
  expect((await box.api(`/runs/${id}/explanation`)).budget).toMatchObject({ name: "firstToken", limit: "4s" });
  expect(alive(pid)).toBe(false);
  const health = await box.events(`runId=${id}&event=watchdog-health`);
  // A tick can come before the pane has opened.
  const shown = health.slice(health.findIndex((row) => row.visibility !== "headless" || !server));
  expect(shown.length).toBeGreaterThan(2);
  expect(new Set(shown.map((row) => row.visibility))).toEqual(new Set([visibility]));
  expect(shown.at(-1).watchdogFired).toBe(true);
  await tui.shows(/^iteration 1 · phase halted · 0 active/);
  if (server) await until(() => server.panes().length === 0);
});

describe.each(Object.keys(MULTIPLEXERS))("%s", (kind) => {
  const shown = (run) => run.visibility === `${kind}-pane`;

  test("a pane shows readable output, is found again after a restart, and is closed alone", async () => {
    const box = sandbox();
    const { server, open } = await MULTIPLEXERS[kind](box);
    const daemon = await box.serve();
    const before = emit(claude.init(), claude.text("Looking \x1b[2Jaround"), claude.call("1", "npm test"));
    const after = emit(claude.answer("1", "passed"));
    box.write("agent.sh", `${before}; ${waitFor("more")}; ${after}; ${waitFor("go")}; ${emit(claude.result())}`);
    const id = await box.add("sh agent.sh", { agent: "claude", ...visible(kind) });
    const run = await box.worker(id, shown);
    const pane = paneOf(server, run);
    await until(() => /Looking around\n▸ Bash: npm test/.test(server.screen(pane)));
    if (kind === "tmux") await until(() => /progressing \(tool\) · idle .* · tool in/.test(server.screen(pane)));
    // In tmux, a window's name proves nothing.
    const lookalike = kind === "tmux" ? `unwedge-${run.id}` : `unwedge-${run.id}-notes`;
    open(lookalike);

    await daemon.crash();
    await box.serve();
    box.signal("more");
    await until(() => server.screen(pane).includes("✓ passed"));
    await ticks(box, run, 3);
    expect(await box.api(`/runs/${run.id}`)).toMatchObject({ visibility: `${kind}-pane` });
    expect(labels(server)).toEqual(["mine", `unwedge-${run.id}`, lookalike]);
    expect(server.screen(pane).match(/Looking/g)).toHaveLength(1);

    box.signal("go");
    await until(() => !server.panes().some((other) => other.id === pane));
    expect(labels(server)).toEqual(["mine", lookalike]);
    expect(await box.events("event=warning")).toEqual([]);
  });

  test("a pane that is closed stays closed, under the next daemon too", async () => {
    const box = sandbox();
    const { server, close } = await MULTIPLEXERS[kind](box);
    const daemon = await box.serve();
    const run = await box.worker(await box.add(WORK, visible(kind)), shown);
    close(paneOf(server, run));
    await box.worker(run.taskId, ({ visibility }) => visibility === "fallback");
    daemon.exit.kill("SIGTERM");
    await daemon.exit;
    await box.serve();
    await ticks(box, run, 3);
    expect(labels(server)).toEqual(["mine"]);
    await expectFallback(box, run.taskId, /its pane was closed/);
  });

  test("a killed server leaves the worker alone", async () => {
    const box = sandbox();
    const { kill } = await MULTIPLEXERS[kind](box);
    await box.serve();
    const run = await box.worker(await box.add(WORK, visible(kind)), shown);
    kill();
    await expectFallback(box, run.taskId, kind === "tmux" ? /pane was closed/ : /no herdr server|pane was closed/);
  });

  test("a hung server holds up no worker and no kill, and opens one pane once it is back", async () => {
    const box = sandbox();
    const { server, freeze } = await MULTIPLEXERS[kind](box);
    await box.serve(["--concurrency", "2"]);
    const thaw = freeze();
    const healthy = await box.add(WORK, visible(kind));
    const silent = await box.add("sleep 600", { ...visible(kind), budgets: { firstToken: "500ms" } });
    expect((await box.ended(silent)).reason).toBe("first-token");
    const run = await box.worker(healthy, ({ visibility }) => visibility === "fallback");
    expect(run).toMatchObject({ state: "progressing", visibilityCause: `${kind} did not answer within 3s` });

    thaw();
    await box.worker(healthy, shown);
    await until(() => labels(server).join() === `mine,unwedge-${run.id}`);
    expect(await box.events(`runId=${run.id}&event=warning`)).toHaveLength(1);
    box.signal("go");
    expect((await box.ended(healthy)).status).toBe("succeeded");
  });

  test("--keep-failed keeps a failed run's pane, and no other", async () => {
    const box = sandbox();
    const { server } = await MULTIPLEXERS[kind](box);
    await box.serve();
    const run = (script) =>
      box.json(["run", "--visibility", "visible", "--pane", kind, "--keep-failed", "--", "sh", "-c", script]);
    const [{ runs }] = await Promise.all([run("echo it broke; exit 3"), run("echo fine")]);
    await until(() => /^it broke$[\s\S]*Enter closes/m.test(server.screen(paneOf(server, runs[0]))));
    await until(() => labels(server).join() === `mine,unwedge-${runs[0].id}`);
    expect(server.screen(paneOf(server, runs[0]))).toContain("Failed after");
    if (kind === "herdr") return until(() => server.call("agent.list").agents.length === 0);
    server.call("send-keys", "-t", paneOf(server, runs[0]), "Enter");
    await until(() => labels(server).join() === "mine");
  });
});

test("a missing tmux is named, and `run` says so once", async () => {
  const box = sandbox();
  for (const name of ["sh", "sleep"]) symlinkSync(`/bin/${name}`, join(box.base, "bin", name));
  await box.serve();
  const env = { PATH: join(box.base, "bin") };
  const flags = ["--visibility", "visible", "--pane", "tmux", "--tick", "100ms"];
  const run = box.cli(["run", ...flags, "--", "sh", "-c", WORK], { env });
  const { taskId } = await until(async () => (await box.api("/status")).workers[0]);
  await expectFallback(box, taskId, /tmux is not installed/);
  expect((await run).stderr.match(/No pane: tmux is not installed/g)).toHaveLength(1);
});

test.each([
  ["is missing", null, /no herdr server is listening/],
  ["speaks too old a protocol", { protocol: 19 }, /speaks protocol 19, and 20 or later is needed/],
  ["ignores the report", { ignoresReports: true }, /does not list the worker/],
])("a herdr that %s is a fallback", async (_, settings, cause) => {
  const box = sandbox();
  const herdr = disposed(await Herdr.start(box, settings));
  if (!settings) rmSync(herdr.socket);
  await box.serve();
  await expectFallback(box, await box.add(WORK, visible("herdr")), cause);
  await until(() => herdr.panes().length === 0);
  if (settings?.protocol) expect(herdr.exchanges.filter(({ request }) => request.method !== "ping")).toEqual([]);
});

test("a herdr that is running is chosen, and told when the worker is wedged", async () => {
  const box = sandbox();
  const herdr = disposed(await Herdr.start(box));
  await box.serve();
  const watchdog = { action: "warn" };
  await box.add("sleep 600", { spawn: { visibility: "visible" }, watchdog, budgets: { firstToken: "300ms" } });
  await until(() => herdr.call("agent.list").agents[0].agent_status === "blocked");
  expect(herdr.panes()).toHaveLength(1);
});

test("runs that start together get a window each in a new tmux server, which is given no secret", async () => {
  const box = sandbox({ env: { API_KEY: "a-secret-value" } });
  box.state = join(box.base, "it's a #{state} $dir;");
  box.env.UNWEDGE_STATE_DIR = box.state;
  const tmux = disposed(new Tmux(box));
  await box.serve(["--concurrency", "3"]);
  const ids = await Promise.all([1, 2, 3].map(() => box.add(WORK, visible("tmux"))));
  for (const id of ids) {
    const run = await box.worker(id, ({ visibility }) => visibility === "tmux-pane");
    await until(() => /^started$/m.test(tmux.screen(paneOf(tmux, run))));
  }
  expect(tmux.panes()).toHaveLength(3);
  expect(tmux.call("show-environment", "-g")).toMatch(/^PATH=/m);
  expect(tmux.call("show-environment", "-g")).not.toContain("a-secret-value");
});

test("a viewer says when no daemon is there, and still leaves with its run", async () => {
  const box = sandbox();
  const { server } = await MULTIPLEXERS.tmux(box);
  const daemon = await box.serve();
  const run = await box.worker(await box.add(WORK, visible("tmux")), ({ visibility }) => visibility === "tmux-pane");
  const pane = paneOf(server, run);
  await until(() => /^started$/m.test(server.screen(pane)));
  await daemon.crash();
  await until(() => server.screen(pane).includes("the daemon does not answer"));
  box.signal("go");
  await until(() => labels(server).length === 1);
  expect(labels(server)).toEqual(["mine"]);
});

/** The run says why it has no pane, warns once however many ticks pass, and goes on to succeed. */
async function expectFallback(box, taskId, cause) {
  const run = await box.worker(taskId, ({ pid, visibilityCause }) => pid && cause.test(visibilityCause));
  expect(run.visibility).toBe("fallback");
  expect((await ticks(box, run, 3)).at(-1).visibility).toBe("fallback");
  expect(alive(run.pid)).toBe(true);
  box.signal("go");
  expect((await box.ended(taskId)).runs).toMatchObject([
    { pid: run.pid, outcome: "succeeded", visibility: "fallback" },
  ]);
  expect(await box.events("event=warning")).toMatchObject([
    { runId: run.id, detail: expect.stringMatching(/^No pane: /) },
  ]);
}

/** Resolves to the run's health rows, once there are `count` more of them. */
async function ticks(box, run, count) {
  const rows = () => box.events(`runId=${run.id}&event=watchdog-health`);
  const { length } = await rows();
  return until(async () => (await rows()).length >= length + count && rows());
}

function visible(pane) {
  return { spawn: { visibility: "visible", pane }, watchdog: { tick: "100ms" } };
}

function labels(server) {
  return server.panes().map(({ label }) => label);
}

function paneOf(server, run) {
  return server.panes().find(({ label }) => label === `unwedge-${run.id}`).id;
}

function disposed(server) {
  onTestFinished(() => server.dispose());
  return server;
}
