import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addWorktree, forgetWorktree } from "../../src/git/linked-worktree.ts";
import { waitFor } from "../support/index.js";
import { repository } from "../support/repository.js";

async function add({ box, repo }, path) {
  const root = join(box.base, path);
  mkdirSync(root, { recursive: true });
  const added = await addWorktree(repo, root, "side");
  writeFileSync(join(root, ".git"), `gitdir: ${added.gitDir}\n`);
  return added;
}

test("git takes it for a worktree like its own, with the checkout's sparse patterns, also beside one of the same name", async () => {
  const place = await repository({ "in/a": "a", "out/b": "b" });
  const { sh } = place;
  sh("git branch side; git worktree add -q --detach ../theirs/same; git sparse-checkout set in");
  const added = await add(place, "ours/same");
  expect(sh("git reset -q --hard; git branch --show-current; ls; git status -s", added.root)).toBe("side\nin");
  expect(sh("git worktree prune; git fsck; git worktree list").split("\n")).toHaveLength(3);
  await forgetWorktree(added);
  expect(sh("git worktree list")).not.toContain("ours");
});

test("what a fetch checks is never broken while worktrees come and go", async () => {
  const place = await repository({ a: "a" });
  const { box, sh } = place;
  sh("git branch side");
  const checking = box.exec("sh", [
    "-c",
    `${waitFor("begun")}; for n in $(seq 300); do git rev-list --all 2>&1 >/dev/null; done`,
  ]);
  let isChecking = true;
  checking.finally(() => {
    isChecking = false;
  });
  box.signal("begun");
  while (isChecking) await forgetWorktree(await add(place, "ours"));
  expect((await checking).stdout).not.toContain("bad object");
});
