// Requests, rescues and changed budgets, with a stand-in agent and a daemon that crashes.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { alive, claude, emit, ROOT, sandbox, until, waitFor } from "../support/index.js";
import { answersHeard, installLiveAgent } from "../support/live.js";
import { Tmux } from "../support/tmux.js";

const task = (steps, more) => ({ agent: "claude", prompt: steps.join("\n"), allowNoChange: true, ...more });
const fileOf = (box, run, name) => join(box.state, "runs", run.id, name);

test("requests are shown and answered from the command line, and one that nobody answers is denied", async () => {
  const notify = 'notify: [{ on: [blocked], command: cat >>"$OUT/notices" }]';
  const box = installLiveAgent(sandbox({ files: { "unwedge.yaml": notify } }));
  await box.serve();
  const id = await box.add(task(['ask touch "$OUT/ran"', "question CSV or JSON?"], { ask: "1m" }));
  const run = await box.worker(id, (run) => run.requests.length);
  const how = `To answer: unwedge answer ${run.id} --request request-1 allow|deny|TEXT`;
  expect((await box.cli(["status"])).stdout).toContain(`  | Bash: touch "$OUT/ran"\n${how}`);
  expect(JSON.parse(await until(() => box.recorded("notices")[0])).text).toContain(how);
  expect(await box.cli(["answer", id.slice(0, 6), "yes, allow it"])).toMatchObject({ exitCode: 0 });
  await box.worker(id, (run) => run.requests[0]?.kind === "question");
  expect((await box.cli(["answer", run.id, "--request", "request-1", "allow"])).stderr).toContain("no open request");
  await box.cli(["answer", run.id, "JSON"]);
  await box.ended(id);

  const ignored = await box.add(task(['ask touch "$OUT/ran"'], { ask: "300ms" }));
  expect((await box.ended(ignored)).runs).toMatchObject([{ outcome: "succeeded", requests: [] }]);
  expect(answersHeard(box)).toMatchObject([
    { behavior: "deny", message: expect.stringContaining("yes, allow it") },
    { message: expect.stringContaining("JSON") },
    { behavior: "deny", message: expect.stringContaining("Nobody answered within 300ms") },
  ]);
  expect(existsSync(join(box.out, "ran"))).toBe(false);
});

test("with no daemon, guards obey a shorter and a longer wall, and a finished agent is not judged by it", async () => {
  const box = installLiveAgent(sandbox());
  const daemon = await box.serve(["--concurrency", "4"]);
  const setWall = async (id, wall) => {
    const response = await box.fetch(`/tasks/${id}`, { method: "PATCH", body: JSON.stringify({ budgets: { wall } }) });
    expect(response.status).toBe(200);
  };
  const lingering = await box.add(task(["linger", `run ${waitFor("go")}`], { budgets: { linger: "100ms" } }));
  const shorter = await box.add("sleep 600");
  const [lingerer, shortened] = [await box.worker(lingering, (run) => run.tool), await box.worker(shorter)];
  const off = await box.add(waitFor("end"), { budgets: { wall: "3s" } });
  const spared = await box.worker(off);
  await setWall(off, "off");
  // It runs out two seconds after the other's first wall would have.
  await setWall(shorter, `${Date.parse(spared.startedAt) + 5000 - Date.parse(shortened.startedAt)}ms`);
  await daemon.crash();
  box.signal("go");

  await until(() => !alive(shortened.pid) && !alive(lingerer.pid));
  expect(readFileSync(fileOf(box, shortened, "guarded"), "utf8")).toBe("wall");
  expect(alive(spared.pid)).toBe(true);
  box.signal("end");
  await box.serve();
  const tasks = await Promise.all([lingering, shorter, off].map((id) => box.ended(id)));
  expect(tasks.map(({ status, reason }) => [status, reason])).toEqual([
    ["succeeded", null],
    ["failed", "wall"],
    ["succeeded", null],
  ]);
  expect(box.processes(true)).toEqual([]);
});

test("a rescue outlasts a crash, and a run that it does not free is killed for its own budget", async () => {
  const box = installLiveAgent(sandbox());
  const daemon = await box.serve();
  const id = await box.add(task(["mute"], { rescues: 2, budgets: { noProgress: "300ms" } }));
  await box.worker(id, (run) => run.rescues.length);
  await daemon.crash();
  await box.serve();
  const rescues = [{ budget: "noProgress", how: "interrupt", freed: false }];
  expect((await box.ended(id)).runs).toMatchObject([{ outcome: "killed", reason: "no-progress", rescues }]);
  expect(box.recorded("heard").filter((line) => line.includes('"subtype":"interrupt"'))).toHaveLength(1);
  expect((await box.cli(["explain", id])).stdout).toContain("Not freed by interrupting the turn");
});

test("an agent that speaks ACP is freed by cancelling its turn, and is told why", async () => {
  const command = ["node", join(ROOT, "test/support/acp-agent.js")];
  const box = sandbox({ files: { "unwedge.yaml": JSON.stringify({ agents: { mine: { like: "acp", command } } }) } });
  await box.serve();
  const id = await box.add(task(["Work."], { agent: "mine", rescues: 1, budgets: { noProgress: "2s" } }));
  const rescues = [{ budget: "noProgress", how: "interrupt", freed: true }];
  expect((await box.ended(id)).runs).toMatchObject([
    { outcome: "succeeded", rescues, wedges: [{ outcome: "rescued" }] },
  ]);
  expect(box.recorded("heard").slice(-2)).toEqual([
    expect.stringContaining("session/cancel"),
    expect.stringMatching(/session\/prompt.*watchdog/),
  ]);
});

test("a one-shot run's stuck tool is ended though it ignores SIGTERM, and an explicit sleep is spared", async () => {
  const box = sandbox();
  const call = (id, command) =>
    `${emit(claude.call(id, command))}; sh -c '${command}'; echo $? >>"$OUT/codes"; ${emit(claude.answer(id, "ended"))}`;
  const calls = [call("a", "sleep 2"), call("b", 'trap "" TERM; tail -f /dev/null')];
  box.program("claude", [emit(claude.init()), ...calls, emit(claude.text("Done."), claude.result())].join("\n"));
  await box.serve();
  const id = await box.add(task(["Work."], { rescues: 2, budgets: { idleTool: "400ms", grace: "200ms" } }));
  const rescues = [{ budget: "idleTool", how: "end-tool", freed: true }];
  expect((await box.ended(id)).runs).toMatchObject([{ outcome: "succeeded", rescues, warnings: [] }]);
  expect(box.recorded("codes")).toEqual(["0", "137"]);
  expect((await box.cli(["report"])).stdout).toMatch(/which saved (29m\S*|30m) of.*1 of 1 rescue worked/s);
});

test("a live run is readable in its pane, and its export replays to the same verdict", async () => {
  const box = installLiveAgent(sandbox());
  const tmux = new Tmux(box);
  await box.serve(["--visibility", "visible", "--pane", "tmux"]);
  const id = await box.add(task([`run ${waitFor("go")}`]));
  await until(() => tmux.panes().some((pane) => tmux.screen(pane.id).includes("Bash")));
  box.signal("go");
  expect((await box.ended(id)).status).toBe("succeeded");
  box.write("run.jsonl", (await box.cli(["export", id])).stdout);
  expect(await box.json(["replay", "run.jsonl"])).toMatchObject({ outcome: "succeeded" });
});
