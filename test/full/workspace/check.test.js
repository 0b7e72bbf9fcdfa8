// The check judges what will land, and nothing else.

import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until, waitFor } from "../../support/index.js";
import { filesOn, history, printed, project, recorded, sentTo, sh, tasksOf, withSetup, work } from "./support.js";

test("new source under an ignored folder fails the check, and the agent is told which", async () => {
  const box = await project(["split"], { files: { ".gitignore": "lib/\n", "main.sh": "true\n" } });
  const script =
    "mkdir -p lib; echo true >lib/greet.sh; echo '. ./lib/greet.sh' >main.sh; [ $try = 1 ] || git add -f lib";
  await work(box, script, "--verify", "sh main.sh");
  expect(sentTo(box, "split", 2)).toMatch(/ignore.*lib\/greet\.sh/s);
  expect(filesOn(box, "main")).toContain("lib/greet.sh");
});

test("a dependency that was installed and not declared fails the check", async () => {
  const box = await project(["one"], { files: withSetup() });
  await work(
    box,
    "echo b >>installed; echo b >needs",
    "--verify",
    "! test -e needs || grep b installed",
    "--retries",
    "0",
  );
  expect([history(box), (await tasksOf(box)).one.reason]).toEqual([[], "verify"]);
});

test("what one check leaves, or a reviewer, neither passes nor fails the next", async () => {
  const box = await project(["one", "two"], { files: { ".gitignore": "cache\n" } });
  box.write(
    "unwedge.yaml",
    JSON.stringify({ agents: { r: { command: ["sh", "-c", "touch cache; echo VERDICT: PASS"] } } }),
  );
  const check = "git diff --exit-code && test ! -e report && test ! -e cache && touch report cache && echo x >README";
  await work(box, "echo 1 >$item", "--verify", check, "--review", "r", "--retries", "0");
  expect([history(box), box.read("README")]).toEqual([["one", "two"], "hello\n"]);
});

test("a path into the user's checkout leads the check to its own copy", async () => {
  const box = await project(["breaks"]);
  await sh(box, "mkdir bin; printf '#!/bin/sh\\ntrue\\n' >bin/tool; chmod +x bin/tool; git add .; git commit -qm Tool");
  box.env.PATH = `${box.dir}/bin:${box.env.PATH}`;
  await work(box, "echo false >>bin/tool", "--verify", "tool", "--retries", "0");
  expect((await tasksOf(box)).breaks).toMatchObject({ reason: "verify", landed: false });
});

test.each([
  ["left untracked", "true"],
  ["committed by the agent", "git add node_modules src; git commit -qm All"],
])("caches and builds that nobody ignored, %s, are left out and named", async (_, then) => {
  const box = await project(["one"], { files: { "vendor/node_modules/ours": "1\n" } });
  const script = `mkdir -p node_modules/a src/__pycache__ build out; touch node_modules/a/b src/__pycache__/c src/code
    (cd build; seq 300 | xargs touch); touch out/source vendor/node_modules/more; ${then}`;
  const { stdout } = await work(box, script);
  const added = box.git("log", "--format=", "--name-only", "--diff-filter=A", "main", "^main^").split("\n");
  expect(added).toEqual(["out/source", "src/code", "vendor/node_modules/more"]);
  expect(stdout).toMatch(/left out.*build\/.*node_modules\/.*src\/__pycache__\//);
});

test("edits that the user makes in the worktree during the check are not lost, and do not land unchecked", async () => {
  const box = await project([]);
  const verify = `cat work >>$OUT/checked; touch $OUT/checking; ${waitFor("go")}`;
  const id = await box.add("echo agent >work", { land: "merge", verify });
  await recorded(box, "checking");
  const { worktree } = await until(() => box.api(`/tasks/${id}`));
  writeFileSync(join(worktree, "work"), "user\n");
  writeFileSync(join(worktree, "new"), "user\n");
  box.signal("go");
  const { savedRefs } = await box.ended(id);
  expect(box.read("work")).toBe(`${box.recorded("checked").at(-1)}\n`);
  const holder = existsSync(join(box.dir, "new")) ? "main" : savedRefs.at(-1);
  expect(box.git("show", `${holder}:work`, `${holder}:new`)).toBe("user\nuser");
});

test("files that an agent writes into the user's checkout are named, and the user's earlier ones are not", async () => {
  const box = await project(["strays"], { files: { old: "1\n" } });
  box.write("draft", "mine\n");
  await work(box, 'echo 1 >$item; echo 1 >"$SANDBOX/project/astray"; rm "$SANDBOX/project/old"', "--land", "keep");
  const report = await printed(box, "report");
  expect(report).toMatch(/your checkout.*old, astray/);
  expect(report).not.toContain("draft");
});

test("with the check's daemon killed at each of its steps, the work is checked once and lands", async () => {
  const hold = (name) =>
    `echo $PWD >>$OUT/${name}; case $PWD in *check-*) touch $OUT/at-${name}; ${waitFor(`go-${name}`)};; esac`;
  const box = await project(["one"], { files: withSetup({}, `${hold("setup")}; cp deps installed`) });
  const id = await box.add("echo 1 >one", { land: "merge", verify: `${hold("check")}; cmp deps installed` });
  for (const name of ["setup", "check"]) {
    await recorded(box, `at-${name}`);
    await box.daemon.crash();
    box.daemon = await box.serve();
    await box.worker(id, ({ role }) => role === (name === "setup" ? "setup" : "verify"));
    box.signal(`go-${name}`);
  }
  expect(await box.ended(id)).toMatchObject({ landed: true });
  expect([box.recorded("setup").length, box.recorded("check").length]).toEqual([2, 1]);
});
