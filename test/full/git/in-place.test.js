import { join } from "node:path";
import { expect, test } from "vitest";
import { project, steps } from "./support.js";

test("a change leaves out the user's earlier edits, ticks and our own files", async () => {
  const p = project({ ".gitignore": "private\n" });
  p.sh("echo mine >draft; echo mine >private; echo mine >f");
  const options = { ownPaths: [join(p.box.dir, "own")], planFile: p.plan };
  const before = await steps.snapshot(p.box.dir, options.ownPaths);
  p.sh("echo beat >own; sed -i.b 's/\\[ \\]/[x]/' PLAN.md; rm PLAN.md.b");
  expect((await steps.describeInPlace(p.box.dir, before, options)).files).toEqual([]);
  p.sh("rm draft; echo agent >f; mkdir new; echo agent >new/n; git add new; : >.gitignore");
  const { files } = await steps.describeInPlace(p.box.dir, before, options);
  expect(files.map(({ path }) => path)).toEqual([".gitignore", "draft", "f", "new/n", "private"]);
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
