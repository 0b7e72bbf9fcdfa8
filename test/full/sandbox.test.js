// `--sandbox`, as a user who is not root.

import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { describe, expect, onTestFinished, test } from "vitest";
import { startDatabase } from "../support/databases.js";
import { Fleet } from "../support/fleet.js";
import { claude, emit, sandbox, until, waitFor } from "../support/index.js";
import { asUser } from "../support/non-root.js";
import { AGENTS, realAgent } from "../support/real-agents.js";

function project(config, files = {}) {
  const settings = config ? { "unwedge.yaml": JSON.stringify(config) } : {};
  return sandbox({ git: true, files: { ...files, ...settings } });
}

const RECORDING = { sandbox: { write: ["../out"] } };
const COMMIT = "echo work >work.txt && git add work.txt && git commit -qm 'By the task'";

/** Shell that prints the name of each of these commands that succeeds. */
function tries(commands) {
  return Object.entries(commands)
    .map(([name, command]) => `if (${command}) >/dev/null 2>&1; then echo ${name}; fi`)
    .join("\n");
}

const PLACES = tries({
  workspace: COMMIT,
  temp: 'echo x >"$TMPDIR/$(basename "$SANDBOX")-private" && mktemp',
  listed: 'touch "$HOME/cache/file"',
  home: 'touch "$HOME/file"',
  outside: 'touch "$OUT/file"',
  checkout: 'touch "$SANDBOX/project/file"',
  main: 'git -C "$SANDBOX/project" update-ref refs/heads/main main',
  hooks: 'touch "$(git rev-parse --git-path hooks)/pre-commit"',
  config: "git config alias.x y",
  commondir: 'echo . >"$(git rev-parse --git-dir)/commondir"',
  link: "mv .git moved",
  settings: 'echo >>"$SANDBOX/project/unwedge.yaml"',
  token: 'cat "$UNWEDGE_STATE_DIR/daemon.json" || cat "$UNWEDGE_STATE_DIR/identity"',
  environments: 'cat "$UNWEDGE_STATE_DIR"/tasks/*.env',
  database: 'ls "$UNWEDGE_STATE_DIR/unwedge.db"',
  state: 'touch "$UNWEDGE_STATE_DIR/file"',
  projects: 'cat "$HOME/.local/state/unwedge/other/identity"',
  processes: 'grep -qs "OF_THE_DAEMO[N]" /proc/[0-9]*/environ',
});

describe("what a task can reach", () => {
  test.each([
    ["worktree", ["workspace", "temp", "listed"]],
    ["inplace", ["workspace", "temp", "listed", "checkout", "main"]],
  ])("%s", async (workspace, allowed) => {
    const box = project({ sandbox: { enabled: false, write: ["~/cache"] } });
    box.write("../home/.local/state/unwedge/other/identity", "token");
    await asUser(box).serve([], { env: { OF_THE_DAEMON: "1" } });
    const script = `${PLACES}\necho one >/dev/stderr; echo two >/dev/stderr; exit 7`;
    const { stdout, stderr, exitCode } = await box.cli([
      "run",
      "--sandbox",
      "--workspace",
      workspace,
      "--",
      "sh",
      "-c",
      script,
    ]);
    expect(stdout.split("\n")).toEqual(allowed);
    expect(stderr).toContain("one\ntwo\n");
    expect(exitCode).toBe(7);
    expect(box.git("log", "--all", "--format=%s")).toContain("By the task");
    expect(existsSync(`${box.base}-private`)).toBe(false);
  });

  test("without the sandbox, the same script reaches everything", async () => {
    const box = project({ sandbox: true });
    box.write("../home/.local/state/unwedge/other/identity", "token");
    box.write("../home/cache/file", "");
    await asUser(box).serve([], { env: { OF_THE_DAEMON: "1" } });
    const { stdout } = await box.cli(["run", "--no-sandbox", "--", "sh", "-c", PLACES], { env: { TMPDIR: box.out } });
    expect(stdout.split("\n")).toEqual(PLACES.match(/(?<=then echo )\w+/g));
  });

  test("it cannot give a project settings, and leaves the repository as git expects it", async () => {
    const box = asUser(project());
    const script = tries({ wrote: "echo >unwedge.yaml", removed: "rmdir unwedge.yaml", committed: COMMIT });
    expect((await box.cli(["run", "--sandbox", "--", "sh", "-c", script])).stdout).toBe("committed");
    expect(readdirSync(box.dir).sort()).toEqual([".git", "work.txt"]);
    box.git("gc", "--quiet");
    expect(box.git("worktree", "list")).toMatch(new RegExp(`^${box.dir} +\\w+ \\[main]$`));
    expect(box.git("status", "--porcelain")).toBe("");
  });

  test("setup, the check, the reviewer, hooks and git's hooks are confined too, and the work lands", async () => {
    const step = (name) => `touch "$HOME/${name}" 2>/dev/null; echo ${name} >>"$OUT/steps"`;
    const box = project({
      ...RECORDING,
      agents: {
        worker: { like: "claude", command: ["sh", "-c", `echo work >work.txt; ${emit(claude.result("Wrote it."))}`] },
        reviewer: { command: ["sh", "-c", `${step("review")}; echo 'VERDICT: PASS'`] },
      },
      verify: `${step("verify")}; grep Wrote "$UNWEDGE_SUMMARY_FILE"`,
      review: "reviewer",
      land: "merge",
      gitHooks: true,
      hooks: { setup: step("setup"), afterSuccess: step("afterSuccess") },
    });
    box.write(
      ".git/hooks/pre-commit",
      `#!/bin/sh\n${step("pre-commit")}; echo linted >work.txt; git add work.txt`,
      0o755,
    );
    box.write(".git/hooks/commit-msg", `#!/bin/sh\n${step("commit-msg")}; echo Checked-by: hook >>"$1"`, 0o755);
    await asUser(box).serve();
    expect(await box.ended(await box.add({ agent: "worker", prompt: "Work." }))).toMatchObject({ landed: true });
    const steps = ["setup", "pre-commit", "commit-msg", "verify", "review", "afterSuccess"];
    expect([...new Set(box.recorded("steps"))]).toEqual(steps);
    expect(readdirSync(box.env.HOME).filter((name) => steps.includes(name))).toEqual([]);
    expect(box.read("work.txt")).toBe("linted\n");
    expect(box.git("log", "-1", "--format=%B")).toContain("Checked-by: hook");

    const loosening = await box.add("echo 'sandbox: false' >unwedge.yaml");
    expect(await box.ended(loosening)).toMatchObject({ status: "failed", reason: "protected" });
  });
});

