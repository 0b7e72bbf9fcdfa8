// Nothing is lost, and nothing else is touched, whatever the user, the agent or a crash does to the repository.

import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sandbox, until, waitFor } from "../../support/index.js";
import { filesOn, history, loopEnded, MERGE, project, recorded, runPlan, tasksOf, ticked } from "./support.js";

const shell = (script) => ["--", "sh", "-c", `read item; ${script}; echo ok`];
const AUTHOR = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];

test("a crash while git makes the worktree, and another while it updates the checkout, lose nothing", async () => {
  const files = { ".gitattributes": "*.bin filter=slow\n", "a.bin": "a\n", "src/one": "1\n" };
  const box = await project(["add data"], { files });
  // Holds git up the first time that it writes each file.
  box.program("slow", `if mkdir $OUT/at-$1 2>/dev/null; then ${waitFor("go-$1")}; fi; cat`);
  box.git("config", "filter.slow.smudge", "slow %f");
  box.git("config", "filter.slow.clean", "cat");
  // Started through the API, since the `loop` command would restart the daemon itself.
  await box.api("/loop", { plan: "PLAN.md", land: "merge", command: ["sh", "-c", "echo z >z.bin"] });
  for (const file of ["a.bin", "z.bin"]) {
    await recorded(box, `at-${file}`);
    await box.daemon.crash();
    box.daemon = await box.serve();
    box.signal(`go-${file}`);
  }
  expect(await loopEnded(box)).toBe("done");
  expect(filesOn(box, "main")).toEqual([".gitattributes", "PLAN.md", "README", "a.bin", "src/one", "z.bin"]);
  expect([history(box), box.git("status", "--porcelain")]).toEqual([["add data"], ""]);
});

test("work lands on the branch it was given on, while the user holds the index and switches branch", async () => {
  const box = await project(["one", "two"]);
  const loop = runPlan(box, MERGE, shell(`echo 1 >$item; touch $OUT/ran-$item; ${waitFor("go-$item")}`));
  await recorded(box, "ran-one");
  const lock = box.write(".git/index.lock", "");
  box.signal("go-one");
  await until(async () => (await box.api("/status")).loop.phase === "land");
  rmSync(lock);
  await recorded(box, "ran-two");
  box.git("checkout", "-q", "-b", "experiment");
  box.git("commit", "-q", "--allow-empty", "-m", "Mine");
  box.signal("go-two");
  expect((await loop).exitCode).toBe(0);
  expect([history(box), history(box, "experiment")]).toEqual([
    ["one", "two"],
    ["one", "Mine"],
  ]);
  expect(box.git("status", "--porcelain")).toBe("");
});

test("with its worktree's .git removed, a task does not touch a repository above the state folder", async () => {
  const box = sandbox({ git: true, files: { "PLAN.md": "- [ ] afresh\n" } });
  box.git("init", "-q", box.base);
  await runPlan(box, MERGE, "--retries", "0", shell("rm -rf .git; echo new >new"));
  expect(box.git("-C", box.base, "count-objects")).toMatch(/^0 objects/);
  expect(box.git("show", "main:new")).toBe("new");
});

test("a worktree has its submodules, and work in one, or in a nested worktree, is kept and not ticked", async () => {
  const box = await project(["reads", "submodule", "nested"], { files: { ".gitignore": "inner/\n" } });
  const lib = join(box.base, "lib");
  box.git("init", "-q", lib);
  writeFileSync(join(lib, "lib.txt"), "1\n");
  box.git("-C", lib, "add", ".");
  box.git("-C", lib, ...AUTHOR, "commit", "-qm", "Start");
  box.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", lib, "vendor");
  box.git("commit", "-qm", "Add the library");
  const script = `echo 1 >$item; case $item in
    submodule) echo precious >vendor/helper;;
    nested) git worktree add -q -b inner inner; echo precious >inner/helper;;
  esac`;
  await runPlan(box, MERGE, "--retries", "0", "--verify", "test -f vendor/lib.txt", shell(script));
  await box.cli(["clean"]);
  const { submodule, nested } = await tasksOf(box);
  expect([ticked(box), existsSync(join(box.dir, "submodule"))]).toEqual([["reads"], false]);
  for (const path of [join(submodule.worktree, "vendor/helper"), join(nested.worktree, "inner/helper")])
    expect(readFileSync(path, "utf8")).toBe("precious\n");
});
