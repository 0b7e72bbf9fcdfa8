// A task follows what the user now wants of it: the plan's present wording, the latest target, and who has the work.

import { chmodSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sandbox, waitFor } from "../support/index.js";
import { asUser } from "../support/non-root.js";
import { act, needsYou } from "../support/tasks.js";
import {
  agent,
  agentRuns,
  filesOn,
  history,
  loopEnded,
  MERGE,
  project,
  recorded,
  runPlan,
  says,
  sentTo,
  tasksOf,
  ticked,
} from "./landing/support.js";

const WAITS = { status: "queued", waitingFor: "approval", landed: false };

function commitPlan(box, text) {
  box.write("PLAN.md", text);
  box.git("commit", "-qam", "Edit the plan");
}

/** The item "one", whose work is finished. A check that was red for everyone, and is since mended, kept it from landing on main. */
async function finishedItem() {
  const box = await project(["one"]);
  const flags = agent(box, `touch work; ${says("Done.")}`);
  await runPlan(box, flags, MERGE, "--verify", "test -e $OUT/mended", "--retries", "0");
  box.signal("mended");
  const { one } = await tasksOf(box);
  expect(one).toMatchObject({ reason: "verify", workFinished: true, target: "main" });
  return { box, flags, id: one.id };
}

describe("finished work", () => {
  test("lands on the target of the loop that takes it up", async () => {
    const { box, flags, id } = await finishedItem();
    box.git("branch", "feat");
    expect((await runPlan(box, flags, MERGE, "--target", "feat")).exitCode).toBe(0);
    expect([history(box, "main"), history(box, "feat"), agentRuns(box)]).toEqual([[], ["one"], ["one"]]);
    expect(await box.api(`/tasks/${id}`)).toMatchObject({ target: "feat", landed: true });
  });

  test("lands on the branch that is checked out when a later loop starts", async () => {
    const { box, flags } = await finishedItem();
    box.git("switch", "-qc", "feat");
    await runPlan(box, flags, MERGE);
    expect([history(box, "main"), history(box, "feat"), ticked(box)]).toEqual([[], ["one"], ["one"]]);
  });

  test("is given another target by `retry --target`, once its own is renamed", async () => {
    const { box, id } = await finishedItem();
    box.git("branch", "-m", "main", "trunk");
    expect(await act(box, "retry", id)).toMatchObject({ status: "failed", landed: false });
    expect(await act(box, "retry", id, "--target", "trunk")).toMatchObject({ landed: true, target: "trunk" });
    expect([history(box, "trunk"), agentRuns(box)]).toEqual([["one"], ["one"]]);
  });

  test("takes a target through the API, which refuses one that is not there", async () => {
    const { box, id } = await finishedItem();
    await expect(box.api(`/tasks/${id}/retry`, { target: "feat" })).rejects.toThrow(/400.*feat/);
    box.git("branch", "feat");
    await box.api(`/tasks/${id}/retry`, { target: "feat" });
    await box.ended(id);
    expect([history(box, "main"), history(box, "feat")]).toEqual([[], ["one"]]);
  });

  test("takes none of its old target's commits to the new one", async () => {
    const box = await project([]);
    box.git("branch", "release");
    box.write("unreleased", "");
    box.git("add", "unreleased");
    box.git("commit", "-qm", "Not for the release");
    const { id } = await box.ended(await box.add("touch fix", { land: "merge", verify: "test-runner" }));
    box.program("test-runner", "true");
    await act(box, "retry", id, "--target", "release");
    expect(filesOn(box, "release")).toEqual(["PLAN.md", "README", "fix"]);
  });
});

