import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Status } from "../../src/contract/status.ts";
import { alive, sandbox, until, waitFor } from "../support/index.js";

test("a silent worker is killed within its budget, and status, socket and heartbeat tell the truth", async () => {
  const box = sandbox({ git: true });
  const daemon = await box.serve(["--tick", "200ms"]);
  const { snapshot, rows } = await box.subscribe();
  expect(snapshot.status.runs.active).toBe(0);
  const heartbeat = () => JSON.parse(box.read(".selfbuild/heartbeat.json"));

  const id = await box.add({ command: ["sleep", "600"], budgets: { firstToken: "3s" } });
  const { pid } = await box.worker(id);
  const status = Status.parse(await box.api("/status"));
  expect(status).toMatchObject({ runs: { active: 1 }, queue: { claimed: 1 }, loop: { phase: "task", iteration: 1 } });
  expect(status.workers[0]).toMatchObject({ state: "first-token", deadline: { budget: "firstToken" } });
  expect(heartbeat()).toMatchObject({ phase: "task", pid: daemon.pid, updatedAt: status.loop.updatedAt });
  await until(() => heartbeat().beatAt > status.loop.beatAt);
  expect(alive(pid)).toBe(true);

  const [run] = (await box.ended(id)).runs;
  expect(run).toMatchObject({ state: "killed", outcome: "killed", reason: "first-token" });
  await until(() => rows.some((row) => row.event === "task" && row.status === "failed"));
  const transitions = rows.filter((row) => row.event === "transition");
  expect(transitions.map((row) => row.to)).toEqual(["spawning", "first-token", "wedged", "killed"]);
  const wedged = transitions[2];
  expect(Date.parse(wedged.ts) - Date.parse(run.startedAt)).toBeGreaterThanOrEqual(2990);
  const health = rows.filter((row) => row.event === "watchdog-health");
  expect(health.filter((row) => row.seq < wedged.seq && !row.watchdogFired).length).toBeGreaterThanOrEqual(3);
  expect(health.at(-1)).toMatchObject({ state: "killed", watchdogFired: true, visibility: "headless" });
  expect(rows.map((row) => row.seq)).toEqual(rows.map((_, index) => snapshot.seq + 1 + index));
  expect(box.processes(true)).toEqual([]);
  expect((await box.api("/status")).runs.active).toBe(0);
  expect(box.git("status", "--porcelain")).toBe("");

  expect((await box.cli(["stop"])).exitCode).toBe(0);
  expect((await daemon.exit).exitCode).toBe(0);
  expect(heartbeat().phase).toBe("stopped");
});

test("`run` passes output and exit code through, and leaves nothing in the project", async () => {
  const box = sandbox();
  const { stdout, stderr, exitCode } = await box.cli(
    ["run", "--", "sh", "-c", 'echo "$GREETING"; echo oh >&2; exit 7'],
    {
      env: { GREETING: "hi" },
    },
  );
  expect({ stdout, exitCode }).toEqual({ stdout: "hi", exitCode: 7 });
  expect(stderr).toMatch(/^oh\nunwedge: Failed after .*exit code 7/);
  expect(statSync(box.state).mode & 0o777).toBe(0o700);
  await until(() => box.processes().length === 0, "the idle daemon to leave");
  expect(readdirSync(box.dir)).toEqual([]);
  expect(readdirSync(join(box.state, "tasks"))).toEqual([]);
  expect((await box.json(["ls"])).tasks).toMatchObject([{ status: "failed", reason: "exit" }]);
});

test("`run` has an exit code for a kill, a missing command and bad usage", async () => {
  const box = sandbox({ files: { "not-executable": "" } });
  const code = async (...args) => (await box.cli(["run", ...args])).exitCode;
  expect(await code("--no-progress", "300ms", "--", "sh", "-c", "echo a; sleep 600")).toBe(124);
  expect(await code("--", "no-such-program")).toBe(127);
  expect(await code("--agent", "claude", "hello")).toBe(127);
  expect(await code("--", "./not-executable")).toBe(126);
  for (const args of [[], ["--"], ["--wall", "5", "--", "true"], ["--agent", "clod", "x"], ["--nope"], ["a prompt"]]) {
    expect(await code(...args), args.join(" ")).toBe(2);
  }
});

test("Ctrl-C cancels a run, and a closed terminal does not", async () => {
  const box = sandbox();
  await box.serve();
  const start = (script) => box.cli(["run", "--", "sh", "-c", script]);
  const newest = () => until(async () => (await box.api("/status")).workers.find((run) => run.state === "progressing"));

  const interrupted = start("echo a; sleep 600");
  const first = await newest();
  interrupted.kill("SIGINT");
  expect((await interrupted).exitCode).toBe(130);
  expect(await box.ended(first.taskId)).toMatchObject({ status: "cancelled", runs: [{ reason: "cancelled" }] });

  const cli = start('while [ ! -e "$OUT/go" ]; do echo more; sleep 0.05; done');
  const run = await newest();
  cli.kill("SIGHUP");
  expect((await cli).stderr).not.toMatch(/\bat /);
  expect(alive(run.pid)).toBe(true);
  box.signal("go");
  expect((await box.ended(run.taskId)).status).toBe("succeeded");
});

