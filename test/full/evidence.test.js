import { execaSync } from "execa";
import { expect, test } from "vitest";
import { WatchClock } from "../../src/os/clock.ts";
import { claude, emit, sandbox, until, waitFor } from "../support/index.js";

const SERVER = `const s = require("net").createServer().listen(0, "127.0.0.1", () => require("fs").writeFileSync(process.env.OUT + "/port", s.address().port + "\\n"))`;

test("a quiet tool is judged by its own processes, and not by the agent's MCP server", async () => {
  const box = sandbox({ files: { "server.cjs": SERVER } });
  const tool = `node -e 'require("child_process").spawn("node", ["server.cjs"], { detached: true, stdio: "ignore" })'`;
  const mcp = "while :; do sleep 0.2; done &";
  await box.serve();
  const id = await box.add(`${mcp} ${emit(claude.init(), claude.call("a", "npm start"))}; ${tool}`, {
    agent: "claude",
    budgets: { noProgress: "2s" },
  });
  const { evidence } = await box.worker(id, (run) => run.evidence?.cause);
  const cause = `listening on port ${box.recorded("port")[0]}`;
  expect(evidence).toMatchObject({ state: "idle", cause });
  for (const args of [["explain", id], ["status"]])
    expect((await box.cli(args)).stdout).toMatch(new RegExp(`idle for \\S+, ${cause}`));
});

test("a call's processes are found, however late the daemon reads the call", async () => {
  const box = sandbox();
  const daemon = await box.serve();
  const tool = "sh -c 'sleep 1.5; echo yes > $OUT/waited; exec sleep 600'";
  const id = await box.add(`${waitFor("go")}; ${emit(claude.init(), claude.call("a", "npm start"))}; ${tool}; exit`, {
    agent: "claude",
    budgets: { noProgress: "2s" },
  });
  await box.worker(id);
  process.kill(daemon.pid, "SIGSTOP");
  box.signal("go");
  await until(() => box.recorded("waited").length > 0);
  process.kill(daemon.pid, "SIGCONT");
  expect((await box.worker(id, (run) => run.evidence)).evidence.state).toBe("idle");
});

test("a check that computes in silence passes, and one that only waits is killed", async () => {
  const run = (verify) => sandbox().json(["run", "--first-token", "2s", "--verify", verify, "--", "echo", "done"]);
  const [busy, idle] = await Promise.all([
    run('node -e "for (const end = Date.now() + 4000; Date.now() < end; );"'),
    run("sleep 600"),
  ]);
  expect(busy.status).toBe("succeeded");
  expect(idle.steps[0]).toMatchObject({ reason: "first-token", evidence: { state: "idle" } });
});

test("a tree that outgrows --memory is ended", async () => {
  const hog = "globalThis.kept = Buffer.alloc(150e6, 1); setInterval(() => {}, 1e6)";
  const { runs } = await sandbox().json([
    "run",
    "--memory",
    "250MB",
    "--",
    "sh",
    "-c",
    'node -e "$0" & node -e "$0"',
    hog,
  ]);
  expect(runs).toMatchObject([{ reason: "memory", detail: expect.stringContaining("over its 250MB") }]);
});

test.runIf(process.platform === "linux")("memory that forked processes share counts once", async () => {
  const forks = '$kept = "x" x (50 * 2 ** $ARGV[0]); fork for 1 .. 3; sleep 3; 1 while wait > 0';
  expect((await sandbox().json(["run", "--memory", "250MB", "--", "perl", "-e", forks, "20"])).status).toBe(
    "succeeded",
  );
});

test("a prompt with no newline is blocked", async () => {
  const config = { agents: { asker: { command: ["sh", "-c", "printf 'Go on? [y/N] '; sleep 600"], blocked: "y/N" } } };
  const box = sandbox({ files: { "unwedge.yaml": JSON.stringify(config) } });
  const { runs } = await box.json(["run", "--agent", "asker", "--blocked", "300ms", "--first-token", "20s", "Work."]);
  expect(runs).toMatchObject([{ reason: "blocked", detail: expect.stringContaining("Go on?") }]);
});

test("a pattern that had to be given up is told of, and the run goes on", async () => {
  const { runs } = await sandbox().json(["run", "--ignore", "^(a+)+$", "--", "echo", `${"a".repeat(60)}!`]);
  expect(runs).toMatchObject([{ outcome: "succeeded", warnings: [expect.stringContaining("too slow")] }]);
});

test("the watchdog's clock runs through the daemon's own stall, and stands still through SIGSTOP", async () => {
  const box = sandbox();
  const clock = new WatchClock();
  // The share of a blocking call that the clock counts.
  const counted = (script) => {
    const [system, watched] = [performance.now(), clock.now()];
    execaSync("sh", ["-c", script], { cwd: box.dir });
    return (clock.now() - watched) / (performance.now() - system);
  };
  await until(() => counted("sleep 2") > 0.9);
  expect(counted("kill -STOP $PPID; sleep 3; kill -CONT $PPID")).toBeLessThan(0.5);
});

test("a recording from before a budget existed still replays", async () => {
  const sessionUsage = { inputTokens: null, outputTokens: null, cachedTokens: null, costUsd: null };
  const settings = { dialect: { like: null }, budgets: { firstToken: 1000, grace: 0 }, sessionUsage };
  const box = sandbox({ files: { "old.jsonl": JSON.stringify({ t: 5000, exit: 0, settings }) } });
  expect(await box.json(["replay", "old.jsonl"])).toMatchObject({ reason: "first-token" });
});