describe("an item that the user changes", () => {
  test.each([
    ["its text", "- [ ] one, but otherwise\n", "one, but otherwise"],
    ["its notes", "- [ ] one\n  Do it otherwise.\n", "one"],
  ])("in %s is refused by `retry`, and `resume` builds the new wording", async (_, plan, title) => {
    const box = await project(["one"]);
    const flags = agent(box, `[ -e $OUT/able ] || exit 1; touch work; ${says("Done.")}`);
    await runPlan(box, flags, MERGE, "--retries", "0");
    const { id } = (await tasksOf(box)).one;
    commitPlan(box, plan);
    box.signal("able");
    expect(await box.cli(["retry", id])).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/unwedge \w+/) });
    expect(agentRuns(box)).toEqual(["one"]);

    await box.cli(["resume"]);
    expect(await loopEnded(box)).toBe("done");
    expect([sentTo(box, title, 1), ticked(box)]).toEqual([expect.stringContaining("otherwise"), [title]]);
  });

  test.each([
    ["reworded", "- [ ] something else\n"],
    ["deleted", "Nothing to do.\n"],
  ])("is %s after its work was finished: `retry` waits for approval", async (_, plan) => {
    const { box, id } = await finishedItem();
    commitPlan(box, plan);
    expect(await act(box, "retry", id)).toMatchObject(WAITS);
    expect(filesOn(box, "main")).not.toContain("work");
    expect(await act(box, "approve", id)).toMatchObject({ landed: true });
    expect([filesOn(box, "main").includes("work"), box.read("PLAN.md"), agentRuns(box)]).toEqual([true, plan, ["one"]]);
  });

  /** Runs the plan "one", and calls `edit` while its agent, or its check, is at work. */
  async function editedDuring(step, edit) {
    const box = await project(["one"]);
    const hold = `touch $OUT/begun; ${waitFor("go")}`;
    const flags = agent(box, `touch "$item"; ${step === "agent" ? hold : "true"}; ${says("Done.")}`);
    const loop = runPlan(box, flags, MERGE, "--verify", step === "check" ? hold : "true");
    await recorded(box, "begun");
    edit(box);
    box.signal("go");
    await loop;
    return { box, task: (await tasksOf(box)).one };
  }

  test.each([
    ["agent", "deleted in a commit", (box) => commitPlan(box, "- [ ] two\n")],
    ["agent", "deleted in the checkout", (box) => box.write("PLAN.md", "- [ ] two\n")],
    ["check", "deleted in a commit", (box) => commitPlan(box, "- [ ] two\n")],
    ["check", "deleted in the checkout", (box) => box.write("PLAN.md", "- [ ] two\n")],
  ])("while its %s runs, being %s, waits for the user", async (step, _, edit) => {
    const { box, task } = await editedDuring(step, edit);
    expect(task).toMatchObject(WAITS);
    expect(filesOn(box, "main")).not.toContain("one");
    expect(await needsYou(box)).toContain(`unwedge approve ${task.id}`);
  });

  test("while it runs, being reworded, waits for the user, and the new wording is built", async () => {
    const { box, task } = await editedDuring("agent", (box) => commitPlan(box, "- [ ] other\n"));
    expect(task).toMatchObject(WAITS);
    expect([filesOn(box, "main"), ticked(box)]).toEqual([["PLAN.md", "README", "other"], ["other"]]);
  });

  test("holds back no work on an item that is only moved", async () => {
    const { box, task } = await editedDuring("agent", (box) => commitPlan(box, "- [x] zero\n\n- [ ] one\n"));
    expect([task.landed, ticked(box)]).toEqual([true, ["zero", "one"]]);
  });
});

test("work that has landed reads so, with a warning, when the plan cannot be ticked", async () => {
  const box = sandbox({ git: true, files: { ".gitignore": "PLAN.md\n", "PLAN.md": "- [ ] one\n" } });
  chmodSync(join(box.dir, "PLAN.md"), 0o444);
  await asUser(box).serve();
  await runPlan(box, MERGE, "--", "touch", "work");
  const { tasks } = await box.api("/report");
  expect(history(box)).toEqual(["one"]);
  expect(tasks).toMatchObject([{ status: "succeeded", landed: true, commit: box.git("rev-parse", "main") }]);
  expect(await needsYou(box)).toContain("PLAN.md");
});

describe("a half-done item that the user took over, and only looked at", () => {
  async function takenOver() {
    const box = await project(["one"]);
    const flags = agent(
      box,
      `[ -n "$item" ] || exit 0
      touch first; if mkdir $OUT/begun; then sleep 600; fi; touch second; ${says("Done.")}`,
    );
    const loop = () => runPlan(box, flags, MERGE, "--verify", "true");
    const first = loop();
    await recorded(box, "begun");
    const { id } = (await tasksOf(box)).one;
    await box.worker(id, (run) => run.sessionId);
    await box.cli(["takeover", id]);
    await first;
    return { box, id, loop };
  }

  /** Whether the item waits or an agent has finished it, half of it must not count as all. */
  function expectNoHalf(box) {
    const landed = filesOn(box, "main").filter((file) => ["first", "second"].includes(file));
    expect(landed).toEqual(ticked(box).length > 0 ? ["first", "second"] : []);
  }

  test("is not landed by `resume`", async () => {
    const { box } = await takenOver();
    await box.cli(["resume"]);
    await loopEnded(box);
    expectNoHalf(box);
  });

  test("is not landed by the next loop", async () => {
    const { box, loop } = await takenOver();
    await loop();
    expectNoHalf(box);
  });

  test("is handed back by `retry`, which the report names", async () => {
    const { box, id } = await takenOver();
    expect(await needsYou(box)).toContain(`unwedge retry ${id}`);
    expect(await act(box, "retry", id)).toMatchObject({ landed: true, runs: { length: 1 } });
    expect([filesOn(box, "main").includes("first"), ticked(box)]).toEqual([true, ["one"]]);
  });
});