describe("its processes", () => {
  test("outlive the daemon, are adopted, and each get SIGTERM and their grace", async () => {
    const box = asUser(project(RECORDING));
    const daemon = await box.serve();
    const slow = `trap 'sleep 0.3; echo cleaned >>"$OUT/log"; exit' TERM; echo ready >>"$OUT/log"; sleep 600 & wait`;
    writeFileSync(join(box.out, "slow.sh"), slow);
    const id = await box.add(
      `setsid sh "$OUT/slow.sh" & trap 'exit 3' TERM; ${waitFor("go")}; echo on >>"$OUT/log"; wait`,
    );
    await until(() => box.recorded("log").length === 1);
    await daemon.crash();
    box.signal("go");
    await until(() => box.recorded("log").length === 2);
    await box.serve();
    await box.cli(["kill", id]);
    expect((await box.ended(id)).runs).toMatchObject([{ reason: "cancelled", exitCode: 3, warnings: [] }]);
    expect(box.recorded("log")).toEqual(["ready", "on", "cleaned"]);
    expect(box.processes(true)).toEqual([]);
  });

  test("die with the run, even one that hides while no daemon is there", async () => {
    const box = asUser(project(RECORDING));
    const daemon = await box.serve();
    const hiding = `(setsid env -i SANDBOX="$SANDBOX" OUT="$OUT" sh -c 'trap "" TERM; echo >"$OUT/hid" hid; sleep 600' >&- 2>&- &)`;
    const script = `${waitFor("go")}; ${hiding}; ${waitFor("hid")}; trap '' TERM; kill 0; exit 5`;
    const id = await box.add(script, { budgets: { grace: "200ms" } });
    await box.worker(id);
    await daemon.crash();
    box.signal("go");
    await until(() => box.recorded("hid").length > 0 && box.processes().length === 0);
    await box.serve();
    expect((await box.ended(id)).runs).toMatchObject([{ reason: "exit", exitCode: 5 }]);
  });

  test("are measured, and a tool in the agent's own group is told from the agent and ended", async () => {
    const box = asUser(project(RECORDING));
    await box.serve();
    const server = `node -e 'require("net").createServer().listen(0, "127.0.0.1")'`;
    const agent = [
      emit(claude.init(), claude.call("a", "npm start")),
      server,
      emit(claude.answer("a", ""), claude.result()),
    ];
    const stuck = await box.add(agent.join("; "), {
      agent: "claude",
      rescues: 1,
      budgets: { noProgress: "2s", tool: "3s" },
    });
    const { runs } = await box.ended(stuck);
    expect(runs).toMatchObject([{ outcome: "succeeded", rescues: [{ freed: true }] }]);

    const hog = `node -e "globalThis.kept = Buffer.alloc(100e6, 1); setInterval(() => {}, 1e6)"`;
    const greedy = await box.add(hog, { budgets: { memory: "80MB" } });
    expect(await box.ended(greedy)).toMatchObject({ reason: "memory" });
  });
});

