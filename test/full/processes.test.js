import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { alive, claude, emit, sandbox, until, waitFor } from "../support/index.js";

/** Starts a process in a new session, and records its pid. */
const daemonise = (options = "") =>
  `node -e 'const c = require("child_process").spawn("/bin/sleep", ["600"], { detached: true, stdio: "inherit", ${options} });
            fs.appendFileSync(process.env.OUT + "/pids", c.pid + "\\n"); if (!process.argv[1]) c.unref()'`;

test("stdin holds the prompt, of any size, and then ends", async () => {
  const prompt = "ü$(x)'\"\n".repeat(600_000);
  const box = sandbox({ files: { "prompt.md": `\ufeff${prompt.replaceAll("\n", "\r\n")}` } });
  const hash = "const h = crypto.createHash('md5'); console.log(h.update(fs.readFileSync(0)).digest('hex'))";
  const { stdout } = await box.cli(["run", "--prompt-file", "prompt.md", "--", "node", "-e", hash]);
  expect(stdout).toBe(createHash("md5").update(prompt).digest("hex"));
  expect((await box.cli(["run", "--prompt-file", "prompt.md", "--", "true"])).exitCode).toBe(0);
  expect(await box.cli(["run", "--", "cat"])).toMatchObject({ exitCode: 0, stdout: "" });
});

test("arguments and bytes arrive as given, and signals are not left ignored", async () => {
  const box = sandbox();
  const words = ["a b", "$(touch x)", "", "*", "--", "-x"];
  expect((await box.cli(["run", "--", "printf", "[%s]", ...words])).stdout).toBe(
    words.map((word) => `[${word}]`).join(""),
  );
  const { stdout } = await box.cli(["run", "--", "printf", "\\377\\000\\033[1m"], { encoding: "hex" });
  expect(stdout).toBe("ff001b5b316d");
  expect((await box.cli(["run", "--", "sh", "-c", "kill -INT $$; echo survived"])).exitCode).toBe(130);
});

test.each([
  ["ignores SIGTERM", "trap '' TERM; echo a; while :; do sleep 1; done"],
  ["is stopped", "trap 'echo late' TERM; echo a; kill -STOP $$"],
])("a worker that %s gets SIGKILL after the grace", async (_, script) => {
  const box = sandbox();
  const { runs } = await box.json(["run", "--no-progress", "300ms", "--grace", "300ms", "--", "sh", "-c", script]);
  expect(runs).toMatchObject([{ reason: "no-progress", exitCode: 137 }]);
  expect(box.processes(true)).toEqual([]);
});

test("a worker may clean up within the grace", async () => {
  const box = sandbox();
  const script = "trap 'sleep 0.2 && echo tidy; exit 0' TERM; echo a; sleep 600 & wait";
  const { stdout, exitCode } = await box.cli([
    "run",
    "--no-progress",
    "300ms",
    "--grace",
    "1m",
    "--",
    "sh",
    "-c",
    script,
  ]);
  expect({ stdout, exitCode }).toEqual({ stdout: "a\ntidy", exitCode: 124 });
});

test("success sweeps too: children that hold the output, in the group or in a new session", async () => {
  const box = sandbox();
  const script = `env -i /bin/sleep 600 & echo $! >>$OUT/pids; ${daemonise()}; echo done`;
  expect(await box.cli(["run", "--", "sh", "-c", script])).toMatchObject({
    exitCode: 0,
    stdout: "done",
    stderr: expect.stringContaining("left 2 processes behind"),
  });
  expect(box.recorded("pids").map(alive)).toEqual([false, false]);
});

test("a kill finds a child with a new session and no environment, by descent", async () => {
  const box = sandbox();
  await box.serve();
  const id = await box.add(`${daemonise("env: {}")} stay`);
  const [pid] = await until(() => box.recorded("pids").length > 0 && box.recorded("pids"));
  await box.cli(["kill", id]);
  expect(alive(pid)).toBe(false);
});