test("the queue keeps to its concurrency and priorities, and obeys pause, kill and retry", async () => {
  const box = sandbox();
  await box.serve(["--concurrency", "2"]);
  await box.cli(["pause"]);
  const script = `echo $UNWEDGE_TASK_ID >>$OUT/started; ${waitFor("go")}`;
  for (const [id, priority] of Object.entries({ low: "-1", plain: "0", high: "5", doomed: "0" })) {
    expect((await box.cli(["add", "--id", id, `--priority=${priority}`, "--", "sh", "-c", script])).stdout).toBe(id);
  }
  expect(await box.api("/status")).toMatchObject({ queue: { pending: 4 }, loop: { phase: "paused" } });
  expect((await box.json(["kill", "doo"])).status).toBe("cancelled");

  await box.cli(["resume"]);
  await until(() => box.recorded("started").length === 2);
  expect(box.recorded("started").sort()).toEqual(["high", "plain"]);
  expect(await box.api("/status")).toMatchObject({ runs: { active: 2 }, queue: { pending: 1, claimed: 2, done: 1 } });
  expect((await box.cli(["status"])).stdout).toMatch(/2 active · 1 queued.*first-token/s);

  const { id: runId } = await box.worker("high");
  expect((await box.json(["kill", runId.slice(0, 7)])).status).toBe("cancelled");
  expect((await box.cli(["retry", "plain"])).stderr).toMatch(/has not ended/);
  await box.cli(["retry", "high"]);
  box.signal("go");
  expect((await box.ended("high")).runs.map((run) => [run.attempt, run.outcome])).toEqual([
    [1, "killed"],
    [2, "succeeded"],
  ]);
});

test("`logs` and `events` follow, and `explain`, `replay`, `export` and `tune` read history", async () => {
  const box = sandbox();
  await box.serve();
  const id = await box.add(`echo one; ${waitFor("go")}; echo two; exec sleep 600`, { budgets: { noProgress: "4s" } });
  const logs = box.cli(["logs", "-f", id]);
  const events = box.cli(["events", "-f", "--event", "transition"]);
  let followed = "";
  events.stdout.on("data", (data) => {
    followed += data;
  });
  await box.worker(id, (run) => run.state === "progressing");
  box.signal("go");
  await box.worker(id, (run) => run.attention === "quiet");
  expect((await logs).stdout).toBe("one\ntwo");
  await until(() => followed.includes('"to":"killed"'));

  expect((await box.cli(["explain", id])).stdout).toMatch(
    /noProgress of 4s.*S +cpu .* mem .*sleep 600.*--no-progress 8s/s,
  );
  const replayed = await box.json(["replay", id, "--no-progress", "1h"]);
  expect(replayed).toMatchObject({ reason: "no-progress", warnings: [expect.stringContaining("unknown")] });
  expect(Date.parse(replayed.endedAt) - Date.parse(replayed.startedAt)).toBeGreaterThanOrEqual(3_600_000);
  box.write("run.jsonl", (await box.cli(["export", id])).stdout);
  expect(await box.json(["replay", "run.jsonl"])).toMatchObject({
    reason: "no-progress",
    detail: "no progress for 4s",
  });

  await box.ended(await box.add("sleep 0.2; echo a; sleep 0.2"));
  const { proposals } = await box.json(["tune"]);
  expect(proposals.find(({ budget }) => budget === "noProgress")).toMatchObject({ samples: 1, wouldKill: [] });
});

test("with `warn`, a wedged worker is left running and can recover", async () => {
  const box = sandbox();
  await box.serve(["--action", "warn", "--first-token", "200ms"]);
  const id = await box.add(`${waitFor("speak")}; echo back; ${waitFor("end")}`);
  await box.worker(id, (run) => run.state === "wedged" && run.warnings.length > 0);
  expect((await box.cli(["status", "--check"])).exitCode).toBe(1);
  box.signal("speak");
  await box.worker(id, (run) => run.state === "progressing");
  box.signal("end");
  expect((await box.ended(id)).status).toBe("succeeded");
});

test("--progress and --ignore narrow what counts", async () => {
  const box = sandbox();
  const chatter = ["--", "sh", "-c", "while :; do echo ping; sleep 0.05; done"];
  for (const flags of [
    ["--ignore", "^ping$"],
    ["--progress", "^step"],
  ]) {
    expect((await box.json(["run", "--first-token", "500ms", ...flags, ...chatter])).reason).toBe("first-token");
  }
  expect(
    (await box.json(["run", "--no-progress", "1h", "--progress", "ping", "--wall", "1s", ...chatter])).runs,
  ).toMatchObject([{ reason: "wall", lastProgressAt: expect.any(String) }]);
});

test("`serve` takes over from a daemon that another command started, and refuses a second of its kind", async () => {
  const box = sandbox();
  const id = (await box.cli(["add", "--", "sh", "-c", waitFor("go")])).stdout;
  const { pid } = await box.worker(id);
  await box.serve();
  expect((await box.worker(id)).pid).toBe(pid);
  expect(await box.cli(["serve", "--detach"])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("already running"),
  });
});

test("a question about history does not set a stopped queue going", async () => {
  const box = sandbox();
  await box.serve();
  const first = await box.add(waitFor("go"));
  await box.add("touch $OUT/second");
  await box.worker(first);
  const stop = box.cli(["stop"]);
  await until(async () => (await box.api("/status")).intake === "draining");
  box.signal("go");
  await stop;
  expect((await box.json(["ls"])).tasks.map((task) => task.status)).toEqual(["queued", "succeeded"]);
  await until(() => box.processes().length === 0);
  expect(existsSync(join(box.out, "second"))).toBe(false);
});

test("the demo passes, and fails on an install that misbehaves", async () => {
  const box = sandbox();
  expect(await box.cli(["demo"])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(
      /stuck +ok +succeeded, rescued.*\nhollow +ok +failed \(no-change\).*Every verdict is right/s,
    ),
  });
  box.program("sleep", "exit 0");
  expect(await box.cli(["demo"])).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(/silent +wrong/) });
});