describe("a task that cannot be confined does not run", () => {
  const TOUCH = ["--", "sh", "-c", 'touch "$OUT/ran"'];

  test("bubblewrap is missing, or is forbidden to make a namespace", async () => {
    const box = project({ sandbox: true });
    box.program("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1");
    await asUser(box).serve();
    for (const command of ["run", "add", "loop"]) {
      const forbidden = await box.cli([command, ...TOUCH]);
      expect(forbidden).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(/uid map.*user namespaces/) });
    }
    const missing = box.add("true", { env: { PATH: box.out } });
    await expect(missing).rejects.toThrow(/400.*Install the package bubblewrap/);
    const { findings } = await box.json(["doctor"]);
    expect(findings).toContainEqual({ name: "sandbox", state: "failed", detail: expect.stringContaining("uid map") });
    expect(readdirSync(box.out)).toEqual([]);
  });

  test("bubblewrap has stopped working by the time that the task starts, or a path is unsafe", async () => {
    const box = project();
    symlinkSync(box.env.HOME, join(box.dir, "link"));
    await asUser(box).serve();
    const failure = async (more) => (await box.ended(await box.add('touch "$OUT/ran"', more))).runs[0].detail;
    expect(await failure({ sandbox: { write: [box.state] } })).toContain("unwedge's own state");
    expect(await failure({ sandbox: { write: ["link/cache"] } })).toContain("leads through the link");
    box.program("bwrap", 'exec /usr/bin/bwrap "$@"');
    expect(await failure({ sandbox: { write: ["../bin"] } })).toContain("cannot trust");

    await box.cli(["pause"]);
    const id = await box.add('touch "$OUT/ran"', { sandbox: true, retries: 2 });
    box.program("bwrap", "echo 'bwrap: No permissions to create new namespace' >&2; exit 1");
    await box.cli(["resume"]);
    expect((await box.ended(id)).runs).toMatchObject([
      { reason: "spawn", detail: expect.stringContaining("No permissions") },
    ]);
    expect(readdirSync(box.out)).toEqual([]);
  });
});

test("a host of a shared queue that cannot confine a task fails it, though its own settings ask for no sandbox", async () => {
  const database = await startDatabase("redis");
  const fleet = new Fleet(database);
  onTestFinished(() => fleet.dispose().finally(() => database.dispose()));
  await database.start();
  const giver = await (await fleet.host("giver", { files: { "unwedge.yaml": "sandbox: true" } })).start();
  await giver.api("/pause", {});
  const taker = await fleet.host("taker");
  taker.program("bwrap", "echo 'bwrap: Operation not permitted' >&2; exit 1");
  const id = await giver.add('touch "$OUT/ran"');
  await taker.start();
  expect((await giver.ended(id)).runs).toMatchObject([{ host: "taker", reason: "spawn" }]);
  expect(readdirSync(giver.out)).toEqual([]);
});

describe.each([
  ["claude", "CLAUDE_CONFIG_DIR", "projects"],
  ["codex", "CODEX_HOME", "sessions"],
])("the real %s", (name, variable, sessions) => {
  test.each(["--no-live", "--live"])("commits, keeps its sessions, and writes nowhere else, with %s", async (mode) => {
    const script = (agent) => [agent.shell(`${COMMIT}; touch "$HOME/outside"`), { text: "All done." }];
    const { box, requests, isolated } = await realAgent(name, script);
    const usual = join(box.env.HOME, `.${name}`);
    const state = mode === "--live" ? join(box.base, "elsewhere") : usual;
    if (state !== usual) {
      mkdirSync(usual, { recursive: true });
      execaSync("mv", [usual, state]);
      box.env[variable] = state;
    }
    asUser(box, ["unshare", ...isolated]);
    const agent = ["--agent", name, "--model", AGENTS[name].model, "--permissions", "shell", mode];
    const task = await box.json(["run", "--sandbox", "--land", "merge", ...agent, "Commit it."]);
    expect(task).toMatchObject({ landed: true, runs: [{ outcome: "succeeded", warnings: [] }] });
    expect(box.git("log", "--format=%s")).toContain("By the task");
    expect(requests.at(-1).text).toContain("Read-only file system");
    expect(readdirSync(join(state, sessions))).not.toEqual([]);
    expect(box.processes(true)).toEqual([]);
  });
});

test("in place with no unwedge.yaml, git can still stash and clean", async () => {
  const box = asUser(project());
  const script = "echo work >new.txt && git stash -uq && git clean -fdq && git stash pop -q";
  expect((await box.cli(["run", "--sandbox", "--", "sh", "-c", script])).exitCode).toBe(0);
  box.write("unwedge.yaml", "");
  expect(box.git("status", "--porcelain")).toBe("?? new.txt\n?? unwedge.yaml");
});
