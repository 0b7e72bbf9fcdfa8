// What a task and its loop say of themselves is what happened.

import { describe, expect, test } from "vitest";
import { claude, emit, waitFor } from "../support/index.js";
import { act, atRest, needsYou } from "../support/tasks.js";
import {
  agent,
  agentRuns,
  loopEnded,
  MERGE,
  printed,
  project,
  recorded,
  runPlan,
  says,
  tasksOf,
} from "./landing/support.js";

const progressOf = async (box) => (await box.api("/status")).lastLoop.progress;

describe("a task that has landed", () => {
  /** Its first attempt lands a file. `later` is what any further one does. */
  async function landedTask(later) {
    const box = await project([]);
    const flags = agent(box, `if [ $try = 1 ]; then touch first; else ${later}; fi; ${says("Done.")}`);
    const task = await box.json(["run", ...flags, ...MERGE, "one"]);
    return { box, id: task.id, first: box.git("rev-parse", "main") };
  }

  test.each([["tell", "More."], ["retry"]])("keeps both commits when `%s` lands another", async (command, ...args) => {
    const { box, id, first } = await landedTask("touch second");
    const task = await act(box, command, id, ...args);
    expect(task.commits).toEqual([first, box.git("rev-parse", "main")]);
    expect(task.commit).toBe(task.commits[1]);
  });

  test("keeps its commit while it runs again, when that fails, and after a restart", async () => {
    const { box, id, first } = await landedTask(`touch $OUT/begun; ${waitFor("go")}; exit 1`);
    await box.cli(["tell", id, "More."]);
    await recorded(box, "begun");
    expect(await box.api(`/tasks/${id}`)).toMatchObject({ status: "running", commits: [first] });
    box.signal("go");
    await box.ended(id);
    await box.daemon.crash();
    await box.serve();
    expect(await box.api(`/tasks/${id}`)).toMatchObject({ status: "failed", commits: [first] });
    expect(await printed(box, "explain", id)).toContain(first.slice(0, 10));
  });

  test("keeps its commit when a message only gets an answer", async () => {
    const { box, id, first } = await landedTask("true");
    expect(await act(box, "tell", id, "Why?")).toMatchObject({ status: "succeeded", landed: true, commit: first });
  });
});

describe("the report", () => {
  test.each([
    ["beside", "1"],
    ["at the same time as", "2"],
  ])("names a failed item that ran %s a good one with its title", async (_, concurrency) => {
    const plan = "## Orders\n- [ ] Add tests\n\n## Users\n- [ ] Add tests\n";
    const box = await project([], { files: { "PLAN.md": plan } });
    await runPlan(box, "--retries", "0", "--concurrency", concurrency, "--", "sh", "-c", "! mkdir $OUT/first");
    const failed = (await box.api("/report")).tasks.filter(({ status }) => status === "failed");
    expect(failed).toHaveLength(1);
    expect(await needsYou(box)).toContain(`unwedge retry ${failed[0].id}`);
  });

  test("does not name a failure whose item a later task has done", async () => {
    const box = await project(["one"]);
    await runPlan(box, "--retries", "0", "--", "sh", "-c", "! mkdir $OUT/first");
    await box.cli(["resume"]);
    expect(await loopEnded(box)).toBe("done");
    expect(await needsYou(box)).toContain("Nothing needs you");
  });

  test("counts every task of a long night", async () => {
    const box = await project([], { serve: ["--concurrency", "4"] });
    box.program("claude", `[ $UNWEDGE_TASK_ID != t0 ] || exit 1; ${says("Done.", { total_cost_usd: 0.05 })}`);
    const ids = Array.from({ length: 56 }, (_, index) => `t${index}`);
    for (const id of ids) await box.add({ id, agent: "claude", prompt: id, workspace: "inplace" });
    for (const id of ids) await box.ended(id);
    expect(await printed(box, "report")).toMatch(/unwedge retry t0 .*Tasks: 55 succeeded, 1 failed.*\$2\.75/s);
  });

  test("has the tasks that were added during the loop and after it", async () => {
    const box = await project(["one"]);
    const loop = runPlan(box, "--", "sh", "-c", `touch $OUT/begun; ${waitFor("go")}`);
    await recorded(box, "begun");
    await box.ended(await box.add("false", { id: "during", now: true }));
    box.signal("go");
    await loop;
    await box.ended(await box.add("false", { id: "after" }));
    await atRest(box, await box.add("touch work", { id: "waits", approve: true, land: "merge" }));
    const needs = await needsYou(box);
    for (const command of ["retry during", "retry after", "approve waits"]) expect(needs).toContain(command);
    expect(await progressOf(box)).toEqual({ total: 1, done: 1, failed: 0, left: 0 });
  });
});

