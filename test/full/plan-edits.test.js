// What an agent may do to its plan's other items, and to its own proof.

import { expect, test } from "vitest";
import { project, tasksOf, work } from "./workspace/support.js";

test("work that takes other items out of the plan is sent back once and then waits, and a rewording lands", async () => {
  const box = await project(["rewords", "relents", "insists", "second", "third"]);
  const script = `echo 1 >$item; case $item$UNWEDGE_ATTEMPT in
    rewords*) sed -i 's/third/the third/' PLAN.md;;
    relents2) git checkout main -- PLAN.md;;
    relents1|insists*) sed -i '4,$d' PLAN.md;; esac`;
  await work(box, script);
  const { rewords, relents, insists, second, "the third": last } = await tasksOf(box);
  expect([rewords, relents, second, last]).toMatchObject(Array(4).fill({ landed: true, notices: [] }));
  expect(insists).toMatchObject({
    waitingFor: "approval",
    runs: [{ attempt: 1 }, { attempt: 2 }],
    notices: [{ kind: "items-removed", titles: ["second", "the third"] }],
  });
});

test("neither an item's own check nor a new fixture proves a hollow test", async () => {
  const box = await project(["hollow\n  - verify: `test -s CHANGES`"], { files: { "test/a.sh": "true\n" } });
  const script = "echo 1 >CHANGES; mkdir fixtures; echo 1 >fixtures/b; echo 'cat fixtures/b' >test/a.sh";
  await work(box, script, "--verify", "sh test/a.sh", "--prove", "--retries", "0");
  expect((await tasksOf(box)).hollow.reason).toBe("unproved");
});
