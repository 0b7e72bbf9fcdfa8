// What the command line says of a night, and what it can do with it.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { claude, emit, sandbox, until, waitFor } from "../support/index.js";
import { agent, history, loopEnded, printed, project, runPlan, says, tasksOf } from "./landing/support.js";

const WORKS = `echo $try >$item; ${says("STATUS: done")}`;

test("a failure leaves what needs you once it is dismissed, made good, or gone from the plan", async () => {
  const box = await project(["seen", "mended", "dropped"]);
  const flags = agent(box, `echo half >$item; [ -e $OUT/go ] && [ $item = mended ] || exit 1; ${WORKS}`);
  await runPlan(box, flags, "--retries", "0");
  const { seen, mended, dropped } = await tasksOf(box);
  expect(await printed(box, "report")).toMatch(/# seen.*# mended.*# dropped/s);

  expect((await box.cli(["dismiss", seen.id])).exitCode).toBe(0);
  box.write("PLAN.md", "- [ ] mended\n");
  box.git("commit", "-qam", "Shorten the plan");
  box.signal("go");
  await runPlan(box, flags);
  expect(await printed(box, "report")).toContain("Nothing needs you");
  const settled = await Promise.all([seen, mended, dropped].map(({ id }) => box.api(`/tasks/${id}`)));
  expect(settled.map((task) => task.settled?.how)).toEqual(["dismissed", "taken-again", "item-gone"]);
  expect(await printed(box, "explain", mended.id)).not.toContain("unwedge retry");
  expect(readFileSync(join(seen.worktree, "seen"), "utf8")).toBe("half\n");
});

test("`approve` takes several ids, and the halt and the progress follow", async () => {
  const box = await project(["one", "two"]);
  await runPlan(box, agent(box, WORKS), "--approve");
  const { one, two } = await tasksOf(box);
  expect(await printed(box, "ls")).not.toContain("queued");
  expect((await box.cli(["approve", one.id, "no-such-task"])).exitCode).not.toBe(0);
  expect((await box.api(`/tasks/${one.id}`)).waitingFor).toBe("approval");

  await box.cli(["approve", one.id, two.id]);
  await Promise.all([one, two].map(({ id }) => box.ended(id)));
  expect(history(box).sort()).toEqual(["one", "two"]);
  const report = await printed(box, "report");
  expect(report).toContain("Done: no work is left.");
  expect(await printed(box, "status")).toContain("2 of 2 done");
  expect(report).not.toMatch(/waits? for (your )?approval/);
});

test("the spend outlasts a restart", async () => {
  const box = await project(["one", "two"]);
  await runPlan(box, agent(box, WORKS));
  await box.daemon.crash();
  await box.serve();
  expect((await box.api("/status")).usage.costUsd).toBe(0.5);
});

test("a wedge that was only warned of loses the time since its last progress", async () => {
  const box = sandbox();
  await box.serve();
  const script = `echo a; ${waitFor("go")}; echo b`;
  const id = await box.add(script, { budgets: { noProgress: "1s" }, watchdog: { action: "warn" } });
  await box.worker(id, ({ state }) => state === "wedged");
  box.signal("go");
  const [run] = (await box.ended(id)).runs;
  expect(run.wedges).toMatchObject([{ budget: "noProgress", outcome: "left running" }]);
  expect(run.lostMs).toBeGreaterThanOrEqual(1000);
  expect(await printed(box, "report")).toMatch(/Wedges, the costliest first:.*lost to 1 wedge/s);
});

test("a task that was killed in the queue, or that had ended, is told as it was", async () => {
  const box = sandbox();
  await box.serve();
  const { id: done } = await box.ended(await box.add("true"));
  expect((await box.cli(["kill", done])).stderr).toContain("had ended already");
  await box.api("/pause", {});
  const id = await box.add("true");
  await box.cli(["kill", id]);
  await box.cli(["retry", id]);
  expect(await printed(box, "explain", id)).toContain("It was cancelled");
  expect((await box.cli(["add", "--", "sh", "-c", "  "])).stderr).toContain("not only spaces");
});

test("an agent's error on stderr is its output", async () => {
  const box = sandbox();
  box.program("claude", `${emit(claude.init())}; echo 'no such flag' >&2; exit 2`);
  const { id } = await box.json(["run", "--agent", "claude", "Work."]);
  expect((await box.cli(["logs", id], { all: true })).all).toContain("no such flag");
});

test("`loop` prints events, `--output` all that tasks print, and `--detach` returns at once", async () => {
  const box = sandbox();
  const loop = (...flags) => box.cli(["loop", "--max-iterations", "1", ...flags], { all: true });
  const command = ["--", "sh", "-c", "echo $((6 * 7))-printed"];
  expect((await loop(...command)).all).not.toContain("42-printed");
  expect((await loop("--output", ...command)).all).toContain("42-printed");

  await box.serve();
  expect((await loop("--detach", "--", "sh", "-c", waitFor("go"))).exitCode).toBe(0);
  await until(async () => (await box.api("/status")).workers.length === 1);
  box.signal("go");
  expect(await loopEnded(box)).toBe("max-iterations");
});
