import { readdirSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { alive, claude, emit, sandbox, until, waitFor } from "../support/index.js";
import { answersHeard, installLiveAgent, messagesHeard } from "../support/live.js";
import { Tmux } from "../support/tmux.js";

describe("tui", () => {
  test("shows workers, output, the queue and history at 80×24, also with CI set, and follows a resize", async () => {
    const box = sandbox();
    await box.serve();
    await box.ended(await box.add(emit(claude.init(), claude.result()), { id: "paid", agent: "claude" }));
    await box.ended(await box.add("sleep 600", { id: "silent", budgets: { firstToken: "100ms" } }));
    const output = String.raw`a\033[2J\033]2;owned\007b\n10%%\r50%%\n${"漢".repeat(50)}end\n`;
    await box.add(`printf '${output}'; sleep 600`, { id: "busy", prompt: `題\x1b[2J名 ${"長い".repeat(40)}` });
    await box.worker("busy");
    await box.add("true", { id: "later" });
    await box.add("true", { id: "sooner", priority: 1 });
    const tui = terminal(box, ["tui"], { env: { CI: "true" } });

    await tui.shows(/^Needs you 1.*\n.*\n› silent +failure .*first-token/m);
    tui.press("Tab");
    const screen = await tui.shows(/streaming[\s\S]*漢end/);
    const lines = screen.split("\n");
    expect(lines).toHaveLength(24);
    expect(lines[0]).toMatch(/^iteration 3 · phase task · 1 active · 2 queued · \$0\.25 +● live$/);
    expect(lines[6]).toMatch(/^› busy +progressing streaming +░{5} noProgress \w+ +- +題名 長い/);
    expect(lines.slice(9, 13)).toEqual(["ab", "50%", "漢".repeat(40), `${"漢".repeat(10)}end`]);
    expect(screen).toMatch(/sooner +queued.*\n +later +queued.*\nHistory .*2.*\n.*\n +silent +failed +first-token/);
    expect(lines[23]).toContain("? help");
    expect(tui.screen("-e")).toContain("\x1b[32mprogressing");
    expect(tui.server.call("display-message", "-p", "-t", tui.id, "#{pane_title}")).not.toBe("owned");

    tui.resize(120, 30);
    await tui.shows(/^.{114}● live(\n.*){5}STATE +AGENT +ACTIVITY.*(\n.*){23}\n.*x kill/);
    tui.resize(50, 10);
    await tui.shows(/^iteration 3 · phase task.{20}● live(\n.*){8}\n.*x kill/);
    tui.press("q");
    expect(await tui.shows("exit 0")).not.toContain("iteration");
    expect((await box.api("/status")).runs.active).toBe(1);
  });

  test("adds, attaches, kills, explains, pauses and retries", async () => {
    const box = sandbox();
    await box.serve();
    const tui = terminal(box, ["tui"], { env: { CI: "yes", NODE_ENV: "mine" } });
    await tui.shows("No tasks yet");
    tui.press("?");
    await tui.shows("Go to the next list");
    tui.press("q", "a", "seq 40; echo $CI $NODE_ENV; sleep 6000", "BSpace", "Enter");
    await tui.shows(/^yes mine$/m);
    const [{ taskId, pid, title }] = (await box.api("/status")).workers;
    expect(title).toMatch(/sleep 600'$/);

    tui.press("Enter");
    expect(await tui.shows(/^22\n[\s\S]*Esc back/m)).not.toContain("History");
    tui.press("g");
    await tui.shows(/^1\n\n/m);
    tui.press("q", "x");
    await tui.shows(`Kill ${taskId}`);
    tui.press("n");
    await tui.shows("? help");
    tui.server.call("set-buffer", "xy", ";", "paste-buffer", "-p", "-t", tui.id);
    tui.press("r");
    await tui.shows("has not ended");
    expect(alive(pid)).toBe(true);

    tui.press("x", "y");
    await tui.shows(new RegExp(`› ${taskId} +cancelled`));
    expect(alive(pid)).toBe(false);
    tui.press("e");
    await tui.shows(/^Explain .*\nCancelled after/m);
    tui.press("q", "p");
    await tui.shows("Paused: no more tasks");
    tui.press("r");
    await tui.shows(new RegExp(`› ${taskId} +queued`));
    tui.press("p");
    expect((await box.worker(taskId)).attempt).toBe(2);
  });

  test("marks its data as stale while the daemon is frozen or dead, and reconnects", async () => {
    const box = sandbox();
    const daemon = await box.serve();
    await box.add(`echo before; ${waitFor("go")}; echo after; sleep 600`, { prompt: "work" });
    const tui = terminal(box, ["tui"]);
    await tui.shows(/^before$/m);

    process.kill(daemon.pid, "SIGSTOP");
    await tui.shows(/○ stale\nThe daemon does not answer.*\nWorkers 1, stale/);
    process.kill(daemon.pid, "SIGCONT");
    await tui.shows("● live");
    await daemon.crash();
    await tui.shows("○ stale");
    box.signal("go");
    await box.serve();
    expect((await tui.shows(/● live[\s\S]*\nbefore\nafter\n/)).match(/^before$/gm)).toHaveLength(1);
  });

  test("keeps up with a flood and a long queue, which hides no history", async () => {
    const box = sandbox();
    await box.serve();
    await box.ended(await box.add("exit 3", { id: "early" }));
    await box.add(`echo ready; ${waitFor("go")}; seq 1000000; sleep 600`, { prompt: "flood" });
    for (let n = 0; n < 120; n++) await box.add("true", { id: `q${n}` });
    const tui = terminal(box, ["tui"]);
    await tui.shows("› early");
    tui.press("Tab");
    await tui.shows(/^ready$[\s\S]*Queue 1–\d of 120/m);
    box.signal("go");
    await tui.shows(/^999999\n1000000$/m);
    await tui.shows(/ q0 +queued/);
    tui.press("G");
    await tui.shows(/› early +failed +exit/);

    tui.press("/", "queued ", "Enter");
    await tui.shows(/"queued", page 1, \] for older.*\n.*\n› q119 /);
    tui.press("]");
    await tui.shows(/page 2.*\n.*\n› q69 /);
    tui.press("/", "C-u", "early exit", "Enter");
    await tui.shows(/^Found 1 .*\n.*\n› early /m);
  });

  test("tells a task's story and approves it, and asks before a retry of a success or a resume", async () => {
    const box = sandbox({ git: true });
    await box.serve();
    const work = {
      id: "note",
      prompt: "Write the note\nin full",
      land: "merge",
      approve: true,
      verify: "echo checked",
    };
    await box.add("echo hello > note.txt", work);
    const tui = terminal(box, ["tui"]);
    await tui.shows(/› note +approval/);
    tui.press("Enter");
    await tui.shows(/^in full\n[\s\S]*Attempt 1[\s\S]*\| checked[\s\S]*A approve/m);
    tui.press("G");
    await tui.shows(/^\+hello$/m);
    tui.press("A", "y");
    expect((await box.ended("note")).landed).toBe(true);
    await tui.shows("Approved note.");
    tui.press("q");
    await tui.shows(/› note +succeeded/);
    tui.press("r");
    await tui.shows("Run note again? y/N");
    tui.press("n");

    await box.api("/loop", { command: ["true"], maxIterations: 1 });
    await tui.shows(/The loop halted \(max-iterations\).*R resume/);
    await box.worker(await box.add("sleep 600", { now: true }));
    tui.press("p");
    await tui.shows(/1 active.*\nPaused: no more.*\nThe loop halted/);
    tui.press("p", "p");
    await tui.shows(/1 active.*\nThe loop halted/);
    expect((await box.api("/status")).lastLoop).toMatchObject({ stopped: "max-iterations", iterations: 1 });
    expect((await box.api("/tasks/note")).runs).toHaveLength(1);
    tui.press("R");
    await tui.shows("Resume the loop? y/N");
    tui.press("y");
    await tui.shows("Resumed.");
    expect((await box.api("/status")).intake).toBe("open");
  });

  test("allows and denies a live agent's requests, extends its budget, and tells it something", async () => {
    const box = installLiveAgent(sandbox());
    await box.serve();
    const prompt = ["ask echo first", "ask echo second", `run ${waitFor("go")}`].join("\n");
    const id = await box.add({ agent: "claude", prompt, ask: "5m", allowNoChange: true });
    const tui = terminal(box, ["tui"]);
    await tui.shows(/A allow/);
    tui.press("A");
    await tui.shows(/echo first[\s\S]*y\/N/);
    tui.press("y");
    await tui.shows(/Bash: echo second/);
    tui.press("N");
    await box.worker(id, (run) => run.deadline?.budget === "tool" && run.requests.length === 0);
    expect(answersHeard(box).map(({ behavior }) => behavior)).toEqual(["allow", "deny"]);

    await tui.shows(/› \w+ progressing tool/);
    tui.press("+");
    await tui.shows(/1h/);
    tui.press("Enter");
    await box.worker(id, ({ deadline }) => deadline.limitMs === 3_600_000);
    await tui.shows(/tool (59m|1h)/);
    tui.press("m", "tabs", "Enter");
    await until(() => messagesHeard(box).at(-1).text === "tabs");
  });

  test("prints one snapshot when it is not on a terminal", async () => {
    const box = sandbox();
    await box.serve();
    await box.add("sleep 600", { id: "busy", prompt: "a\x1b[2Jb" });
    await box.worker("busy", ({ state }) => state === "first-token");
    const { stdout, exitCode } = await box.cli(["tui"]);
    expect(exitCode).toBe(0);
    expect(stdout).toMatch(
      /^iteration 1 · phase task · 1 active · 0 queued\n\nWorkers \(1\)\n.*\nbusy +first-token .* ab\n/,
    );
    expect(stdout).not.toContain("\x1b");
  });

  test("demo --tui shows the samples, and leaves nothing behind", async () => {
    const box = sandbox();
    const tui = terminal(box, ["demo", "--tui"], { env: { TMPDIR: box.out } });
    await tui.shows(/^. silent +\S+/m);
    tui.press("q");
    await tui.shows("exit 0");
    expect(box.processes(true)).toEqual([]);
    expect(readdirSync(box.out)).toEqual([]);
  });
});

test("`run` keeps one live line under the output, also when that stalls in mid-line, and takes it away", async () => {
  const box = sandbox({ files: { "work.sh": `echo one; ${waitFor("more")}; printf two; ${waitFor("go")}` } });
  await box.serve();
  const run = terminal(box, ["run", "--", "sh", "work.sh"]);
  await run.shows(/^one\nprogressing \(streaming\) · idle \S+ · noProgress in \S+\n\n/);
  box.signal("more");
  await run.shows(/^one\ntwo\nprogressing .*\n\n/);
  box.signal("go");
  expect((await run.shows("exit 0")).trim()).toMatch(/^one\ntwo\nunwedge: Succeeded in \S+\nexit 0$/);
});

test("`attach` passes no key to the worker, and Ctrl-C only detaches", async () => {
  const box = sandbox();
  await box.serve();
  const { id, pid, taskId } = await box.worker(await box.add(`echo one; ${waitFor("go")}; cat`));
  const attach = terminal(box, ["attach", taskId]);
  await attach.shows(/^one\nprogressing/m);
  attach.press("typed", "Enter", "C-c");
  await attach.shows("exit 130");
  expect(alive(pid)).toBe(true);
  box.signal("go");
  expect((await box.ended(taskId)).status).toBe("succeeded");
  expect(await (await box.fetch(`/runs/${id}/output`)).text()).toBe("one\n");
});

test("`takeover` gives the agent the terminal, and Ctrl-C with it", async () => {
  const box = sandbox();
  const interactive = `trap 'echo interrupted' INT; [ -t 0 ] && echo "on a terminal"; until read -r line; do :; done; echo "got $line"`;
  box.program("claude", `if [ "$1" = --resume ]; then ${interactive}; else ${emit(claude.init())}; sleep 600; fi`);
  await box.serve();
  const { taskId } = await box.worker(await box.add({ agent: "claude", prompt: "work" }), (run) => run.sessionId);
  const session = terminal(box, ["takeover", taskId]);
  await session.shows("on a terminal");
  session.press("C-c");
  await session.shows("interrupted");
  session.press("hello", "Enter");
  expect(await session.shows("exit 0")).toContain("got hello");
});

function terminal(box, args, options) {
  const server = new Tmux(box, "terminal");
  onTestFinished(() => server.dispose());
  return { server, ...server.open(args, options) };
}
