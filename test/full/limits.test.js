import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import Sqlite from "libsql";
import { expect, onTestFinished, test } from "vitest";
import { alive, BIN, claude, emit, sandbox, until, waitFor } from "../support/index.js";

const MiB = 2 ** 20;
/** Every limit is met with a heap that could not hold what is past it. */
const CAPPED = { env: { NODE_OPTIONS: "--max-old-space-size=160" } };

function inDatabase(box, sql) {
  const db = new Sqlite(join(box.state, "unwedge.db"));
  db.exec(`${sql}; PRAGMA wal_checkpoint(TRUNCATE)`);
  db.close();
}

test("a request just under 16 MiB runs, and a larger one is refused, with or without a length", async () => {
  const box = sandbox(CAPPED);
  await box.serve();
  const { runs } = await box.ended(await box.add("wc -c", { prompt: "x".repeat(15 * MiB) }));
  expect((await box.cli(["logs", runs[0].id])).stdout.trim()).toBe(String(15 * MiB));

  const body = JSON.stringify({ command: ["true"], prompt: "x".repeat(16 * MiB) });
  expect((await box.fetch("/tasks", { method: "POST", body })).status).toBe(413);
  expect((await box.fetch("/tasks", { method: "POST", body: new Blob([body]).stream(), duplex: "half" })).status).toBe(
    413,
  );
  box.write("prompt", body);
  expect(await box.cli(["run", "--prompt-file", "prompt", "--", "true"])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("16 MiB"),
  });
  expect((await box.api("/tasks")).tasks.length).toBe(1);
});

test("a line of 300 MB is stored and skipped, and one of 7 MiB is parsed", async () => {
  const box = sandbox(CAPPED);
  const filler = (bytes) => `head -c ${bytes} /dev/zero | tr '\\0' x`;
  const script = `${filler(3e8)}; echo; printf '{"type":"result","total_cost_usd":3,"result":"'; ${filler(7 * MiB)}; echo '"}'`;
  expect(await box.json(["run", "--agent", "claude", "--", "sh", "-c", script])).toMatchObject({
    status: "succeeded",
    usage: { costUsd: 3 },
  });
});

test("a config just under 1 MiB is read, and a larger one is refused", async () => {
  const prices = Array.from({ length: 25_000 }, (_, n) => `  model-${n}: { input: 1, output: 2 }\n`).join("");
  const box = sandbox({
    files: { "unwedge.yaml": `prices:\n${prices}` },
    env: { NODE_OPTIONS: "--max-old-space-size=400" },
  });
  expect((await box.cli(["run", "--", "true"])).exitCode).toBe(0);
  box.write("unwedge.yaml", `# ${"x".repeat(MiB)}`);
  expect(await box.cli(["run", "--", "true"])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("1 MiB") });
});

test("the 100,001st queued task gets 429, and the queue still answers and runs", async () => {
  const box = sandbox(CAPPED);
  await box.cli(["pause"]);
  await box.cli(["stop"]);
  inDatabase(
    box,
    `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 99999)
     INSERT INTO tasks (id, status, title, agent, lane, priority, created_at) SELECT 'q' || i, 'queued', 'true', 'command', 'command', 0, 0 FROM n;
     INSERT INTO requests SELECT id, '{"command":["sleep","600"]}' FROM tasks`,
  );
  await box.serve();
  const last = await box.add("true", { priority: 1 });
  expect((await box.fetch("/tasks", { method: "POST", body: '{"command":["true"]}' })).status).toBe(429);
  expect((await box.api("/status")).queue.pending).toBe(100_000);
  await box.api("/resume", {});
  expect((await box.ended(last)).status).toBe("succeeded");
});

