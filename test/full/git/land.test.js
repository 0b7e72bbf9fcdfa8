import { join } from "node:path";
import { expect, test } from "vitest";
import { buildCandidate } from "../../../src/landing/candidate.ts";
import { PLAN, project, steps } from "./support.js";

const landed = { why: "landed", commit: expect.any(String) };

test("parallel tasks that tick the plan themselves land as one commit each, with only our ticks", async () => {
  const p = project({}, "git tag main");
  const one = await p.task("one", "echo 1 >one; sed -i.b 's/\\[ \\]/[x]/' PLAN.md; rm PLAN.md.b");
  const two = await p.task(
    "two",
    "echo 2 >two; printf -- '- [ ] one\\n- [x] two (done)\\n- [ ] three\\n' >PLAN.md; git add .; git commit -qm Mine",
  );
  expect(one.change).toMatchObject({
    files: [{ path: "one", status: "added" }],
    insertions: 1,
    deletions: 0,
    secretIn: [],
    problem: null,
  });
  const first = await one.land();
  expect([first, await one.land()]).toEqual([landed, first]);
  expect(p.sh("git log -1 --format=%B%p")).toMatch(/^one\n\nDid one.\n\nUnwedge-Task: id-one\n\w+$/);
  expect(await two.land({ tip: p.sh("git rev-parse refs/heads/main~") })).toEqual({ why: "outdated" });
  expect(await two.land()).toEqual(landed);
  expect(p.log()).toEqual(["Mine", "one", "Start"]);
  expect([p.box.read("PLAN.md"), p.sh("git status --porcelain")]).toEqual([
    "- [x] one\n- [x] two (done)\n- [ ] three\n",
    "",
  ]);
  expect(await steps.removeWorktree(one.worktree, 1)).toMatchObject({
    savedRef: null,
    branchKept: false,
    hadWork: true,
  });
});

test("work that has passed counts as checked only if its candidate is the same tree, with its tick", async () => {
  const p = project({ "docs/PLAN.md": PLAN });
  const planItem = (text) => ({ file: join(p.box.dir, "docs/PLAN.md"), text, occurrence: 0 });
  const [one, two] = [await p.task("one", "echo 1 >one"), await p.task("two", "echo 2 >two")];
  const wasChecked = async (task, text) => {
    const work = { ...task.landing(), worktree: task.worktree, ticks: [{ item: planItem(text), checked: true }] };
    return (await buildCandidate({ ...work, checked: work.tip }, p.sh("git rev-parse main"))).wasChecked;
  };
  expect(await wasChecked(one, "one")).toBe(true);
  await (await p.task("three", "true")).land({ planItem: planItem("three") });
  expect(await wasChecked(one, "one")).toBe(false);
  await one.land({ planItem: planItem("one") });
  await two.land({ planItem: planItem("two") });
  expect(p.box.read("docs/PLAN.md")).toBe("- [x] one\n- [x] two\n- [x] three\n");
});

test.each([
  ["both add to a changelog", "CHANGELOG.md", "echo - two >>CHANGELOG.md", "# Log\n- one\n- two\n"],
  ["both begin a progress log", "progress.txt", "echo - two >>progress.txt", "- one\n- two\n"],
  ["one rewrites a line beside what the other adds", "CHANGELOG.md", "echo '# Changes' >CHANGELOG.md", null],
  ["both add to code", "f", "echo - two >>f", null],
])("where %s", async (_, file, script, merged) => {
  const p = project({ "CHANGELOG.md": "# Log\n" });
  const [one, two] = [await p.task("one", `echo - one >>${file}`), await p.task("two", script)];
  const three = await p.task("three", script);
  await one.land();
  expect((await steps.catchUp(three.worktree)).result).toBe(merged ? "current" : "conflict");
  expect((await two.land()).why).toBe(merged ? "landed" : "conflict");
  if (merged) expect([p.box.read(file), `${three.sh(`cat ${file}`)}\n`]).toEqual([merged, merged]);
});

test("work that catches up before its check lands without another, or meets its conflict there", async () => {
  const p = project();
  const [one, two] = [await p.task("one", "echo 1 >f"), await p.task("two", "echo 2 >two")];
  const three = await p.task("three", "echo 3 >f");
  await one.land();
  const caughtUp = await steps.catchUp(two.worktree, p.plan);
  expect([caughtUp, two.sh("cat f")]).toEqual([{ result: "current", commit: two.sh("git rev-parse HEAD") }, "1"]);
  expect(await two.land()).toEqual(landed);
  const conflict = { result: "conflict", files: ["f"] };
  expect([await steps.catchUp(three.worktree), await steps.catchUp(three.worktree)]).toMatchObject([
    conflict,
    conflict,
  ]);
});

