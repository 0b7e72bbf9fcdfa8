import { expect, test } from "vitest";
import { sandbox } from "../support/index.js";

test("`explain` gives a task's verdicts and actions, and `approve` lands work that was kept", async () => {
  const box = sandbox({ git: true });
  await box.serve();
  const { id } = await box.ended(await box.add("echo 1 >one.txt", { workspace: "worktree", verify: "true" }));
  const { stdout } = await box.cli(["explain", id]);
  expect(stdout).toContain("check: passed");
  expect(stdout).toMatch(/^Takes +approve, retry$/m);

  expect((await box.cli(["approve", id])).exitCode).toBe(0);
  expect(await box.ended(id)).toMatchObject({ landed: true, actions: ["retry", "undo"] });
  expect(box.git("show", "main:one.txt")).toBe("1");
});

test("`retry --target` lands kept work on another branch, once its own was renamed", async () => {
  const box = sandbox({ git: true });
  box.git("branch", "old");
  await box.serve();
  const rename = `git -C ${box.dir} branch -m old new`;
  const failed = await box.ended(await box.add(`echo 1 >one.txt; ${rename}`, { land: "merge", target: "old" }));
  expect(failed).toMatchObject({ status: "failed", landed: false });

  expect((await box.cli(["retry", failed.id, "--target", "new"])).exitCode).toBe(0);
  expect(await box.ended(failed.id)).toMatchObject({ status: "succeeded", target: "new", runs: [{ attempt: 1 }] });
  expect(box.git("show", "new:one.txt")).toBe("1");
});
