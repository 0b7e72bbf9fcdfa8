import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { alive, claude, emit, sandbox, until, waitFor } from "../support/index.js";

const past = (time) => until(() => Date.now() > time);

test("a restarted daemon adopts the living, collects the ended, and marks the vanished as lost", async () => {
  const box = sandbox();
  const daemon = await box.serve(["--concurrency", "3"]);
  const script = (code) =>
    `echo $UNWEDGE_TASK_ID >>$OUT/starts; echo before; ${waitFor(code)}; echo after; exit ${code}`;
  const ids = [await box.add(script(0)), await box.add(script(42)), await box.add(script(1))];
  const [living, ended, vanished] = await Promise.all(
    ids.map((id) => box.worker(id, (run) => run.state === "progressing")),
  );
  const queued = await box.add("true");
  await daemon.crash();

  const status = await box.cli(["status", "--json"]);
  expect(status.exitCode).toBe(3);
  expect(JSON.parse(status.stdout)).toMatchObject({
    daemon: "stopped",
    heartbeat: { phase: "task" },
    heartbeatAgeMs: expect.any(Number),
  });
  expect(
    JSON.parse(status.stdout)
      .workers.map(({ pid }) => pid)
      .sort(),
  ).toEqual([living, ended, vanished].map(({ pid }) => pid).sort());
  box.signal("42");
  process.kill(-Number(readFileSync(join(box.state, "runs", vanished.id, "claim"), "utf8")), "SIGKILL");
  await until(() => !alive(ended.pid) && !alive(vanished.pid));

  await box.serve(["--concurrency", "3"]);
  expect(await box.worker(living.taskId)).toMatchObject({ id: living.id, pid: living.pid, state: "progressing" });
  box.signal("0");
  const tasks = await Promise.all([...ids, queued].map((id) => box.ended(id)));
  expect(tasks.map(({ runs }) => runs.map((run) => [run.reason, run.exitCode]))).toEqual([
    [[null, 0]],
    [["exit", 42]],
    [["lost", null]],
    [[null, 0]],
  ]);
  expect((await box.cli(["logs", ended.id])).stdout).toBe("before\nafter");
  expect(box.recorded("starts").length).toBe(3);
  const rows = await box.events();
  expect(rows.map((row) => row.seq)).toEqual(rows.map((_, index) => index + 1));
});

test("an outage gives no new allowance, and old output read again is no fresh progress", async () => {
  const box = sandbox();
  const daemon = await box.serve();
  const message = {
    type: "stream_event",
    event: { type: "message_start", message: { id: "m", usage: { input_tokens: 7 } } },
  };
  const script = `${emit(claude.init(), message, claude.text("Hi"))}; ${waitFor("ping")}; ${emit({ type: "ping" })}; touch $OUT/pinged; sleep 600`;
  const id = await box.add(script, { agent: "claude", budgets: { noProgress: "1h" } });
  const before = await box.worker(id, (run) => run.state === "progressing");
  await daemon.crash();
  await past(Date.now() + 1500);
  box.signal("ping");
  await box.serve();
  const after = await box.worker(id, (run) => run.lastOutputAt > before.lastOutputAt);
  expect(Math.abs(Date.parse(after.deadline.at) - Date.parse(before.deadline.at))).toBeLessThan(1000);
  expect(after.usage.inputTokens).toBe(7);
  expect((await box.cli(["logs", id])).stdout).toBe("Hi");
});

