// An approval or a rejection is a verdict on one piece of work. It lasts as long as that work does, and no longer.

import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { until } from "../support/index.js";
import { act, atRest, verdictsOf } from "../support/tasks.js";
import { agent, filesOn, loopEnded, MERGE, project, runPlan, says, tasksOf, ticked } from "./landing/support.js";

const WAITS = { status: "queued", waitingFor: "approval", landed: false };
const LANDED = { status: "succeeded", landed: true };

describe("work that was rejected with `kill`", () => {
  /** The agent writes `rejected` on its first run, and `better` on any later one. */
  async function rejectedItem() {
    const box = await project(["one"]);
    const flags = agent(box, `if mkdir $OUT/first; then touch rejected; else touch better; fi; ${says("Done.")}`);
    await runPlan(box, flags, MERGE, "--approve");
    const task = await act(box, "kill", (await tasksOf(box)).one.id);
    return { box, flags, task };
  }

  test("is not landed by the next loop, which has the item done afresh", async () => {
    const { box, flags } = await rejectedItem();
    expect((await runPlan(box, flags, MERGE)).exitCode).toBe(0);
    expect([filesOn(box, "main"), ticked(box)]).toEqual([["PLAN.md", "README", "better"], ["one"]]);
  });

  test("is not offered again by `resume`, after a restart too", async () => {
    const { box, task } = await rejectedItem();
    await box.daemon.crash();
    await box.serve();
    await box.cli(["resume"]);
    await loopEnded(box);
    const [id] = (await box.api("/status")).approvals;
    await act(box, "approve", id);
    expect(filesOn(box, "main")).toEqual(["PLAN.md", "README", "better"]);
    expect(filesOn(box, task.branch)).toContain("rejected");
  });

  test("has a failed verdict, and `retry` does not land it unasked", async () => {
    const { box, task } = await rejectedItem();
    expect(verdictsOf(task)).toMatchObject({ approval: false });
    expect(await act(box, "retry", task.id)).toMatchObject(WAITS);
    expect(filesOn(box, "main")).toEqual(["PLAN.md", "README"]);
  });

  test("is not landed by a source that lists its id again", async () => {
    const box = await project([]);
    const source = ["--source", `echo '{"id": "one", "prompt": "one"}'`];
    const flags = agent(box, `touch rejected; ${says("Done.")}`);
    await box.cli(["loop", ...flags, ...source, ...MERGE, "--approve"]);
    await act(box, "kill", "one");
    await box.cli(["loop", ...flags, ...source, ...MERGE]);
    expect(filesOn(box, "main")).not.toContain("rejected");
  });
});

describe("--approve with no --land", () => {
  test.each([
    ["as a flag", ["--approve"], ""],
    ["in unwedge.yaml", [], "approve: true"],
  ])("%s lands the work once it is approved", async (_, flags, config) => {
    const box = await project([], { files: { "unwedge.yaml": config } });
    const { id } = await box.json(["add", ...flags, "--", "touch", "work"]);
    expect(await atRest(box, id)).toMatchObject(WAITS);
    expect(filesOn(box, "main")).not.toContain("work");
    expect(await act(box, "approve", id)).toMatchObject(LANDED);
    expect(filesOn(box, "main")).toContain("work");
  });

  test("lands and ticks a plan's item", async () => {
    const box = await project(["one"]);
    await runPlan(box, "--approve", "--", "touch", "work");
    await act(box, "approve", (await tasksOf(box)).one.id);
    expect(filesOn(box, "main")).toContain("work");
    expect(box.git("show", "main:PLAN.md")).toBe("- [x] one");
  });
});

describe("`workspace: inplace` in unwedge.yaml", () => {
  const files = { "unwedge.yaml": "workspace: inplace" };

  test.each([["--approve"], ["--approve --land merge"], ["--land merge --verify false"]])(
    "gives way to `add %s`, so the agent never writes in the checkout",
    async (flags) => {
      const box = await project([], { files });
      const { id } = await box.json(["add", ...flags.split(" "), "--", "touch", "work"]);
      const { worktree } = await atRest(box, id);
      expect(box.git("status", "--porcelain")).toBe("");
      expect(existsSync(join(worktree, "work"))).toBe(true);
    },
  );

  test("gives way to the flags of a loop", async () => {
    const box = await project(["one"], { files });
    await runPlan(box, MERGE, "--", "touch", "work");
    expect([box.git("status", "--porcelain"), filesOn(box, "main")]).toEqual(["", expect.arrayContaining(["work"])]);
  });

  test("gives way to the flags of `serve`", async () => {
    const box = await project([], { files, serve: ["--approve"] });
    expect(await atRest(box, await box.add("touch work"))).toMatchObject(WAITS);
    expect(box.git("status", "--porcelain")).toBe("");
  });
});