test("a conflict stays in progress until the agent resolves it, and can be aborted", async () => {
  const p = project();
  const [one, two] = [await p.task("one", "echo 1 >f; echo 1 >one"), await p.task("two", "echo 2 >f")];
  await one.land();
  const conflict = { result: "conflict", files: ["f"] };
  expect([await two.land(), await steps.catchUp(two.worktree)]).toMatchObject([{ why: "conflict" }, conflict]);
  two.sh("git merge --abort");
  await two.work("true");
  expect(await steps.catchUp(two.worktree)).toMatchObject({ isRepeat: true });
  await steps.abortMerge(two.worktree);
  expect(two.sh("git status --porcelain; cat f")).toBe("2");
  expect(await steps.catchUp(two.worktree)).toMatchObject({ isRepeat: false });
  expect((await two.work("true")).problem.reason).toBe("conflict");
  expect((await two.work("git commit -qam Markers")).problem.reason).toBe("conflict");
  expect(await two.work("echo 1 2 >f")).toMatchObject({ files: [{ path: "f" }], problem: null });
  expect([await two.land(), p.box.read("f"), p.log()]).toEqual([landed, "1 2\n", ["two", "one", "Start"]]);
});

test.each([
  ["drops", "git reset -q --hard HEAD^", []],
  ["amends", "git mv mine other; git commit -q --amend -m Other", ["other"]],
])("a commit that the user %s does not come back with the task", async (_, meanwhile, files) => {
  const p = project();
  p.sh("echo m >mine; git add .; git commit -qm Mistake");
  const one = await p.task("one", "echo 1 >one; git add .; git commit -qm Agent");
  p.sh(meanwhile);
  expect(await one.land()).toEqual(landed);
  expect(p.onMain()).toEqual(["PLAN.md", "f", "one", ...files]);
  expect(p.sh("git log --format=%s")).not.toContain("Mistake");
});

test("work lands on its target wherever that is checked out, and the plan is read from there", async () => {
  const p = project();
  const one = await p.task("one", "echo 1 >one");
  p.sh("git checkout -qb mine; echo edit >f");
  expect([await one.land(), p.has("one"), p.box.read("PLAN.md")]).toEqual([landed, false, PLAN]);
  expect(await steps.planText(p.plan, "main")).toContain("[x] one");
  p.sh("git worktree add -q ../other main; echo edit >../other/f");
  const two = await p.task("two", "echo 2 >two; echo 2 >f");
  expect((await two.land()).why).toBe("blocked");
  p.sh("git -C ../other checkout -q f");
  expect([await two.land(), p.sh("cd ../other; git status --porcelain; cat two")]).toEqual([landed, "2"]);
});

test("the user's edits to the plan, index.lock and ignored files are respected", async () => {
  const p = project();
  const one = await p.task("one", "echo 1 >one; echo 1 >local");
  p.sh(
    "echo '- [ ] staged' >>PLAN.md; git add PLAN.md; echo '- [ ] typed' >>PLAN.md; echo local >.git/info/exclude; echo mine >local",
  );
  expect([await one.land(), p.has("one")]).toMatchObject([
    { why: "blocked", detail: expect.stringContaining("local") },
    false,
  ]);
  p.sh("rm local; touch .git/index.lock");
  p.box.exec("sh", ["-c", "sleep 1; rm .git/index.lock"]);
  expect(await one.land()).toEqual(landed);
  const ticked = PLAN.replace("[ ]", "[x]");
  expect(p.sh("git show HEAD:PLAN.md :PLAN.md; cat PLAN.md; echo")).toBe(
    `${ticked}${ticked}- [ ] staged\n${ticked}- [ ] staged\n- [ ] typed\n`,
  );
});

test("an empty change lands only its tick, and a task that has landed can land again", async () => {
  const p = project();
  const idle = await p.task("idle", "true");
  expect(await idle.land()).toEqual({ why: "landed", commit: null });
  expect(await steps.removeWorktree(idle.worktree, 1)).toMatchObject({ branchKept: false, hadWork: false });
  const one = await p.task("one", "echo 1 >one");
  await one.land();
  expect((await one.work("echo 2 >one")).files).toMatchObject([{ path: "one", status: "modified" }]);
  expect([await one.land(), p.box.read("one")]).toEqual([landed, "2\n"]);
  await (await p.task("two", "true")).land();
  expect([p.log(), p.box.read("PLAN.md")]).toEqual([
    ["two", "one", "one", "Start"],
    "- [x] one\n- [x] two\n- [ ] three\n",
  ]);
});

test("a checkout that git cannot finish updating is put back", async () => {
  const p = project();
  const one = await p.task("one", "echo 1 >f; echo 1 >g; echo 1 >z.bin");
  p.sh(
    "echo '*.bin filter=x' >.git/info/attributes; git config filter.x.smudge false; git config filter.x.clean cat; git config filter.x.required true",
  );
  await expect(one.land()).rejects.toThrow("git could not update");
  expect([p.sh("git status --porcelain"), p.log()]).toEqual(["", ["Start"]]);
});

test("a plan that git does not track is ticked on disk", async () => {
  const p = project({}, "git rm -q --cached PLAN.md; echo PLAN.md >.gitignore");
  const one = await p.task("one", "echo 1 >one");
  await one.land();
  await steps.tickOnDisk(one.worktree, { item: p.optionsFor("one").planItem, checked: true });
  expect([p.box.read("PLAN.md"), p.onMain()]).toEqual([PLAN.replace("[ ]", "[x]"), [".gitignore", "f", "one"]]);
});