test("one run's end leaves its neighbour alone", async () => {
  const box = sandbox();
  await box.serve(["--concurrency", "2"]);
  const neighbour = await box.worker(await box.add("sleep 600"));
  expect((await box.ended(await box.add("kill 0"))).status).toBe("failed");
  expect(alive(neighbour.pid)).toBe(true);
});

test("a worker whose wrapper is killed is still watched, and ends as lost", async () => {
  const box = sandbox();
  await box.serve();
  const id = await box.add(`kill -9 $PPID; ${waitFor("speak")}; echo here; ${waitFor("end")}`);
  await box.worker(id);
  box.signal("speak");
  await box.worker(id, (run) => run.state === "progressing");
  box.signal("end");
  expect((await box.ended(id)).reason).toBe("lost");
  expect(box.processes(true)).toEqual([]);
});

test("an adopted worker that is killed together with its wrapper ends as lost", async () => {
  const box = sandbox();
  const daemon = await box.serve();
  const id = await box.add(`${waitFor("end")}; kill -9 0`);
  await box.worker(id);
  await daemon.crash();
  await box.serve();
  await box.worker(id);
  box.signal("end");
  expect((await box.ended(id)).reason).toBe("lost");
});

test("the result is seen through huge lines, bad bytes, colours and a missing newline", async () => {
  const box = sandbox();
  const result = JSON.stringify(claude.result("Fertig ✓"));
  const script = [
    emit(claude.init()),
    "head -c 9000000 /dev/zero | tr '\\0' x; echo",
    "printf 'plain \\377\\376 text\\n'",
    `printf '{"type":"assistant","message":{"content":[{"type":"text","text":"gr\\303'; sleep 0.2; printf '\\274n"}]}}\\n'`,
    `printf '\\033[32m%s\\033[0m' '${result}'`,
  ].join("; ");
  const { id, runs } = await box.json(["run", "--agent", "claude", "--", "sh", "-c", script]);
  expect(runs).toMatchObject([
    { outcome: "succeeded", usage: { costUsd: 0.25 }, warnings: [expect.stringContaining("8 MiB")] },
  ]);
  expect((await box.cli(["logs", id])).stdout).toContain("grün");
  expect((await box.cli(["logs", "--raw", id])).stdout.length).toBeGreaterThan(9_000_000);
});

test("a flood is ended at the output limit", async () => {
  const box = sandbox();
  expect((await box.json(["run", "--output-limit", "5MB", "--", "yes"])).reason).toBe("output");
});

test("an agent that stays after its result is ended, and has succeeded", async () => {
  const box = sandbox();
  box.program(
    "claude",
    `echo "$@" >$OUT/args; cat >$OUT/prompt; ${emit(claude.init(), claude.text("Hi"), claude.result())}; sleep 600`,
  );
  const { stdout, exitCode } = await box.cli([
    "run",
    "--linger",
    "200ms",
    "--model",
    "m",
    "--agent",
    "claude",
    "Say hi",
  ]);
  expect({ stdout, exitCode }).toEqual({ stdout: "Hi", exitCode: 0 });
  expect(box.recorded("prompt")).toEqual(["Say hi"]);
  expect(box.recorded("args")[0]).toMatch(/^-p --output-format stream-json .*acceptEdits --model m$/);
  expect(box.processes(true)).toEqual([]);
  expect((await box.cli(["run", "--linger", "1s", "--wall", "300ms", "--", "claude", "-p", "x"])).stderr).toMatch(
    /look silent/,
  );
});

test("nesting variables are removed", async () => {
  const box = sandbox({ env: { CLAUDECODE: "1", TMUX: "x", TMUX_PANE: "%1", HERDR_PANE_ID: "p", KEPT: "yes" } });
  const { stdout } = await box.cli(["run", "--visibility", "headless", "--", "env"]);
  expect(stdout).toContain("KEPT=yes");
  expect(stdout).not.toMatch(/^(CLAUDECODE|TMUX|TMUX_PANE|HERDR_PANE_ID)=/m);
});
