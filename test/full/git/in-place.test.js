import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, steps } from "./support.js";

test("a failed item is saved and taken back, and the user's own files stay", async () => {
  const p = project({ ".gitignore": "private\n" });
  p.sh("echo mine >draft; echo mine >private; echo mine >f");
  const options = { ownPaths: [join(p.box.dir, "own")], planFile: p.plan };
  const before = await steps.snapshot(p.box.dir, options.ownPaths);
  p.sh("echo beat >own; sed -i.b 's/\\[ \\]/[x]/' PLAN.md; rm PLAN.md.b");
  expect((await steps.describeInPlace(p.box.dir, before, options)).files).toEqual([]);
  p.sh("rm draft; echo agent >f; mkdir new; echo agent >new/n; git add new; : >.gitignore");
  const ref = await steps.restoreInPlace(p.box.dir, before, "run", options);
  expect(await steps.restoreInPlace(p.box.dir, before, "run", options)).toBe(ref);
  expect(p.sh(`git show ${ref}:f ${ref}:new/n; cat draft private f`)).toBe("agent\nagent\nmine\nmine\nmine");
  expect(p.sh("git status --porcelain")).toBe(" M PLAN.md\n M f\n?? draft\n?? own");
});

test("work in a nested repository is a change, and a folder outside git has no snapshot", async () => {
  const p = project();
  p.sh("git init -q app; echo 1 >app/a");
  const before = await steps.snapshot(p.box.dir, []);
  p.sh("echo 2 >app/a");
  expect((await steps.describeInPlace(p.box.dir, before)).files).toMatchObject([{ path: "app", status: "modified" }]);
  expect(await steps.snapshot(p.box.out, [])).toBeNull();
});

test("a tick is committed only if it is the checkout's one change", async () => {
  const p = project();
  const tick = (title) => steps.tickInCheckout(p.optionsFor(title).planItem, true, { commit: true });
  await tick("one");
  await tick("one");
  p.sh("echo note >>PLAN.md");
  await tick("two");
  expect([p.log(), p.box.read("PLAN.md")]).toEqual([["Tick: one", "Start"], expect.stringContaining("[x] two")]);
});

test("a baseline lacks the task's change, and has the ignored files that a check needs", async () => {
  const p = project({ ".gitignore": "deps\n" });
  const script = "mkdir deps; echo dep >deps/d; echo broken >f";
  const one = await p.task("one", script);
  const before = await steps.snapshot(p.box.dir, []);
  p.sh(script);
  for (const [workspace, tree] of [
    [one.workspace, null],
    [{ cwd: p.box.dir, worktree: null }, before],
  ]) {
    const cwd = await steps.openBaseline(workspace, tree, p.box.state);
    expect(p.sh("cat f deps/d", cwd)).toBe("base\ndep");
    await steps.closeBaseline(workspace, tree, p.box.state);
    expect([existsSync(cwd), p.sh("cat f deps/d", workspace.cwd)]).toEqual([false, "broken\ndep"]);
  }
});