describe("approved work that could not land", () => {
  /** The target moves, and is then renamed for a while. */
  async function stoppedLanding() {
    const lines = Array.from({ length: 20 }, (_, line) => `${line}\n`).join("");
    const config = "agents: { critic: { like: claude, executable: critic } }";
    const box = await project([], { files: { shared: lines, "unwedge.yaml": config } });
    box.program("critic", `echo ran >>$OUT/reviews; ${says("VERDICT: PASS")}`);
    const gates = { verify: "true", review: "critic", approve: true, land: "merge" };
    const { id } = await atRest(box, await box.add("echo more >>shared; echo first >work", gates));
    box.write("README", "moved\n");
    box.git("commit", "-qam", "Meanwhile");
    box.git("branch", "-m", "main", "elsewhere");
    const task = await act(box, "approve", id);
    expect(task).toMatchObject({ status: "failed", reason: "land" });
    box.git("branch", "-m", "elsewhere", "main");
    return { box, task };
  }

  test("lands on `retry`, with no second approval or review, after a restart too", async () => {
    const { box, task } = await stoppedLanding();
    await box.daemon.crash();
    await box.serve();
    expect(await act(box, "retry", task.id)).toMatchObject({ ...LANDED, runs: { length: 1 } });
    expect([box.git("show", "main:work"), box.recorded("reviews")]).toEqual(["first", ["ran"]]);
  });

  test("needs both again once it has been changed", async () => {
    const { box, task } = await stoppedLanding();
    writeFileSync(join(task.worktree, "work"), "second\n");
    expect(await act(box, "retry", task.id)).toMatchObject(WAITS);
    expect([filesOn(box, "main").includes("work"), box.recorded("reviews").length]).toEqual([false, 2]);
  });
});

describe("work that the user changed while it waited", () => {
  async function editedWith(edit) {
    const box = await project([]);
    const verify = "cat work >>$OUT/checked; ! grep -q broken work";
    const gates = { verify, protect: ["README"], approve: true, land: "merge" };
    const { id, worktree } = await atRest(box, await box.add("echo helo >work", gates));
    expect((await box.exec("sh", ["-c", edit], { cwd: worktree })).exitCode).toBe(0);
    return { box, id };
  }

  test.each([
    ["an edit", "echo hello >work"],
    ["a commit", "echo hello >work; git commit -qam Typo"],
    ["an amended commit", "echo hello >work; git commit -qa --amend --no-edit"],
  ])("by %s is checked, and lands on one approval", async (_, edit) => {
    const { box, id } = await editedWith(edit);
    expect(await act(box, "approve", id)).toMatchObject({ ...LANDED, runs: { length: 1 } });
    expect([box.git("show", "main:work"), box.recorded("checked")]).toEqual(["hello", ["helo", "hello"]]);
  });

  test("is approved by the commit that `diff` gives now, and not by an earlier one", async () => {
    const { box, id } = await editedWith("echo hallo >work; git commit -qam Typo");
    const earlier = await box.api(`/tasks/${id}/diff`);
    const { worktree } = await box.api(`/tasks/${id}`);
    await box.exec("sh", ["-c", "echo hello >work; git commit -qam Again"], { cwd: worktree });
    expect((await box.cli(["approve", id, "--commit", earlier.commit])).stderr).toContain("has changed");
    const { commit } = await box.api(`/tasks/${id}/diff`);
    expect(await act(box, "approve", id, "--commit", commit)).toMatchObject(LANDED);
    expect(box.git("show", "main:work")).toBe("hello");
  });

  test.each([
    ["fails the check", "echo broken >work", "verify"],
    ["touches a protected path", "echo changed >README", "protected"],
  ])("does not land if it %s", async (_, edit, reason) => {
    const { box, id } = await editedWith(edit);
    expect(await act(box, "approve", id)).toMatchObject({ status: "failed", reason, landed: false });
    expect(filesOn(box, "main")).not.toContain("work");
  });

  test("after the approval was given is not covered by it", async () => {
    const { box, id } = await editedWith("true");
    await box.api("/pause", {});
    await box.api(`/tasks/${id}/approve`, {});
    writeFileSync(join((await box.api(`/tasks/${id}`)).worktree, "work"), "unseen\n");
    await box.api("/resume", {});
    await until(() => box.recorded("checked").includes("unseen"));
    expect(await atRest(box, id)).toMatchObject(WAITS);
    expect(filesOn(box, "main")).not.toContain("work");
  });
});
