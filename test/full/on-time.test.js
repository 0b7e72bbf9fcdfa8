// Whatever one run, one file or the disk does, the watchdog goes on.

import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { execaSync } from "execa";
import { expect, onTestFinished, test, vi } from "vitest";
import { WatchClock } from "../../src/os/clock.ts";
import { Database } from "../../src/store/database.ts";
import { claude, emit, sandbox, until, waitFor } from "../support/index.js";

async function expectKill(box) {
  const id = await box.add("sleep 600", { budgets: { firstToken: "100ms" } });
  expect((await box.ended(id)).runs).toMatchObject([{ outcome: "killed", reason: "first-token" }]);
}

/** An agent whose first output the daemon cannot finish taking in until `release`: its transcript is a FIFO. */
async function behindStalledDisk(box) {
  const script = `${waitFor("print")}; ${emit(claude.delta("Hello"))}; ${waitFor("finish")}; ${emit(claude.result())}`;
  const taskId = await box.add(script, { agent: "claude" });
  const { id } = await box.worker(taskId);
  const file = (name) => join(box.state, "runs", id, name);
  execaSync("mkfifo", [file("transcript")]);
  box.signal("print");
  await until(() => statSync(file("stdout")).size > 0);
  const release = async () => {
    await box.exec("cat", [file("transcript")]);
    rmSync(file("transcript"));
  };
  return { id, taskId, release };
}

test("a pipe or a device is refused wherever the daemon would read it, and the watchdog goes on", async () => {
  const box = sandbox({ git: true });
  await box.serve();
  execaSync("mkfifo", ["pipe.md"], { cwd: box.dir });
  const refused = async (...args) => {
    const { exitCode, stderr } = await box.cli(args);
    expect([exitCode === 0, stderr]).toEqual([false, expect.stringContaining("it is a pipe")]);
  };
  await refused("loop", "--prompt-file", "pipe.md", "--", "cat");
  await refused("loop", "--prompt-file", "/dev/zero", "--", "cat");
  await refused("loop", "--plan", "pipe.md", "--", "cat");
  execaSync("mkfifo", ["unwedge.yaml"], { cwd: box.dir });
  await expect(box.add("true")).rejects.toThrow("it is a pipe");
  rmSync(join(box.dir, "unwedge.yaml"));
  await expectKill(box);
});

test("`run` reads its prompt file itself, so that may be a pipe", async () => {
  const box = sandbox();
  execaSync("mkfifo", ["pipe"], { cwd: box.dir });
  box.exec("sh", ["-c", "echo through a pipe >pipe"]);
  expect((await box.cli(["run", "--prompt-file", "pipe", "--", "cat"])).stdout).toContain("through a pipe");
});

test("while one run's output waits for the disk, others are killed, and it is not judged without it", async () => {
  const box = sandbox();
  await box.serve(["--concurrency", "2"]);
  const slow = await behindStalledDisk(box);
  expect(await box.cli(["set", slow.taskId, "--first-token", "1ms"])).toMatchObject({ exitCode: 0 });
  await expectKill(box);
  await slow.release();
  await box.worker(slow.taskId, (run) => run.activity === "streaming");
  box.signal("finish");
  expect((await box.ended(slow.taskId)).runs).toMatchObject([{ outcome: "succeeded" }]);
});

test("the time that the daemon takes to start a run is charged to none of its budgets", async () => {
  const box = sandbox();
  // With its one thread for files stalled, the daemon cannot make a run's folder.
  await box.serve(["--concurrency", "2"], { env: { UV_THREADPOOL_SIZE: "1" } });
  const slow = await behindStalledDisk(box);
  const read = async () => (await box.fetch(`/runs/${slow.id}/output?stream=stdout`)).text();
  await until(async () => !(await Promise.race([read().catch(() => ""), setTimeout(500)])));
  const added = box.add("sleep 0.2; echo done", { id: "late", budgets: { firstToken: "3s", wall: "3s" } });
  const { startedAt } = await box.worker("late", (run) => run.state === "spawning");
  await until(() => Date.now() > Date.parse(startedAt) + 3000);
  await slow.release();
  const [run] = (await box.ended(await added)).runs;
  expect(run.outcome).toBe("succeeded");
  expect(Date.parse(run.startedAt)).toBeGreaterThan(Date.parse(startedAt) + 2900);
});

test("the clock makes up a stall of the whole process, but not a sleep or a SIGSTOP", async () => {
  const systemTime = process.hrtime.bigint;
  let skippedMs = 0;
  const spy = vi.spyOn(process.hrtime, "bigint").mockImplementation(() => systemTime() + BigInt(skippedMs * 1e6));
  onTestFinished(() => spy.mockRestore());
  const clock = new WatchClock();
  const uncountedMs = () => -clock.now() + Number(process.hrtime.bigint()) / 1e6;

  skippedMs += 60_000;
  clock.now();
  execaSync("sh", ["-c", "kill -STOP $PPID; sleep 2; kill -CONT $PPID"]);
  clock.now();
  await setTimeout(500);
  const suspendedMs = uncountedMs();
  expect(suspendedMs).toBeGreaterThan(61_000);

  skippedMs += 3000;
  expect(uncountedMs()).toBeGreaterThan(suspendedMs + 2000);
  await until(() => uncountedMs() < suspendedMs + 1);
});

test("no commit makes a checkpoint, and the log stays bounded while another thread does", async () => {
  const path = join(sandbox().dir, "test.db");
  const db = new Database(path);
  const write = (n) => db.commit(() => db.run("REPLACE INTO notes VALUES (?, hex(randomblob(20000)))", `note ${n}`));
  const empty = statSync(path).size;
  for (let n = 0; n < 250; n++) write(n);
  expect(statSync(path).size).toBe(empty);
  await until(() => statSync(path).size > 250 * 40_000);

  // A log that has started again is written over, and grows no more.
  await until(() => {
    const before = statSync(`${path}-wal`).size;
    write(0);
    return statSync(`${path}-wal`).size === before;
  });
  await db.close();
  const reopened = new Database(path);
  onTestFinished(() => reopened.close());
  expect(reopened.one("PRAGMA integrity_check")).toMatchObject({ integrity_check: "ok" });
  expect(reopened.one("SELECT count(*) AS n FROM notes WHERE key LIKE 'note %'").n).toBe(250);
});