test("a subscriber that stops reading is dropped and can resume, and nobody else notices", async () => {
  const box = sandbox(CAPPED);
  await box.serve(["--concurrency", "2"]);
  const [stalled, reading] = [await box.subscribe(), await box.subscribe()];
  const closed = new Promise((resolve) => stalled.socket.on("close", resolve));
  stalled.socket.pause();
  box.write(
    "calls",
    `${[claude.call("1", "x".repeat(480)), claude.answer("1", "")].map((line) => JSON.stringify(line)).join("\n")}\n`.repeat(
      500,
    ),
  );
  const flood = await box.add(`for n in $(seq 50); do cat calls; sleep 0.1; done; ${emit(claude.result())}`, {
    agent: "claude",
    budgets: { repeats: "off" },
  });
  expect((await box.ended(await box.add("sleep 600", { budgets: { firstToken: "500ms" } }))).reason).toBe(
    "first-token",
  );
  await box.ended(flood);
  const calls = (rows) => rows.filter((row) => row.event === "tool").length;
  await until(() => calls(reading.rows) === 25_000);

  stalled.socket.resume();
  await closed;
  expect(calls(stalled.rows)).toBeLessThan(25_000);
  const resumed = await box.subscribe(`?after=${stalled.rows.at(-1).seq}`);
  await until(() => calls(stalled.rows) + calls(resumed.rows) === 25_000);
});

async function serveWithFewDescriptors(box) {
  const serve = [process.execPath, BIN, "serve", "--port", "0", "--concurrency", "2"];
  const daemon = box.exec("sh", ["-c", 'ulimit -n 64; exec "$@"', "sh", ...serve]);
  await until(() => box.address?.pid === daemon.pid);
}

/** Subscribes until the daemon has no descriptor left. `recover` waits for its warning, calls `meanwhile`, and frees them. */
async function exhaust(box) {
  const { rows } = await box.subscribe();
  const hogs = [];
  const isRefused = () =>
    box.subscribe().then(
      ({ socket }) => !hogs.push(socket),
      () => true,
    );
  await until(isRefused, "the descriptors to run out");
  return async function recover(meanwhile) {
    // The daemon may since have closed some of its own.
    const hasWarned = () => rows.some((row) => row.event === "warning" && row.detail.includes("ulimit -n"));
    await until(async () => hasWarned() || ((await isRefused()) && hasWarned()), "the warning");
    await meanwhile?.(rows);
    for (const socket of hogs) socket.terminate();
  };
}

test("a daemon that runs out of descriptors says so, and loses no worker", async () => {
  const box = sandbox();
  await serveWithFewDescriptors(box);
  const script = `${emit(claude.init())}; ${waitFor("go")}; ${emit(claude.text("Hi"), claude.result())}`;
  const ids = [
    await box.add(script, { agent: "claude" }),
    await box.add("sleep 600", { budgets: { firstToken: "3s" } }),
    await box.add("true"),
  ];
  await box.worker(ids[0]);
  const recover = await exhaust(box);
  box.signal("go");
  // By then the daemon has also tried to keep the machine awake.
  await recover((rows) => until(() => rows.some(({ to }) => to === "wedged")));
  expect((await Promise.all(ids.map((id) => box.ended(id)))).map((task) => task.reason)).toEqual([
    null,
    "first-token",
    null,
  ]);
});

/** Posts on a connection that is opened now, for when the daemon can accept no other. */
async function poster(box) {
  const { url, token } = box.address;
  const wire = connect(new URL(url).port, "127.0.0.1");
  onTestFinished(() => wire.destroy());
  await once(wire, "connect");
  const options = {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, connection: "keep-alive" },
    createConnection: () => wire,
  };
  return (path) => once(request(url + path, options).end(), "response");
}

test("tasks that are claimed while no descriptor is left go back to the queue", async () => {
  const box = sandbox();
  await serveWithFewDescriptors(box);
  await box.api("/pause", {});
  const work = { env: { WORD: "yes" }, verify: 'test "$WORD" = yes' };
  const ids = [await box.add("true", work), await box.add("true", work)];
  const post = await poster(box);
  const recover = await exhaust(box);
  await post("/resume");
  await recover();
  await until(() => box.api("/wake", {}));
  for (const id of ids) expect((await box.ended(id)).status).toBe("succeeded");
});