describe("a loop's progress", () => {
  test("counts an item as done once a retry has landed it, and counts what that cost", async () => {
    const box = await project(["one", "two"]);
    // A resumed session reports its cost so far.
    const ends = `if [ $try = 1 ]; then ${says("Done.")}; else ${says("Done.", { total_cost_usd: 0.5 })}; fi`;
    const flags = agent(box, `touch $item; ${ends}`);
    await runPlan(box, flags, MERGE, "--retries", "0", "--verify", "[ $UNWEDGE_ATTEMPT = 2 ] || [ ! -e two ]");
    expect(await progressOf(box)).toEqual({ total: 2, done: 1, failed: 1, left: 0 });
    expect(await act(box, "retry", (await tasksOf(box)).two.id)).toMatchObject({ landed: true });
    expect(await progressOf(box)).toEqual({ total: 2, done: 2, failed: 0, left: 0 });
    expect((await box.api("/report")).loop.usage.costUsd).toBe(0.75);
    expect(await printed(box, "report")).not.toMatch(/1 failed|did not succeed/);
  });

  test("counts an item as done once it is approved", async () => {
    const box = await project(["one"]);
    await runPlan(box, MERGE, "--approve", "--", "touch", "work");
    await act(box, "approve", (await tasksOf(box)).one.id);
    expect(await progressOf(box)).toEqual({ total: 1, done: 1, failed: 0, left: 0 });
  });

  test.each([
    ["`kill`", (box, id) => box.cli(["kill", id])],
    ["stopping the loop", (box) => box.api("/loop/stop", { now: true })],
  ])("does not count an item as failed that was cancelled by %s", async (_, cancel) => {
    const box = await project(["one"]);
    const loop = runPlan(box, "--", "sh", "-c", "touch $OUT/begun; sleep 600");
    await recorded(box, "begun");
    await cancel(box, (await tasksOf(box)).one.id);
    expect((await loop).exitCode).toBe(1);
    expect(await progressOf(box)).toEqual({ total: 1, done: 0, failed: 0, left: 1 });
  });
});

test("dismissing a loop over the queue that stopped at its cost limit pauses the queue, after a restart too", async () => {
  const box = await project([]);
  box.program("claude", `echo ran >>$OUT/runs; ${says("Done.")}`);
  await box.api("/pause", {});
  for (const id of ["a", "b", "c"]) await box.add({ id, agent: "claude", prompt: id });
  await box.api("/loop", { maxCost: 0.25 });
  await box.api("/resume", {});
  expect(await loopEnded(box)).toBe("max-cost");

  await box.api("/loop/dismiss", {});
  expect(await box.api("/status")).toMatchObject({ halted: false, intake: "paused" });
  await box.daemon.crash();
  await box.serve();
  await box.ended(await box.add("true", { now: true }));
  expect([(await box.api("/status")).queue.pending, agentRuns(box)]).toEqual([2, ["ran"]]);

  await box.cli(["resume"]);
  expect((await box.ended("c")).status).toBe("succeeded");
});

describe.each(["worktree", "inplace"])("when the last attempt was killed, with --workspace %s", (workspace) => {
  const hangs = `echo 2 >second; ${emit(claude.text("Halfway there."))}; touch $OUT/begun; sleep 600`;

  test("`diff`, the changes and the summary are not an earlier attempt's", async () => {
    const box = await project([]);
    const flags = agent(box, `if [ $try = 1 ]; then echo 1 >first; ${says("All is done.")}; else ${hangs}; fi`);
    const retries = ["--verify", "[ ! -e first ]", "--retries", "1", "--rescues", "0", "--no-progress", "2s"];
    const task = await box.json(["run", ...flags, "--workspace", workspace, ...retries, "one"]);
    expect(task).toMatchObject({ reason: "no-progress", changes: { files: 2 } });
    expect(task.summary).not.toBe("All is done.");
    expect(await printed(box, "diff", task.id)).toMatch(/first.*second/s);
  });

  test("`diff` shows the work of an only attempt", async () => {
    const box = await project([]);
    const { id } = await box.json(["add", ...agent(box, hangs), "--workspace", workspace, "one"]);
    await recorded(box, "begun");
    expect(await act(box, "kill", id)).toMatchObject({ changes: { files: 1 } });
    expect(await printed(box, "diff", id)).toContain("second");
  });
});
