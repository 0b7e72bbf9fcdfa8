import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { ENGINES, startDatabase } from "../support/databases.js";
import { Fleet } from "../support/fleet.js";
import { claude, emit, sandbox, until, waitFor } from "../support/index.js";

/** A repository with a plan, and a stand-in agent that runs `script` with the first word of its prompt as $ITEM. */
function project(plan, script, name = "PLAN.md") {
  const box = sandbox({ git: true, files: { [name]: plan } });
  box.program(
    "claude",
    `PROMPT=$(cat); ITEM=\${PROMPT%%[ :
]*}; printf '%s' "$PROMPT" >"$OUT/$ITEM.prompt"; echo "$ITEM" >>"$OUT/ran"
    ${emit(claude.init())}; ${script}
    printf '{"type":"result","subtype":"success","result":"Made %s.","total_cost_usd":0.1}\\n' "$ITEM"`,
  );
  const loop = (...flags) => box.cli(["loop", "--agent", "claude", "--plan", name, "--retries", "0", ...flags]);
  const promptOf = (item) => readFileSync(join(box.out, `${item}.prompt`), "utf8");
  return Object.assign(box, { loop, promptOf });
}

const PHASES = "# Shop\n## Phase 1\n- [ ] a\n- [ ] b\n## Phase 2\n- [ ] c\n";
/** `a` and `b` end only if they run at the same time. `c` notes what it finds. */
const SIDE_BY_SIDE = `case $ITEM in a) touch "$OUT/a"; ${waitFor("b")};; b) touch "$OUT/b"; ${waitFor("a")};;
  *) ls *.txt >"$OUT/found";; esac; echo x >$ITEM.txt`;

