// Each earlier release is built from this repository's history, and leaves its night half done to today's build.

import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { job } from "../support/forge.js";
import { mockGitHub } from "../support/github.js";
import { claude, emit, sandbox, until, waitFor } from "../support/index.js";
import { build, commandOf, FIRST, SECOND } from "../support/releases.js";
import { act, atRest, verdictsOf } from "../support/tasks.js";
import { filesOn, history, loopEnded, recorded, says, tasksOf, ticked } from "./landing/support.js";

beforeAll(() => Promise.all([FIRST, SECOND].map(build)));

/** Starts a release's daemon. The function that it gives kills that, and starts today's. */
async function serveRelease(box, release) {
  const daemon = box.exec(process.execPath, [commandOf(release), "serve", "--port", "0"]);
  await until(() => box.address?.pid === daemon.pid, "the release's daemon to listen");
  return async () => {
    daemon.kill("SIGKILL");
    await daemon;
    await box.serve();
  };
}

/** Shell for a step that is live at the upgrade. It records each of its starts. */
const HELD = `echo start >>$OUT/held; ${waitFor("go")}`;

const TASK = { agent: "claude", prompt: "work", land: "merge" };

/** A repository and a release's daemon. The agent writes a file that is named after its task, and then runs `more`. */
async function project(release, { files, more = "true" } = {}) {
  const box = sandbox({ git: true, files: { README: "hello\n", ...files } });
  const work = `echo $UNWEDGE_TASK_TITLE >>$OUT/runs; touch $UNWEDGE_TASK_TITLE; ${more}`;
  box.program("claude", `${emit(claude.init())}; ${work}; ${says("Done.")}`);
  return { box, upgrade: await serveRelease(box, release) };
}

/** Upgrades while the task's step of this role is `HELD`, which must be adopted. Resolves to the task at its end. */
async function upgradeDuring(role, { box, upgrade }, id) {
  await recorded(box, "held");
  const { pid } = await box.worker(id, (run) => run.role === role && run.pid);
  await upgrade();
  await box.worker(id, (run) => run.role === role && run.pid === pid);
  box.signal("go");
  const task = await box.ended(id);
  expect([box.recorded("held"), box.recorded("runs")]).toEqual([["start"], ["work"]]);
  return task;
}

describe.each([FIRST, SECOND])("from %s", (release) => {
  test("an agent in the middle of a call is adopted, and its work is checked and landed", async () => {
    const box = sandbox({ git: true });
    const before = emit(claude.init(), claude.text("Looking."), claude.call("1", "make"));
    const after = emit(claude.answer("1", "made"), claude.result("All done."));
    box.program("claude", `echo start >> $OUT/starts; echo work > a.txt; ${before}; ${waitFor("go")}; ${after}`);
    const upgrade = await serveRelease(box, release);
    const id = await box.add({ agent: "claude", prompt: "Work.", verify: "test -e a.txt", land: "merge" });
    const queued = await box.add("echo queued");
    const { pid } = await box.worker(id, ({ activity }) => activity === "tool");

    await upgrade();
    expect(await box.worker(id, ({ activity }) => activity === "tool")).toMatchObject({ pid, tool: "Bash: make" });
    box.signal("go");
    expect(await box.ended(id)).toMatchObject({
      ...{ status: "succeeded", landed: true, summary: "All done.", usage: { costUsd: 0.25 } },
      runs: [{ pid, outcome: "succeeded" }],
    });
    expect([box.git("show", "main:a.txt"), box.recorded("starts")]).toEqual(["work", ["start"]]);
    expect((await box.cli(["logs", id])).stdout).toMatch(/Looking\..*make.*made/s);
    expect((await box.ended(queued)).status).toBe("succeeded");
  });

  test.each(["setup", "afterSuccess"])("a live %s hook is adopted, and the work lands once", async (role) => {
    const night = await project(release);
    const id = await night.box.add(TASK, { hooks: { [role]: HELD } });
    const task = await upgradeDuring(role, night, id);
    expect(task).toMatchObject({ status: "succeeded", landed: true, warnings: [] });
    expect(history(night.box)).toHaveLength(1);
  });

  test.each([
    ["passes", "true", { status: "succeeded", landed: true }],
    ["fails", "false", { reason: "verify", landed: false }],
  ])("a live check that %s is adopted, and decides", async (_, outcome, expected) => {
    const night = await project(release);
    const id = await night.box.add(TASK, {
      verify: `[ -e work ] || exit 0; [ -e $OUT/go ] || { ${HELD}; }; ${outcome}`,
    });
    expect(await upgradeDuring("verify", night, id)).toMatchObject(expected);
  });

  test("a loop keeps its spend, its progress and its limit", async () => {
    const { box, upgrade } = await project(release, {
      files: { "PLAN.md": "- [ ] one\n- [ ] two\n- [ ] three\n- [ ] four\n- [ ] five\n" },
      more: `if [ -e three ]; then ${HELD}; fi`,
    });
    const rules = { verify: "[ ! -e two ]", retries: 0, maxCost: 0.9 };
    await box.api("/loop", { agent: "claude", plan: "PLAN.md", land: "merge", ...rules });
    await recorded(box, "held");
    await upgrade();
    expect((await box.api("/report")).loop).toMatchObject({ stopped: null, iterations: 3, usage: { costUsd: 0.5 } });

    box.signal("go");
    expect(await loopEnded(box)).toBe("max-cost");
    expect([box.recorded("runs"), ticked(box)]).toEqual([
      ["one", "two", "three", "four"],
      ["one", "three", "four"],
    ]);
    expect((await box.api("/report")).loop).toMatchObject({
      usage: { costUsd: 1 },
      progress: { total: 5, done: 3, failed: 1, left: 1 },
    });
  });

  test.each(["retry", "resume"])(
    "finished work that could not land is landed by `%s`, with no agent run",
    async (command) => {
      const { box, upgrade } = await project(release, {
        files: { "PLAN.md": "- [ ] one\n" },
        more: "echo edited >$OUT/../project/README",
      });
      await box.api("/loop", { agent: "claude", plan: "PLAN.md", land: "merge", verify: "true" });
      await loopEnded(box);
      await upgrade();
      const { one } = await tasksOf(box);
      expect(one).toMatchObject({ reason: "dirty", workFinished: true });
      box.git("checkout", "README");
      await box.cli(command === "retry" ? ["retry", one.id] : ["resume"]);
      await until(() => history(box).length === 1);
      expect([filesOn(box, "main").includes("one"), box.recorded("runs")]).toEqual([true, ["one"]]);
    },
  );
});

