import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { ENGINES, startDatabase } from "../support/databases.js";
import { Fleet } from "../support/fleet.js";
import { alive, claude, emit, sandbox, until, waitFor } from "../support/index.js";

const databases = {};
beforeAll(() => Promise.all(ENGINES.map(async (engine) => (databases[engine] = await startDatabase(engine)))));
beforeEach(() => Promise.all(Object.values(databases).map((database) => database.start())));
afterAll(() => Promise.all(Object.values(databases).map((database) => database.dispose())));

function fleetOn(engine, ...flags) {
  const fleet = new Fleet(databases[engine], flags);
  onTestFinished(() => fleet.dispose());
  return fleet;
}

const status = (host) => host.api("/status");
const hostsSeenBy = async (host) => (await host.json(["status", "--all"])).hosts;
const endings = (task) => task.runs.map(({ host, outcome, reason }) => [host, reason ?? outcome]);
/** Resolves once other hosts can see the task's live run. */
const seen = (host, id) =>
  until(async () => (await host.api(`/tasks/${id}`)).runs.find((run) => run.pid && !run.outcome));

/**
 * Each attempt holds its task's file lock for as long as any of its processes lives, so the kernel tells of an overlap.
 * While its host has a `hold` file it goes on, and only SIGKILL ends it.
 */
const WITNESS = `
  trap '' TERM
  note() { echo "$1 $UNWEDGE_TASK_ID $UNWEDGE_RUN_ID $HOST $$" >>"$OUT/records"; }
  exec 9>"$OUT/$UNWEDGE_TASK_ID.lock"
  flock -n 9 || note overlap
  note start
  if [ -e "$OUT/hold-$HOST" ]; then note held; fi
  while [ -e "$OUT/hold-$HOST" ]; do sleep 0.1; done
  note end`;

function records(host, kind) {
  const rows = host.recorded("records").map((line) => line.split(" "));
  return rows.flatMap(([what, task, run, host, pid]) => (what === kind ? { task, run, host, pid } : []));
}