test.each(["inplace", "worktree"])(
  "a task that starts %s while no descriptor is left waits, and runs once",
  async (workspace) => {
    const box = sandbox({ git: true });
    // Adding it runs git, whose launcher would give its descriptors back a moment later. So another daemon does that.
    const first = await box.serve();
    await box.api("/pause", {});
    const id = await box.add("echo ran >>$OUT/ran", { workspace });
    await first.crash();
    await serveWithFewDescriptors(box);
    const post = await poster(box);
    const recover = await exhaust(box);
    await post("/resume");
    await recover();
    expect(await box.ended(id)).toMatchObject({ status: "succeeded", runs: [{ attempt: 1 }] });
    expect(box.recorded("ran")).toEqual(["ran"]);
  },
);

test("a command that is cancelled while its start waits never starts", async () => {
  const box = sandbox();
  await serveWithFewDescriptors(box);
  await box.api("/pause", {});
  const id = await box.add("echo ran >$OUT/ran; sleep 600");
  const [first, second] = [await poster(box), await poster(box)];
  const { rows } = await box.subscribe();
  const recover = await exhaust(box);
  await first("/resume");
  await until(() => rows.some((row) => row.to === "spawning"));
  await recover(() => second(`/tasks/${id}/cancel`));
  expect(await box.ended(id)).toMatchObject({ status: "cancelled", runs: [{ pid: null, outcome: "killed" }] });
  expect(box.recorded("ran")).toEqual([]);
});

test.each([
  ["corrupt", (box) => writeFileSync(join(box.state, "unwedge.db"), "not a database ".repeat(999)), /is corrupt/],
  [
    "damaged within",
    (box, bytes) => writeFileSync(join(box.state, "unwedge.db"), bytes.fill(0xff, 8192, 40_000)),
    /is corrupt/,
  ],
  ["from a newer version", (box) => inDatabase(box, "PRAGMA user_version = 99"), /newer unwedge/],
])("a database that is %s is reported, and left as it is", async (_, spoil, message) => {
  const box = sandbox();
  await box.cli(["run", "--", "true"]);
  await box.cli(["stop"]);
  const read = () => readFileSync(join(box.state, "unwedge.db"));
  spoil(box, read());
  const before = read();
  for (const args of [["serve"], ["run", "--", "true"]])
    expect(await box.cli(args)).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(message) });
  expect(read().equals(before)).toBe(true);
});

test.each([
  ["age", "{ maxAge: 1s }"],
  ["size", "{ maxSize: 3MB }"],
])("retention by %s removes the oldest, and never a live run's files", async (kind, retention) => {
  const box = sandbox({ files: { "unwedge.yaml": `retention: ${retention}` } });
  await box.serve(["--tick", "500ms", "--concurrency", "2"]);
  const big = "head -c 2000000 /dev/zero";
  const live = await box.worker(await box.add(`${big}; sleep 600`));
  const finish = async () => {
    const id = await box.add(`${big}; ${waitFor("$UNWEDGE_TASK_ID")}`);
    const run = await box.worker(id);
    box.signal(id);
    await until(() => !alive(run.pid));
    return run;
  };
  const [old, newer] = [await finish(), await finish()];
  await until(async () => (await box.fetch(`/tasks/${old.taskId}`)).status === 404);
  const hasFiles = (run) => existsSync(join(box.state, "runs", run.id, "stdout"));
  expect([hasFiles(old), hasFiles(live), alive(live.pid)]).toEqual([false, true, true]);
  if (kind === "size") expect(hasFiles(newer)).toBe(true);
  const seqs = await until(async () => (await box.events())[0].seq > 1 && (await box.events()).map((row) => row.seq));
  expect(seqs.at(-1) - seqs[0]).toBe(seqs.length - 1);
});