describe(`from ${FIRST}, which committed work after its check`, () => {
  test("a check of uncommitted work in a worktree is adopted, and all of that work lands", async () => {
    const box = sandbox({ git: true, files: { "kept.txt": "old\n", "gone.txt": "old\n" } });
    const upgrade = await serveRelease(box, FIRST);
    const work = "echo start >> $OUT/starts; echo new > kept.txt; echo new > added.txt; rm gone.txt";
    const verify = `git status --porcelain >> $OUT/uncommitted; ${waitFor("go")}; test -e added.txt`;
    const id = await box.add(work, { verify, land: "merge" });
    const { pid } = await box.worker(id, (run) => run.role === "verify" && run.pid);
    await until(() => box.recorded("uncommitted").length === 3);

    await upgrade();
    await box.worker(id, (run) => run.pid === pid);
    box.signal("go");
    const task = await box.ended(id);
    expect(task).toMatchObject({ status: "succeeded", landed: true, runs: [{ outcome: "succeeded" }] });
    expect(task.steps[0]).toMatchObject({ pid, outcome: "succeeded" });
    expect(box.git("diff", "--name-status", "main~", "main")).toBe("A\tadded.txt\nD\tgone.txt\nM\tkept.txt");
    expect([box.read("kept.txt"), box.recorded("starts")]).toEqual(["new\n", ["start"]]);
    const announced = (await box.events("event=run-ended")).map(({ runId }) => runId);
    expect(announced.sort()).toEqual([...task.runs, ...task.steps].map((run) => run.id).sort());
  });

  test("a command that the earlier release's daemon cannot serve says to restart it", async () => {
    const box = sandbox();
    const upgrade = await serveRelease(box, FIRST);
    const id = await box.add("true");
    expect((await box.cli(["diff", id])).stderr).toContain(`earlier release. End it with \`kill ${box.address.pid}\``);
    await upgrade();
    expect((await box.cli(["diff", "no-such-task"])).stderr).not.toContain("earlier release");
  });
});