test("a saved pid that is now a stranger's is not shown as alive, and never signalled", async () => {
  const box = sandbox();
  const daemon = await box.serve();
  const run = await box.worker(await box.add("sleep 600"));
  await daemon.crash();
  const dir = join(box.state, "runs", run.id);
  const pids = readFileSync(join(dir, "pids"), "utf8").trim().split(" ");
  process.kill(-pids[0], "SIGKILL");
  const stranger = box.exec("sleep", ["600"], { detached: true });
  const pointAtStranger = `const db = new (require("libsql"))(process.argv[1]); const run = JSON.parse(db.prepare("SELECT facts FROM runs").get().facts);
    for (const id of Object.values(run.process)) id.pid = ${stranger.pid}; db.prepare("UPDATE runs SET facts = ?").run(JSON.stringify(run))`;
  expect(
    (await box.exec("node", ["-e", pointAtStranger, join(box.state, "unwedge.db")], { cwd: import.meta.dirname }))
      .stderr,
  ).toBe("");
  writeFileSync(join(dir, "claim"), `${stranger.pid}\n`);
  writeFileSync(join(dir, "pids"), `${stranger.pid} ${stranger.pid} ${stranger.pid}\n`);
  await box.serve();
  expect((await box.ended(run.taskId)).reason).toBe("lost");
  expect(alive(stranger.pid)).toBe(true);
});

test("a kill, a back-off and a verify that were under way go on", async () => {
  const box = sandbox();
  const flags = ["--concurrency", "3"];
  const daemon = await box.serve(flags);
  const verified = await box.add("echo task >>$OUT/verified", {
    verify: `echo verify >>$OUT/verified; ${waitFor("go")}`,
  });
  const retried = await box.add("test $UNWEDGE_ATTEMPT = 2", { retries: 1, backoff: "6s" });
  const killed = await box.add("trap 'echo term >>$OUT/signals' TERM; echo a; while :; do sleep 0.1; done", {
    budgets: { grace: "3s" },
  });
  await box.worker(verified, (run) => run.role === "verify" && run.pid);
  await box.worker(killed, (run) => run.state === "progressing");
  await box.api(`/tasks/${killed}/cancel`, {});
  await until(() => box.recorded("signals").length > 0);
  await daemon.crash();
  await box.serve(flags);
  box.signal("go");
  expect(await box.ended(killed)).toMatchObject({ status: "cancelled", runs: [{ exitCode: 137 }] });
  expect((await box.ended(verified)).status).toBe("succeeded");
  expect(box.recorded("verified")).toEqual(["task", "verify"]);
  const [first, second] = (await box.ended(retried)).runs;
  expect(Date.parse(second.startedAt) - Date.parse(first.endedAt)).toBeGreaterThan(2900);
});

test("a merge that was under way lands once, verified", async () => {
  const box = sandbox({ git: true });
  const daemon = await box.serve();
  const verify = `echo v >>$OUT/verified; ${waitFor("go")}; [ ! -e meanwhile ] || { ${waitFor("pass")}; }`;
  const id = await box.add("touch work", { prompt: "Work", land: "merge", verify });
  await box.worker(id, (run) => run.role === "verify");
  box.write("meanwhile", "");
  box.git("add", ".");
  box.git("commit", "-qm", "Meanwhile");
  box.signal("go");
  await until(() => box.recorded("verified").length === 2);
  await daemon.crash();
  await box.serve();
  box.signal("pass");
  expect((await box.ended(id)).landed).toBe(true);
  expect([box.recorded("verified").length, box.git("log", "--format=%s", "--grep=^Work")]).toEqual([2, "Work"]);
});

test("`run` and `loop` outlast their daemon, with each line once and the counters kept", async () => {
  const box = sandbox();
  const run = box.cli(["run", "--", "sh", "-c", `echo one; ${waitFor("go")}; echo two; exit 5`]);
  const pass = `echo $UNWEDGE_ITERATION >>$OUT/passes; echo >>work; [ $UNWEDGE_ITERATION != 2 ] || { ${waitFor("go")}; }; ${emit(claude.result())}`;
  const loop = box.json(["loop", "--max-iterations", "3", "--agent", "claude", "--", "sh", "-c", pass]);
  await until(async () => box.recorded("passes").length === 2 && (await box.api("/status")).runs.active === 2);
  process.kill(box.address.pid, "SIGKILL");
  box.signal("go");
  expect(await run).toMatchObject({ exitCode: 5, stdout: "one\ntwo" });
  expect(await loop).toMatchObject({ stopped: "max-iterations", iterations: 3, usage: { costUsd: 0.75 } });
  expect(box.recorded("passes")).toEqual(["1", "2", "3"]);
});