describe.each(ENGINES)("on %s", (engine) => {
  test("200 tasks are each accepted once, and never overlap, while hosts and the database fail", async () => {
    const fleet = fleetOn(engine, "--lease", "3s", "--concurrency", "3");
    const hosts = await fleet.start("a", "b", "c");
    const [a, b, c] = hosts;
    const database = databases[engine];
    const ids = [];
    const caught = [];

    /** Fifty more tasks, and a fault while the victim is in the middle of some. It lasts until they are `over`. */
    async function strike(victim, fault, over, repair) {
      const before = records(a, "held").length;
      victim.signal(`hold-${victim.name}`);
      for (let n = 0; n < 50; n++) {
        const id = `t${ids.length}`;
        ids.push(await until(() => (n < 3 ? victim : hosts[n % 3]).add(WITNESS, { id })));
      }
      const held = await until(() => {
        const live = records(a, "held").filter(({ pid }, at) => at >= before && alive(pid));
        return live.length > 0 && live;
      });
      await fault();
      await until(() => held.every(over), `the tasks that ${victim.name} held`);
      rmSync(join(a.out, `hold-${victim.name}`));
      await repair();
      caught.push(...held);
    }
    const doneElsewhere = ({ task, host }) => records(a, "end").some((end) => end.task === task && end.host !== host);
    const signal = (host, name) => () => process.kill(host.daemon.pid, name);

    await strike(a, () => a.daemon.crash(), doneElsewhere, a.start);
    await strike(b, signal(b, "SIGSTOP"), doneElsewhere, signal(b, "SIGCONT"));
    await strike(c, c.link.cut, doneElsewhere, c.link.mend);
    await strike(a, database.crash, ({ pid }) => !alive(pid), database.start);

    const tasks = [];
    for (const id of ids) tasks.push(await hosts[tasks.length % 3].ended(id));
    for (const host of hosts) {
      await until(async () => {
        const { queue, degraded } = await status(host);
        return queue.done === 200 && queue.claimed + queue.pending + degraded.length === 0;
      });
    }
    expect(records(a, "overlap")).toEqual([]);
    const finished = records(a, "end");
    for (const { run } of caught) expect(finished.map((end) => end.run)).not.toContain(run);
    for (const task of tasks) {
      // The accepted attempt ran to its end, and none began after it.
      const last = records(a, "start").findLast((start) => start.task === task.id);
      expect(finished).toContainEqual(last);
      expect(task.status).toBe("succeeded");
      expect(task.runs.at(-1)).toMatchObject({ id: last.run, host: last.host, outcome: "succeeded" });
    }
    const rows = (await Promise.all(hosts.map((host) => host.events("event=task")))).flat();
    const accepted = rows.filter((row) => !["queued", "running"].includes(row.status));
    expect(accepted.map((row) => row.taskId).sort()).toEqual(ids.toSorted());
    for (const host of hosts) expect(host.processes(true)).toEqual([]);
  }, 180_000);

  test("any host adds, shows, kills and retries a task, and only a host with its agent runs it", async () => {
    const fleet = fleetOn(engine, "--lease", "12s");
    const [bare, equipped] = [await fleet.host("bare"), await fleet.host("equipped")];
    const script = `env >"$OUT/env"; ${emit(claude.init(), claude.delta("Hm"))}; ${waitFor("go")}; ${emit(claude.result())}`;
    equipped.program("claude", script);
    await Promise.all([bare.start(), equipped.start()]);

    const env = { CALLERS_OWN: "only-in-the-callers-shell" };
    const { id } = await bare.json(["add", "--agent", "claude", "Fix it"], { env });
    const { pid, host } = await seen(bare, id);
    expect(host).toBe("equipped");
    await until(async () => (await bare.api("/hosts")).hosts.some(({ workers }) => workers.length > 0));
    expect(await hostsSeenBy(bare)).toMatchObject([
      { name: "bare", state: "up", workers: [] },
      { name: "equipped", state: "up", agents: expect.arrayContaining(["claude"]), workers: [{ taskId: id }] },
    ]);

    const killed = await bare.json(["kill", id.slice(0, 5)]);
    expect([killed.status, endings(killed), alive(pid)]).toEqual(["cancelled", [["equipped", "cancelled"]], false]);
    bare.signal("go");
    await bare.json(["retry", id], { env });
    const task = await bare.ended(id);
    expect(task).toMatchObject({ status: "succeeded", runs: [{ attempt: 1 }, { attempt: 2, host: "equipped" }] });
    expect(await equipped.ended(id)).toEqual(task);
    expect((await bare.api("/tasks")).tasks).toEqual([task]);

    // Nobody has codex, so this one waits until it is killed.
    const orphan = await bare.add({ agent: "codex", prompt: "Fix it" });
    await until(async () => (await status(equipped)).queue.pending === 1);
    expect(await equipped.api(`/tasks/${orphan}/cancel`, {})).toMatchObject({ status: "cancelled", runs: [] });
    await until(async () => (await status(bare)).queue.pending === 0);

    expect(bare.recorded("env")).toContain("HOST=equipped");
    expect(bare.recorded("env").join()).not.toMatch(/CALLERS_OWN|opensesame/);
    const stored = await databases[engine].dump();
    expect([stored.includes("Fix it"), stored.includes(env.CALLERS_OWN)]).toEqual([true, false]);
  });

  test("a daemon that starts during an outage is degraded, recovers, and tells nobody the password", async () => {
    await databases[engine].crash();
    const [host] = await fleetOn(engine, "--lease", "2s").start("a");
    await until(async () => (await status(host)).degraded.length > 0);
    const [check, add] = await Promise.all([host.cli(["status", "--check", "--all"]), host.cli(["add", "--", "true"])]);
    expect(check).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(/degraded: The queue at .* cannot be/) });
    expect(add).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("cannot be reached") });

    await databases[engine].start();
    await until(async () => (await status(host)).degraded.length === 0);
    const id = await host.add("env; sleep 2.5");
    expect((await host.ended(id)).status).toBe("succeeded");
    expect((await host.api("/tasks")).tasks).toHaveLength(1);

    await host.cli(["stop"]);
    const { stderr: log } = await host.daemon.exit;
    expect(log).toContain("cannot be reached");
    for (const line of log.split("\n")) expect(() => JSON.parse(line), line).not.toThrow();
    const files = readdirSync(host.state, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    const texts = files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1"));
    expect([check.stdout, add.stderr, log, ...texts].filter((text) => text.includes("opensesame"))).toEqual([]);
  });

  test("with the usual lease, a worker outlives a restart of the database and of its daemon, and `stop` drains", async () => {
    const fleet = fleetOn(engine);
    const [a] = await fleet.start("a");
    const id = await a.add(waitFor("go"));
    const { pid } = await a.worker(id);
    await databases[engine].crash();
    await until(async () => (await status(a)).degraded.length > 0);
    await databases[engine].start();
    await a.daemon.crash();
    await a.start();
    expect((await a.worker(id)).pid).toBe(pid);

    const stop = a.cli(["stop"]);
    await until(async () => (await status(a)).intake === "draining");
    const later = await a.add("true");
    a.signal("go");
    expect((await stop).exitCode).toBe(0);
    const [b] = await fleet.start("b");
    expect(endings(await b.ended(id))).toEqual([["a", "succeeded"]]);
    expect(endings(await b.ended(later))).toEqual([["b", "succeeded"]]);
    expect((await b.api("/hosts")).hosts).toMatchObject([{ name: "b" }, { name: "a", state: "stopped" }]);
  });
});

