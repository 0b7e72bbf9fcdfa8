import { expect, test } from "vitest";
import { idOf, readObject } from "../../src/git/cat-file.ts";
import { checkoutAt } from "../../src/git/checkout.ts";
import { userSetting } from "../../src/git/config.ts";
import { entryAt } from "../../src/git/trees.ts";
import { repository } from "../support/repository.js";

test("a kept reader sees commits, packing and deletions that came after it started", async () => {
  const { repo, sh } = await repository({ a: "1\n" });
  const steps = ["git branch side", "git commit -qm More --allow-empty; git branch -f side", "git gc -q --prune=now"];
  for (const step of [...steps, ...steps.slice(1)]) {
    const expected = sh(`${step}; git rev-parse side`);
    expect([await idOf(repo, "refs/heads/side"), (await readObject(repo, "refs/heads/side")).id]).toEqual([
      expected,
      expected,
    ]);
  }
  sh("git branch -qD side");
  expect([await idOf(repo, "refs/heads/side"), await idOf(repo, "HEAD\nHEAD")]).toEqual([null, null]);
});

test("each worktree has its own HEAD and refs", async () => {
  const { box, repo, sh } = await repository({ a: "1\n" });
  const moved = sh(
    "git worktree add -qb side '../a b'; cd '../a b'; git commit -qm Mine --allow-empty; git rev-parse HEAD",
  );
  sh("git -C '../a b' update-ref refs/worktree/own HEAD");
  const linked = await checkoutAt(`${box.base}/a b`);
  expect([await idOf(linked, "HEAD"), await idOf(repo, "HEAD")]).toEqual([moved, sh("git rev-parse HEAD")]);
  expect([await idOf(linked, "refs/worktree/own"), await idOf(repo, "refs/worktree/own")]).toEqual([moved, null]);
});

test("questions that are asked together each get their own answer, however large", async () => {
  const files = { "deep/er/large": "x\n".repeat(300_000), empty: "", "a b\nc": "odd" };
  const { repo } = await repository(files);
  const read = async (path) => (await readObject(repo, (await entryAt(repo, "HEAD", path)).id)).content.toString();
  expect(await Promise.all(Object.keys(files).map(read))).toEqual(Object.values(files));
  expect([await entryAt(repo, "HEAD", "empty/below"), await entryAt(repo, "HEAD", "deep/none")]).toEqual([null, null]);
});

test("a reader that git ends says why, and the next question gets a new one", async () => {
  const { repo, sh } = await repository({ a: "1\n" });
  await expect(idOf(repo, "main@{upstream}")).rejects.toThrow("no upstream");
  expect(await idOf(repo, "HEAD")).toBe(sh("git rev-parse HEAD"));
});

test("a setting counts as soon as it is changed, in any of its files", async () => {
  const { repo, sh } = await repository();
  const after = (script) => sh(script) === "" && userSetting(repo, "core.hooksPath");
  expect(await after("touch ../more; git config --global include.path $SANDBOX/more")).toBeNull();
  expect(await after("git config --global core.hooksPath global")).toBe("global");
  expect(await after("git config --global --unset core.hooksPath; git config -f ../more a.b c")).toBeNull();
  expect(await after("git config -f ../more core.hooksPath included")).toBe("included");
  expect(await after("git config core.hooksPath local")).toBe("local");
});
