import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { project, steps } from "./support.js";

describe.each([
  ["whose git lives on", false],
  ["that also kills git", true],
])("after a crash %s", (_, withGit) => {
  /** Starts a step again, and releases the stalled git once the step has had the chance to run into it. */
  async function repeat(p, step) {
    const result = step();
    if (!withGit) expect(await Promise.race([result, setTimeout(400, "waits")])).toBe("waits");
    p.box.signal("go");
    return result;
  }

  test("a half-made worktree is made whole", async () => {
    const p = project({ "a.bin": "data\n", "src/z": "z\n" });
    p.stallCheckouts();
    await p.crashDuring("openWorktree", [p.request("one")], withGit);
    const one = await repeat(p, () => p.task("one", "echo 1 >one"));
    expect(one.change.files).toMatchObject([{ path: "one", status: "added" }]);
  });

  test("a landing happens once, and leaves the checkout clean", async () => {
    const p = project();
    const one = await p.task("one", "echo 1 >f; echo 1 >g; echo 1 >m.bin; echo 1 >z");
    p.stallCheckouts();
    await p.crashDuring("land", [one.worktree, one.landing()], withGit);
    expect(await repeat(p, one.land)).toEqual({ why: "landed", commit: p.sh("git rev-parse main") });
    expect([p.log(), p.sh("git status --porcelain"), p.has(".git/index.lock")]).toEqual([["one", "Start"], "", false]);
  });

  test("a merge of the target is done again", async () => {
    const p = project();
    const one = await p.task("one", "echo 1 >one");
    p.sh("echo 2 >f; echo 2 >g; echo 2 >m.bin; git add .; git commit -qm Mine");
    p.stallCheckouts();
    await p.crashDuring("catchUp", [one.worktree], withGit);
    expect(await repeat(p, () => steps.catchUp(one.worktree))).toMatchObject({ result: "current" });
    await one.land();
    expect(p.sh("git show --format= --name-only")).toBe("PLAN.md\none");
  });
});

test("a worktree whose folder is gone is remade from its branch", async () => {
  const p = project();
  const { worktree } = await p.task("one", "echo 1 >one");
  p.sh(`rm -rf ${worktree.path}`);
  await expect(steps.clearWorktreeLocks(worktree)).rejects.toThrow(worktree.branch);
  expect((await p.task("one", "test -f one")).change.files).toMatchObject([{ path: "one", status: "added" }]);
});