test("a result from a host that was cut off is refused, and the silent host reads as unknown", async () => {
  const fleet = fleetOn("postgres", "--lease", "6s");
  const [a] = await fleet.start("a");
  const id = await a.add(`[ $HOST = b ] || { ${waitFor("go")}; exit 1; }`, { retries: 0 });
  await a.worker(id);
  const [b] = await fleet.start("b");
  await until(async () => (await b.api("/hosts")).hosts[1]?.workers.length === 1);
  a.link.cut();
  a.signal("go");
  const task = await b.ended(id);
  expect(task.status).toBe("succeeded");

  await until(async () => (await b.api("/hosts")).hosts[1].state === "unknown");
  expect((await b.cli(["status", "--all"])).stdout).toMatch(/Host a: unknown, reported .+ ago; it then had 1 worker/);
  a.link.mend();
  await until(async () =>
    (await a.events("event=warning")).some(({ detail }) => detail.includes("result was refused")),
  );
  expect(await a.ended(id)).toEqual(task);
});

test("a daemon that has not joined the queue does not keep a shared task alive", async () => {
  const fleet = fleetOn("redis", "--lease", "6s");
  const [a] = await fleet.start("a");
  const id = await a.add("[ $HOST = b ] || sleep 600");
  const { pid } = await a.worker(id);
  await a.daemon.crash();
  expect((await a.cli(["add", "--", "true"], { env: { UNWEDGE_QUEUE: "set" } })).stderr).toMatch(
    /no daemon here has joined/,
  );
  await a.cli(["ls"]);
  const [b] = await fleet.start("b");
  expect((await b.ended(id)).status).toBe("succeeded");
  expect(alive(pid)).toBe(false);
});

test("each lease has its own pushed branch, and `wall` is the task's across hosts until a retry", async () => {
  const fleet = fleetOn("redis", "--lease", "3s", "--workspace", "worktree");
  const [a, b] = [await fleet.host("a", { git: true }), await fleet.host("b", { git: true })];
  const remote = join(a.base, "remote.git");
  a.git("init", "-q", "--bare", remote);
  for (const host of [a, b]) host.git("remote", "add", "origin", remote);
  await a.start();
  const id = await a.add(`echo $HOST >work; echo $HOST >>"$OUT/wrote"; ${waitFor("go")}`, { budgets: { wall: "1h" } });
  await a.worker(id);
  await b.start();
  await seen(b, id);
  await until(() => a.recorded("wrote").length > 0);
  await a.daemon.crash();

  const second = await b.worker(id);
  const allowed = async ({ id }) => {
    const lines = await b.fetch(`/runs/${id}/recording`).then((response) => response.text());
    return JSON.parse(lines.trim().split("\n").at(-1)).settings.budgets.wall;
  };
  b.signal("go");
  const task = await b.ended(id);
  expect(endings(task)).toEqual([
    ["a", "lease-lost"],
    ["b", "succeeded"],
  ]);
  const [{ startedAt, endedAt }] = task.runs;
  expect(Date.parse(endedAt)).toBeGreaterThan(Date.parse(startedAt));
  expect(await allowed(second)).toBe(3_600_000 - (Date.parse(endedAt) - Date.parse(startedAt)));

  await b.api(`/tasks/${id}/retry`, {});
  expect(await allowed((await b.ended(id)).runs[2])).toBe(3_600_000);

  // The dead host pushes its unfinished work once it is back.
  await a.start();
  const pushed = (...args) => a.git("--git-dir", remote, ...args);
  const branches = () => pushed("branch", "--format=%(refname:short)").split("\n");
  await until(() => branches().length === 3);
  expect(branches()).toContain(task.branch);
  expect(
    branches()
      .map((branch) => pushed("show", `${branch}:work`))
      .sort(),
  ).toEqual(["a", "b", "b"]);
});

