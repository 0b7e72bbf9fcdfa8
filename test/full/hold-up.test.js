// What can befall a running daemon: retention beside a reader, the loss of its state folder, an upgrade, being PID 1.

import { cpSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { expect, test } from "vitest";
import { BIN, claude, emit, ROOT, sandbox, until, waitFor } from "../support/index.js";
import { asUser } from "../support/non-root.js";

const TICKS = "for n in $(seq 25); do echo $n; sleep 0.2; done";
const IMPATIENT = { budgets: { noProgress: "2s" } };
const degraded = async (box) => (await box.json(["status"])).degraded.join();

test("retention leaves a task whose output is being read, and takes it afterwards", async () => {
  const box = sandbox({ files: { "unwedge.yaml": "retention: { maxSize: 1MB }" } });
  await box.serve(["--tick", "200ms"]);
  const reader = `"$@" run --verify 'echo checked' -- head -c 30000000 /dev/zero | { ${waitFor("read")}; wc -c; }`;
  const run = box.exec("bash", ["-o", "pipefail", "-c", reader, "bash", process.execPath, BIN]);
  const { id } = await until(async () => (await box.api("/tasks")).tasks.find((task) => task.endedAt));
  const [attempt] = (await box.api(`/tasks/${id}`)).runs;
  const isGone = async (path) => (await box.fetch(path)).status === 404;
  const later = await box.add("head -c 2000000 /dev/zero");
  await until(() => isGone(`/tasks/${later}`));
  expect(await isGone(`/runs/${attempt.id}`)).toBe(false);
  box.signal("read");
  expect(await run).toMatchObject({ exitCode: 0, stdout: String(30_000_000 + "checked\n".length) });
  await until(() => isGone(`/runs/${attempt.id}`));
});

test("a deleted state folder is said to be so, and no worker is blamed for its silence", async () => {
  const box = sandbox();
  const daemon = await box.serve(["--concurrency", "2"]);
  const plain = await box.add(`echo a; ${waitFor("gone")}; ${TICKS}`, IMPATIENT);
  const script = `${emit(claude.delta("Hi"))}; ${waitFor("gone")}; sleep 5; ${emit(claude.result())}`;
  const agent = await box.add(script, { agent: "claude", retries: 0, ...IMPATIENT });
  for (const id of [plain, agent]) await box.worker(id, (run) => run.state === "progressing");
  execaSync("rm", ["-rf", box.state], { reject: false });
  box.signal("gone");

  await until(async () => (await degraded(box)).includes("has been deleted"));
  expect(await box.cli(["add", "--", "true"])).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/deleted/) });
  expect((await box.ended(plain)).runs).toMatchObject([
    { outcome: "succeeded", warnings: [expect.stringMatching(/output is lost.*deleted/)] },
  ]);
  expect((await box.ended(agent)).runs[0]).toMatchObject({ reason: "lost", detail: expect.stringMatching(/deleted/) });
  await box.cli(["stop"]);
  expect(await daemon.exit).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("has been deleted") });
  expect((await box.cli(["run", "--", "true"])).exitCode).toBe(0);
});

test("a read-only state folder is said to be so, and its tasks wait for it", async () => {
  const box = asUser(sandbox());
  await box.serve(["--concurrency", "2"]);
  const plain = await box.add(`echo a; ${waitFor("locked")}; ${TICKS}`, IMPATIENT);
  const checked = await box.add(`echo $KEY; ${waitFor("locked")}`, { verify: "true", env: { KEY: "a-long-secret" } });
  const queued = await box.add("true");
  for (const id of [plain, checked]) await box.worker(id, (run) => run.state === "progressing");
  execaSync("chmod", ["-R", "a-w", box.state]);
  box.signal("locked");

  await until(async () => (await degraded(box)).includes("is read-only"));
  const refused = await box.cli(["add", "--", "true"]);
  expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("is read-only") });
  expect((await box.ended(plain)).status).toBe("succeeded");
  expect((await box.api(`/tasks/${queued}`)).status).toBe("queued");
  expect((await box.cli(["logs", "--raw", checked])).stdout).toMatch(/^\*+$/);

  execaSync("chmod", ["-R", "u+w", box.state]);
  for (const id of [checked, queued]) expect(await box.ended(id)).toMatchObject({ status: "succeeded", runs: [{}] });
  expect((await box.cli(["logs", "--raw", checked])).stdout).toMatch(/^\*+$/);
  await until(async () => (await degraded(box)) === "");
});