describe(`from ${SECOND}, which added gates`, () => {
  const CRITIC = "agents: { critic: { like: claude, executable: critic } }";

  test("a live run of the check without the task's change is adopted, and the work stays finished", async () => {
    const night = await project(SECOND, { files: { "PLAN.md": "- [ ] work\n" } });
    const verify = `[ -e $OUT/mended ] && exit; [ -e work ] || { ${HELD}; }; false`;
    await night.box.api("/loop", { agent: "claude", plan: "PLAN.md", land: "merge", verify, retries: 0 });
    const { id } = await until(async () => (await tasksOf(night.box)).work);
    const task = await upgradeDuring("baseline", night, id);
    expect(task).toMatchObject({
      reason: "verify",
      workFinished: true,
      detail: expect.stringContaining("red without"),
    });
    night.box.signal("mended");
    expect(await act(night.box, "retry", id)).toMatchObject({ landed: true, runs: { length: 1 } });
  });

  test.each([
    ["PASS", { status: "succeeded", landed: true }],
    ["FAIL", { reason: "review", landed: false }],
  ])("a live reviewer is adopted, and its %s counts", async (verdict, expected) => {
    const night = await project(SECOND, { files: { "unwedge.yaml": CRITIC } });
    night.box.program("critic", `${HELD}; ${says(`VERDICT: ${verdict}`)}`);
    const id = await night.box.add(TASK, { review: "critic" });
    expect(await upgradeDuring("review", night, id)).toMatchObject({ ...expected, usage: { costUsd: 0.5 } });
  });

  test.each([
    ["--approve --land merge", "merge"],
    ["--approve alone", undefined],
  ])("a task that waits with %s keeps its verdicts, and lands on one approval", async (_, land) => {
    const { box, upgrade } = await project(SECOND, { files: { "unwedge.yaml": CRITIC } });
    box.program("critic", `echo ran >>$OUT/reviews; ${says("VERDICT: PASS")}`);
    const { id } = await atRest(box, await box.add(TASK, { verify: "true", review: "critic", approve: true, land }));
    await upgrade();
    expect((await box.api("/status")).approvals).toEqual([id]);
    expect(verdictsOf(await box.api(`/tasks/${id}`))).toMatchObject({ check: true, review: true });
    expect(await act(box, "approve", id)).toMatchObject({ status: "succeeded", landed: true });
    expect([history(box), box.recorded("runs"), box.recorded("reviews")]).toEqual([["work"], ["work"], ["ran"]]);
  });

  test("an approval that was given, and not yet acted on, still holds", async () => {
    const { box, upgrade } = await project(SECOND);
    const { id } = await atRest(box, await box.add(TASK, { approve: true }));
    await box.api("/pause", {});
    await box.api(`/tasks/${id}/approve`, {});
    await upgrade();
    await box.api("/resume", {});
    expect(await atRest(box, id)).toMatchObject({ landed: true, runs: { length: 1 } });
  });

  test("work that was rejected is not landed by the next loop", async () => {
    const { box, upgrade } = await project(SECOND, {
      files: { "PLAN.md": "- [ ] one\n" },
      more: "if mkdir $OUT/first; then touch rejected; fi",
    });
    const loop = ["--agent", "claude", "--plan", "PLAN.md", "--land", "merge"];
    await box.api("/loop", { agent: "claude", plan: "PLAN.md", land: "merge", approve: true });
    await loopEnded(box);
    await box.api(`/tasks/${(await tasksOf(box)).one.id}/cancel`, {});
    await upgrade();
    await box.cli(["loop", ...loop]);
    expect(filesOn(box, "main")).toEqual(["PLAN.md", "README", "one"]);
  });

  test("a landed task keeps its commit when it lands another", async () => {
    const { box, upgrade } = await project(SECOND, { more: "echo $UNWEDGE_ATTEMPT >work" });
    const { id, commit } = await box.ended(await box.add(TASK));
    await upgrade();
    expect((await act(box, "tell", id, "More.")).commits).toEqual([commit, box.git("rev-parse", "main")]);
  });

  test("a task that waits for a pull request's checks goes on, and mends a red one", async () => {
    const box = sandbox({ git: true });
    const forge = await mockGitHub(box, onTestFinished);
    box.program("claude", `echo $UNWEDGE_ATTEMPT >work; ${emit(claude.init())}; ${says("Done.")}`);
    forge.jobs = () => [job("test")];
    const upgrade = await serveRelease(box, SECOND);
    const id = await box.add(TASK, { land: "pr", retries: 1, checksGrace: "0s" });
    await until(async () => (await box.api(`/tasks/${id}`)).waitingFor === "checks");
    await upgrade();
    forge.jobs = (commit) => [job("test", forge.git("show", `${commit}:work`) === "1" ? "failure" : "success")];
    expect(await box.ended(id)).toMatchObject({
      status: "succeeded",
      pullRequest: { state: "open" },
      runs: { length: 2 },
    });
    expect(forge.pulls).toHaveLength(1);
  });
});
