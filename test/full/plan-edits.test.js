// What an agent may do to its plan's other items, and to its own proof.

import { expect, test } from "vitest";
import { project, tasksOf, work } from "./workspace/support.js";

test("items that an agent takes out of the plan are named, and one that it rewords is not", async () => {
  const box = await project(["rewords", "drops", "second", "third"]);
  const script = `echo 1 >$item; case $item in rewords) sed -i 's/third/last/' PLAN.md;; drops) sed -i '3,$d' PLAN.md;; esac`;
  await work(box, script);
  const { rewords, drops } = await tasksOf(box);
  expect([rewords.notices, drops.notices]).toEqual([[], [{ kind: "items-removed", titles: ["second", "last"] }]]);
});

test("neither an item's own check nor a new fixture proves a hollow test", async () => {
  const box = await project(["hollow\n  - verify: `test -s CHANGES`"], { files: { "test/a.sh": "true\n" } });
  const script = "echo 1 >CHANGES; mkdir fixtures; echo 1 >fixtures/b; echo 'cat fixtures/b' >test/a.sh";
  await work(box, script, "--verify", "sh test/a.sh", "--prove", "--retries", "0");
  expect((await tasksOf(box)).hollow.reason).toBe("unproved");
});