test.each(["merge", "keep"])("with --land %s, a phase starts on the work of the one before", async (land) => {
  const box = project(PHASES, SIDE_BY_SIDE);
  await box.serve();
  expect((await box.loop("--concurrency", "3", "--land", land)).exitCode).toBe(0);
  expect(box.recorded("found")).toEqual(["a.txt", "b.txt"]);
  expect(box.promptOf("c")).toMatch(/^c\n.*PLAN\.md, line 6.*# Shop.*Phase 2.*Made a\..*Made b\./s);
  expect((await box.api("/report")).tasks.map(({ changes }) => changes.files)).toEqual([1, 1, 1]);
  expect((await box.cli(["status"])).stdout).toContain("3 of 3");
});

test("a failure holds back its dependants alone, and the report says so", async () => {
  const plan = "- [x] old\n- [ ] parent\n  - [ ] bad\n- [ ] other\n  - [ ]* extra\n";
  const box = project(plan, "[ $ITEM = bad ] && exit 1; echo x >$ITEM.txt");
  await box.serve();
  const { exitCode, stdout } = await box.loop();
  expect([exitCode, box.recorded("ran")]).toEqual([1, ["bad", "other"]]);
  expect(stdout.replace(/\s+/g, " ")).toMatch(/1 task is held back \("parent"\).*PLAN.md:5 "extra" is not run/);
  expect((await box.api("/status")).lastLoop.progress).toEqual({ total: 4, done: 2, failed: 1, left: 1 });
});

test("a task that waits for approval holds back its dependants, and the loop ends", async () => {
  const box = project(PHASES, "echo x >$ITEM.txt");
  await box.serve();
  await box.loop("--approve", "--land", "merge");
  const { loop, tasks } = await box.api("/report");
  expect(loop).toMatchObject({ stopped: "waiting", detail: expect.stringMatching(/2 tasks wait.*held back \("c"\)/) });
  // A second loop does not give the same items to an agent again.
  expect((await box.loop("--approve", "--land", "merge", "--json")).stdout).toContain('"waiting"');
  for (const { id } of tasks) await box.api(`/tasks/${id}/approve`, {});
  expect((await box.loop("--land", "merge")).exitCode).toBe(0);
  expect(box.recorded("ran")).toEqual(["a", "b", "c"]);
});

test("a Task section lands whole, and the last one may move the plan", async () => {
  const plan = "### Task 1: Greet\n- [ ] Red\n- [ ] Green\n### Task 2: Finish\n- [ ] Move this plan\n";
  const box = project(plan, 'case $PROMPT in "Task 1"*Red*Green*) echo x >greet;; *) mv PLAN.md DONE.md;; esac');
  expect((await box.loop("--land", "merge", "--verify", "test -f greet")).exitCode).toBe(0);
  expect(box.read("DONE.md")).toContain("- [x] Red\n- [x] Green\n");
});

test("an item that is edited while it runs is run again with its new text", async () => {
  const box = project("- [ ] a\n", `${waitFor("edited")}; echo x >>a.txt`);
  const loop = box.loop();
  await until(() => box.recorded("ran").length > 0);
  box.write("PLAN.md", "- [ ] a\n  - and tests\n");
  box.signal("edited");
  expect((await loop).exitCode).toBe(0);
  expect([box.recorded("ran"), box.read("PLAN.md")]).toEqual([["a", "a"], "- [x] a\n  - and tests\n"]);
  expect(box.promptOf("a")).toContain("and tests");
});

test("a prd.json is shown, worked by priority and ticked", async () => {
  const story = (id, priority, passes) => ({ id, title: "Story", priority, passes });
  const prd = (passes) => JSON.stringify({ userStories: [story("B", 2, passes), story("A", 1, passes)] }, null, 2);
  const box = project(prd(false), "echo x >$ITEM.txt", "prd.json");
  const { tasks } = await box.json(["plan", "prd.json"]);
  expect(tasks).toMatchObject([
    { id: "1", title: "A: Story", after: [], line: 9 },
    { id: "2", title: "B: Story", after: ["1"], line: 3 },
  ]);
  expect(existsSync(join(box.state, "daemon.json"))).toBe(false);
  expect((await box.loop("--land", "merge")).exitCode).toBe(0);
  expect([box.recorded("ran"), box.git("show", "HEAD:prd.json")]).toEqual([["A", "B"], prd(true)]);
  expect(box.promptOf("A").slice(0, tasks[0].prompt.length)).toBe(tasks[0].prompt);
});

test("`add --after` waits over a crash and a failure, and then has its dependency's work", async () => {
  const box = sandbox({ git: true });
  const daemon = await box.serve(["--concurrency", "2"]);
  await box.add(`test -e "$OUT/mended" && echo x >a.txt`, { id: "a", workspace: "worktree" });
  await box.cli(["add", "--id", "b", "--after", "a", "--", "test", "-f", "a.txt"]);
  await box.ended("a");
  await daemon.crash();
  await box.serve();
  expect(await box.api("/tasks/b")).toMatchObject({
    status: "queued",
    waitingFor: "dependency",
    detail: "held back, since a failed",
  });
  await expect(box.add("true", { after: ["nobody"] })).rejects.toThrow(/400.*no task has that id/);
  await expect(box.add("true", { id: "self", after: ["self"] })).rejects.toThrow(/400.*cycle/);
  expect(await box.json(["loop"])).toMatchObject({ stopped: "failures" });
  box.signal("mended");
  await box.api("/tasks/a/retry", {});
  await box.api("/resume", {});
  expect(await box.ended("b")).toMatchObject({ status: "succeeded", waitingFor: null });
});

test("a task does not start on a tree that cannot hold its dependencies' work", async () => {
  const box = sandbox({ git: true });
  await box.serve();
  const inWorktree = { workspace: "worktree" };
  for (const id of ["a", "b"]) await box.add(`echo ${id} >same.txt`, { id, ...inWorktree });
  await box.add("echo x >loose.txt", { id: "c", verify: "true" });
  const ran = 'echo x >>"$OUT/ran"';
  const ids = [await box.add(ran, { after: ["a", "b"] }), await box.add(ran, { after: ["c"], ...inWorktree })];
  expect(await Promise.all(ids.map((id) => box.ended(id)))).toMatchObject([
    { reason: "spawn", detail: expect.stringContaining("conflicts in same.txt") },
    { reason: "spawn", detail: expect.stringContaining("not committed there (loose.txt)") },
  ]);
  expect(box.recorded("ran")).toEqual([]);

  box.git("add", "loose.txt");
  box.git("commit", "-m", "Keep it");
  await box.api(`/tasks/${ids[1]}/retry`, {});
  expect(await box.ended(ids[1])).toMatchObject({ status: "succeeded" });
});

test("kept branches that conflict fail the task that needs both, and the loop goes on", async () => {
  const box = project("- [ ] both\n  - [ ] a\n  - [ ] b\n- [ ] other\n", "echo $ITEM >same.txt");
  expect((await box.loop("--workspace", "worktree")).stdout).toContain("same.txt");
  expect(box.recorded("ran")).toEqual(["a", "b", "other"]);
});

test("a source's lines are run in the order of their `after`, and a cycle is refused", async () => {
  const box = sandbox();
  await box.serve();
  const loop = async (...lines) => {
    await box.cli([
      "loop",
      "--source",
      emit(...lines),
      "--retries",
      "0",
      "--",
      "sh",
      "-c",
      'echo $UNWEDGE_TASK_ID >>"$OUT/ran"; sh',
    ]);
    return (await box.api("/report")).loop.detail;
  };
  const line = (id, after, prompt = "true") => ({ id, after, prompt });
  expect(await loop(line(1, [2]), line(2), line(3, [], "false"), line(4, [3]), line(5, [4]))).toMatch(
    /2 tasks are held back/,
  );
  expect(box.recorded("ran")).toEqual(["2", "1", "3"]);
  expect(await loop(line(6, [7]), line(7, [6]))).toMatch(/cycle: 6 after 7 after 6/);
  expect(await loop(line(8, [9]))).toMatch(/8 after 9, but no task has that id/);
});

describe.each(ENGINES)("on a queue shared in %s", (engine) => {
  test("a task waits for its dependency, and fetches its branch from another host", async () => {
    const database = await startDatabase(engine);
    const fleet = new Fleet(database, ["--workspace", "worktree"]);
    onTestFinished(async () => {
      await fleet.dispose();
      await database.dispose();
    });
    const [one, two] = [await fleet.host("one", { git: true }), await fleet.host("two")];
    const origin = join(one.base, "origin.git");
    one.git("clone", "-q", "--bare", ".", origin);
    one.git("remote", "add", "origin", origin);
    two.git("clone", "-q", origin, ".");
    await one.start();
    await one.add(`${waitFor("go")}; echo x >a.txt`, { id: "a" });
    await one.worker("a");
    await one.api("/pause", {});
    await two.start();
    await two.add("test -f a.txt", { id: "b", after: ["a"] });
    await two.add("false", { id: "bad" });
    await two.add("true", { id: "held", after: ["bad"] });
    await expect(two.add("true", { after: ["nobody"] })).rejects.toThrow(/400.*no task has that id/);
    await two.ended("bad");
    expect(await two.api("/tasks/b")).toMatchObject({ status: "queued", waitingFor: "dependency" });
    one.signal("go");
    expect(await two.ended("b")).toMatchObject({ status: "succeeded", runs: [{ host: "two" }] });
    expect(await two.json(["loop"])).toMatchObject({ stopped: "failures" });
    expect(await two.api("/tasks/held")).toMatchObject({ detail: "held back, since bad failed" });
  });
});