test("once its files are replaced, a daemon still runs plans and reads settings, or says to restart it", async () => {
  const box = sandbox({ files: { "PLAN.md": "- [ ] one\n" } });
  const dist = join(box.base, "install", "dist");
  cpSync(join(ROOT, "dist"), dist, { recursive: true });
  cpSync(join(ROOT, "package.json"), join(dist, "../package.json"));
  symlinkSync(join(ROOT, "node_modules"), join(dist, "../node_modules"));
  const daemon = box.exec(process.execPath, [join(dist, "unwedge.js"), "serve", "--port", "0"]);
  await until(() => box.address?.pid === daemon.pid);
  for (const name of readdirSync(dist)) if (/-\w{8}\.js$/.test(name)) rmSync(join(dist, name));

  box.write("unwedge.yaml", "verify: touch checked\n");
  expect((await box.cli(["loop", "--plan", "PLAN.md", "--", "true"])).exitCode).toBe(0);
  expect([box.read("PLAN.md"), existsSync(join(box.dir, "checked"))]).toEqual(["- [x] one\n", true]);
  expect(await (await box.fetch("/metrics")).json()).toMatchObject({ detail: expect.stringContaining("Restart it") });
});

test("as PID 1 it says to use an init, and still works", async () => {
  const box = sandbox();
  const alone = ["--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc", process.execPath, BIN];
  expect(await box.exec("unshare", [...alone, "run", "--", "echo", "hi"])).toMatchObject({
    exitCode: 0,
    stdout: "hi",
    stderr: expect.stringMatching(/PID 1.*--init/),
  });
  expect((await sandbox().cli(["run", "--", "true"])).stderr).not.toContain("PID 1");
});

test("a secret that deltas or colour codes split is masked in raw output, in `export` and on disk", async () => {
  const box = sandbox();
  const pieces = ["sk-Zq7", "Xw9Vt3", "Rp5Mn1", "Kj8Hg2"];
  const coloured = `printf '%s\\033[1m%s\\033[0m\\n' ${pieces[0]}${pieces[1]} ${pieces[2]}${pieces[3]} >&2`;
  box.write("agent.sh", `${emit(...pieces.map(claude.delta))}; ${coloured}; ${emit(claude.result())}`);
  const env = { API_KEY: pieces.join("") };
  const [{ id }] = (await box.json(["run", "--agent", "claude", "--", "sh", "agent.sh"], { env })).runs;
  const shown = [];
  for (const args of [["logs"], ["logs", "--raw"], ["export"]])
    shown.push((await box.cli([...args, id], { all: true })).all);
  for (const name of ["stdout", "stderr", "transcript"])
    shown.push(readFileSync(join(box.state, "runs", id, name), "utf8"));
  for (const text of shown) {
    expect(text).toContain("******");
    expect(pieces.filter((piece) => text.includes(piece))).toEqual([]);
  }
});

test("a project that shares another's state folder is refused, if its own settings would be ignored", async () => {
  const box = sandbox({ git: true });
  const other = sandbox({ git: true, files: { "PLAN.md": "- [ ] one\n" }, env: { UNWEDGE_STATE_DIR: box.state } });
  await box.serve();
  expect((await other.cli(["run", "--", "true"])).exitCode).toBe(0);
  other.write("unwedge.yaml", "verify: exit 1\n");
  for (const args of [["add"], ["loop", "--plan", "PLAN.md"]])
    expect((await other.cli([...args, "--", "true"])).stderr).toMatch(/would ignore .*unwedge.yaml/);
  expect(other.read("PLAN.md")).toBe("- [ ] one\n");
});
