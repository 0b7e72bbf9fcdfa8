import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { alive, until } from "../../support/index.js";
import { project, SECRET, SUBMODULE, steps } from "./support.js";

const pathsOf = ({ files }) => files.map(({ path }) => path);

test.each([
  ["removed", "rm -rf .git"],
  ["replaced", "rm -rf .git; git init -q; git add .; git commit -qm Afresh"],
  ["removed and pruned", 'rm -rf .git; git -C "$SANDBOX/project" worktree prune'],
])("with the worktree's .git %s, the work lands and a repository above is untouched", async (_, damage) => {
  const p = project({}, "git init -q ..");
  vi.stubEnv("GIT_OBJECT_DIRECTORY", join(p.box.base, ".git/objects"));
  const one = await p.task("one", `echo 1 >one; ${damage}`);
  await one.land();
  expect([p.onMain(), p.sh("git -C .. count-objects")]).toEqual([["PLAN.md", "f", "one"], "0 objects, 0 kilobytes"]);
});

test("what a setup leaves is not committed, unless the agent changes it", async () => {
  const p = project({ lock: "1\n", ".gitignore": "cache\n" });
  const one = await p.task("one");
  await one.setUp("echo s >setup; echo s >edited; echo 2 >lock; echo c >cache");
  expect(pathsOf(await one.work("echo a >edited; git add .; git commit -qm All"))).toEqual(["edited"]);
  one.sh("echo a >second");
  await one.setUp("echo s >again");
  expect(pathsOf(await one.work("true"))).toEqual(["edited", "second"]);
  p.sh("echo 3 >lock; git commit -qam Lock");
  await one.land();
  await one.land();
  expect(p.sh("git log --format= --name-only main")).not.toContain("setup");
  expect([p.box.read("lock"), p.has("second")]).toEqual(["3\n", true]);
});

test.each([
  ["a binary file", `printf '\\0${SECRET}' >leak`, ["leak"]],
  ["a name", `touch ${SECRET}`, ["*".repeat(SECRET.length)]],
  ["an earlier commit", `echo ${SECRET} >leak; git add .; git commit -qm A; git rm -q leak`, []],
  ["a message", `git commit -q --allow-empty -m ${SECRET}`, []],
])("a secret in %s never reaches the target", async (_, script, found) => {
  const p = project();
  const one = await p.task("one", script);
  expect(one.change.secretIn).toEqual(found);
  expect((await one.work(`rm -f leak ${SECRET}; echo 1 >one; git add -A; git commit -qm B`)).secretIn).toEqual([]);
  await one.land();
  expect([p.has("one"), p.sh("git log -p --text main").includes(SECRET)]).toEqual([true, false]);
});

test("a secret that the repository already had is not the task's doing", async () => {
  const p = project({ old: `${SECRET}\n`, moved: `key ${SECRET}\n` });
  expect((await p.task("one", "echo more >>old; mv moved here")).change.secretIn).toEqual([]);
});

test("hooks run unless they are turned off, and one that hangs is ended with its children", async () => {
  const p = project();
  p.box.write(
    ".git/hooks/pre-commit",
    '#!/bin/sh\necho "no, $WHO"; [ -z "$HANG" ] || { sleep 600 & echo $! >$OUT/pid; wait; }; exit 1',
    0o755,
  );
  const one = await p.task("one");
  const env = { ...p.box.env, WHO: "you" };
  const unjudged = await one.work("echo 1 >one", { gitHooks: false });
  expect([unjudged.problem, (await one.work("echo 2 >two", { env })).problem]).toEqual([
    null,
    { reason: "hook", detail: expect.stringContaining("no, you") },
  ]);
  // Once the hook hangs, the limit on the commit, which is the last ten-minute timer to be set, is made to run out.
  const timers = vi.spyOn(globalThis, "setTimeout");
  const hanging = one.work("test -f two", { env: { ...env, HANG: "1" } });
  await until(() => p.box.recorded("pid")[0]);
  const [runOut] = timers.mock.calls.findLast(([, ms]) => ms === 600_000);
  timers.mockRestore();
  runOut();
  const hung = await hanging;
  expect([hung.problem.detail, alive(p.box.recorded("pid")[0])]).toEqual([
    expect.stringContaining("stopped after"),
    false,
  ]);
  p.box.write(".git/hooks/pre-commit", "#!/bin/sh\n");
  p.box.write(".git/hooks/commit-msg", '#!/bin/sh\necho "Seen-By: $WHO" >>"$1"', 0o755);
  await one.work("true", { env });
  await one.land({ env });
  expect(p.sh("git log -1 --format=%B%p")).toMatch(/Seen-By: you\n\w+$/);
});