test("what a command leaves running is ended, though its daemon is frozen", async () => {
  const [a] = await fleetOn("redis", "--lease", "6s").start("a");
  const id = await a.add(`sleep 600 & echo $! >"$OUT/child"; ${waitFor("go")}`);
  const run = await a.worker(id);
  await until(async () => (await a.exec("ps", ["axww", "-o", "command="])).stdout.includes(`unwedge guard ${run.id}`));
  process.kill(a.daemon.pid, "SIGSTOP");
  a.signal("go");
  await until(() => !alive(a.recorded("child")[0]));
  expect(a.recorded("child")).toHaveLength(1);
});

test("a daemon that wakes after its lease has lapsed does not start the command that it was about to", async () => {
  const fleet = fleetOn("redis", "--lease", "3s", "--workspace", "worktree");
  const [a, b] = [await fleet.host("a", { git: true }), await fleet.host("b", { git: true })];
  a.program(
    "git",
    `case "$*" in *"read-tree --reset"*) echo now >"$OUT/adding"; ${waitFor("go")};; esac; exec /usr/bin/git "$@"`,
  );
  await a.start();
  const id = await a.add(WITNESS);
  await until(() => a.recorded("adding").length > 0);
  process.kill(a.daemon.pid, "SIGSTOP");
  a.link.cut();
  a.signal("go");
  await (await b.start()).ended(id);

  process.kill(a.daemon.pid, "SIGCONT");
  await until(async () => (await a.events("event=task")).some((row) => row.status === "queued"));
  expect(records(a, "start").map(({ host }) => host)).not.toContain("a");
});

test("listening beyond loopback needs allowed names, and only those are served", async () => {
  const box = sandbox();
  const refused = await box.cli(["serve", "--port", "0", "--listen", "0.0.0.0"]);
  expect(refused).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("--allow-host") });

  await box.serve(["--listen", "0.0.0.0", "--allow-host", "agents.example.com"]);
  const { url, token } = box.address;
  const codeFor = (host, more) =>
    new Promise((resolve, reject) => {
      const headers = { host, authorization: `Bearer ${token}`, ...more };
      get(`${url}/status`, { headers }, (response) => resolve(response.resume().statusCode)).on("error", reject);
    });
  expect(await codeFor("agents.example.com", { origin: "https://agents.example.com" })).toBe(200);
  expect(await codeFor("agents.example.com", { authorization: "" })).toBe(401);
  expect(await codeFor("other.example.com")).toBe(403);
});

test("a URL that is refused is not repeated", async () => {
  for (const url of [databases.postgres.url().replace("postgres:", "mysql:"), `${databases.redis.url()}x`]) {
    const { exitCode, stdout, stderr } = await sandbox().cli(["serve", "--port", "0", "--queue", url]);
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining("queue")]);
    expect(stdout + stderr).not.toContain("opensesame");
  }
});

test("BullMQ and its drivers are loaded only with --queue", async () => {
  const loadedBy = async (...flags) => {
    const box = sandbox();
    const hook = `import { appendFileSync } from "node:fs";
      export function load(url, context, next) { appendFileSync(process.env.OUT + "/loaded", url + "\\n"); return next(url, context); }`;
    writeFileSync(join(box.base, "hook.mjs"), hook);
    writeFileSync(join(box.base, "spy.mjs"), `(await import("node:module")).register("./hook.mjs", import.meta.url);`);
    await box.serve(flags, { env: { NODE_OPTIONS: `--import=${join(box.base, "spy.mjs")}` } });
    await box.ended(await box.add("true"));
    await box.api("/hosts");
    return box
      .recorded("loaded")
      .filter(
        (url) =>
          url.startsWith("file:") && /node_modules\/(bullmq|ioredis|pg)\//.test(readFileSync(new URL(url), "utf8")),
      );
  };
  const [without, withQueue] = await Promise.all([loadedBy(), loadedBy("--queue", databases.redis.url())]);
  expect(without).toEqual([]);
  expect(withQueue).not.toEqual([]);
});