test.each(["SIGKILL", "SIGSTOP"])("after %s of the daemon, a worker still ends by its wall budget", async (signal) => {
  const box = sandbox();
  const daemon = await box.serve();
  const orphan = `node -e 'require("child_process").spawn("sleep", ["600"], { detached: true, stdio: "ignore" }).unref()'`;
  const id = await box.add(`trap '' TERM; ${orphan}; echo a; sleep 600`, { budgets: { wall: "4s", grace: "500ms" } });
  await box.worker(id, (run) => run.state === "progressing");
  process.kill(daemon.pid, signal);
  if (signal === "SIGSTOP")
    expect(await box.json(["status"])).toMatchObject({ daemon: "unresponsive", pid: daemon.pid });
  await until(() => box.processes(true).length === 0, "the guard to end the run");
  await daemon.crash();
  await box.serve();
  expect((await box.ended(id)).runs).toMatchObject([{ state: "killed", reason: "wall" }]);
});

test("time in which daemon and worker were frozen together is not charged", async () => {
  const box = sandbox();
  const daemon = await box.serve();
  const id = await box.add("while [ ! -e $OUT/end ]; do echo a; sleep 0.1; done", { budgets: { noProgress: "3s" } });
  const { pid } = await box.worker(id, (run) => run.state === "progressing");
  for (const frozen of [daemon.pid, pid]) process.kill(frozen, "SIGSTOP");
  await past(Date.now() + 4000);
  process.kill(daemon.pid, "SIGCONT");
  expect((await box.worker(id)).state).toBe("progressing");
  process.kill(pid, "SIGCONT");
  box.signal("end");
  expect((await box.ended(id)).status).toBe("succeeded");
});

test("SIGTERM leaves workers for the next daemon, and `stop --now` cancels them", async () => {
  const box = sandbox();
  const daemon = await box.serve();
  const run = await box.worker(await box.add("sleep 600"));
  process.kill(daemon.pid, "SIGTERM");
  expect([(await daemon.exit).exitCode, alive(run.pid)]).toEqual([0, true]);
  expect((await box.cli(["stop", "--now"])).exitCode).toBe(0);
  expect(box.processes()).toEqual([]);
  expect((await box.json(["ls"])).tasks).toMatchObject([{ status: "cancelled" }]);
});

test("of daemons that race to start, exactly one stays", async () => {
  const box = sandbox();
  const results = await Promise.all([1, 2, 3, 4].map(() => box.cli(["serve", "--detach", "--port", "0"])));
  expect(results.map(({ exitCode }) => exitCode).sort()).toEqual([0, 1, 1, 1]);
  await until(() => box.processes().length === 1);
  expect(box.processes()).toEqual([box.address.pid]);
});

test("a stale daemon.json sends no token to a stranger, and signals none", async () => {
  const box = sandbox();
  const daemon = await box.serve();
  const stale = box.address;
  await daemon.crash();
  const heard = [];
  const server = createServer((request, response) => {
    heard.push(JSON.stringify([request.url, request.headers]));
    response.end('{"ok":true}');
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  const stranger = box.exec("sleep", ["600"]);
  const { port } = await until(() => server.address());
  rmSync(join(box.state, "identity"));
  writeFileSync(
    join(box.state, "daemon.json"),
    JSON.stringify({ ...stale, url: `http://127.0.0.1:${port}`, pid: stranger.pid }),
  );

  expect((await box.json(["status"])).daemon).toBe("stopped");
  await box.cli(["stop", "--now"]);
  expect((await box.cli(["run", "--", "echo", "hi"])).stdout).toBe("hi");
  expect([heard.length > 0, heard.join().includes(stale.token), alive(stranger.pid)]).toEqual([true, false, true]);
});