test.each([
  ["a submodule", SUBMODULE, "test -f vendor/lib/lib; cd vendor/lib", "vendor/lib", ""],
  ["a submodule's commit", SUBMODULE, "cd vendor/lib", "vendor/lib", "git add .; git commit -qm W"],
  ["an empty submodule", `${SUBMODULE}; git submodule -q deinit -f --all`, "cd vendor/lib", "vendor/lib", ""],
  ["an ignored worktree", "echo sub >.gitignore", "git worktree add -q sub/a; cd sub/a", "sub/a", ""],
  [
    "an ignored repository",
    "echo sub >.gitignore",
    "git init -q sub/a; cd sub/a",
    "sub/a",
    "git add .; git commit -qm W",
  ],
  ["a repository", null, "git init -q app; cd app", "app", ""],
])("work in %s neither lands nor is removed", async (_, setUp, enter, path, then) => {
  const p = project({}, setUp);
  const one = await p.task("one", `echo 1 >one; ${enter}; echo w >work; ${then}`);
  expect(one.change.problem).toEqual({ reason: "land", detail: expect.stringContaining(path) });
  const keeperOf = () => one.worktree.keeper;
  expect(await steps.cleanWorktrees(p.box.dir, p.box.state, () => false, keeperOf)).toMatchObject([{ removed: false }]);
  expect(existsSync(join(one.worktree.path, path, "work"))).toBe(true);
});

test("a submodule follows the target, and a nested worktree that was merged is not in the way", async () => {
  const p = project({ ".gitignore": "sub\n" }, SUBMODULE);
  const one = await p.task(
    "one",
    "git worktree add -q sub; (cd sub; echo 1 >one; git add .; git commit -qm Sub); git merge -q sub",
  );
  p.sh("(cd vendor/lib; echo 2 >lib; git commit -qam Two); git commit -qam Bump");
  await steps.catchUp(one.worktree);
  expect([one.change.problem, one.sh("cat vendor/lib/lib")]).toEqual([null, "2"]);
  await one.land();
  expect(await steps.removeWorktree(one.worktree, 1)).toMatchObject({ branchKept: false });
  expect(p.sh("git status --porcelain; git worktree list").split("\n")).toHaveLength(1);
});

test("odd names, a sparse checkout and a symlinked path", async () => {
  const p = project({ "in/a": "a\n", "out/b": "b\n", "dir/c": "c\n" }, "ln -s project ../link");
  p.sh("git sparse-checkout set in dir");
  const { cwd } = await steps.openWorktree({ ...p.request("one"), cwd: join(p.box.base, "link/in") });
  const notUtf8 = process.platform === "linux" ? `"$(printf 'x\\377')"` : "x";
  const one = await p.task(
    "one",
    `test ! -e out; mkdir new; touch new/n ./-rf ':(top)*' 'a\nb' é ${notUtf8}; rm -r dir; ln -s in dir`,
  );
  expect([cwd, one.change.files.length]).toEqual([join(one.worktree.path, "in"), 8]);
  await one.land({ planItem: { file: join(p.box.base, "link/PLAN.md"), text: "one", occurrence: 0 } });
  expect(p.onMain()).toEqual(expect.arrayContaining(["out/b", "new/n", "-rf", ":(top)*", "dir"]));
  expect([p.sh("git status --porcelain"), p.has("out"), p.box.read("PLAN.md")]).toEqual([
    "",
    false,
    expect.stringContaining("[x]"),
  ]);
});

test("LFS objects are pushed, and are searched for secrets", async (context) => {
  const p = project();
  if (p.sh("git lfs version || true") === "") context.skip();
  p.sh(
    'git lfs install; git lfs track "*.bin"; git add .; git commit -qm LFS; git init -q --bare ../remote; git remote add origin "file://$SANDBOX/remote"',
  );
  const one = await p.task("one", "echo large >a.bin");
  await steps.pushBranch(one.worktree);
  await one.land();
  expect([p.sh("cat ../remote/lfs/objects/*/*/*"), p.box.read("a.bin"), p.sh("git status --porcelain")]).toEqual([
    "large",
    "large\n",
    "",
  ]);
  expect((await one.work(`echo ${SECRET} >b.bin`)).secretIn).toEqual(["b.bin"]);
});

test("a repository that cannot be used gets a true message", async () => {
  const p = project();
  vi.stubEnv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
  await expect(p.task("one")).rejects.toThrow("safe.directory");
  vi.stubEnv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "0");
  p.sh("git tag v1; git checkout -q --detach");
  expect(await steps.currentBranch(p.box.dir)).toBeNull();
  await expect(steps.checkTarget(p.box.dir, "v1")).rejects.toThrow("no local branch named v1");
  p.sh("git checkout -q --orphan new");
  await expect(steps.checkTarget(p.box.dir, "new")).rejects.toThrow("no commit yet");
});
