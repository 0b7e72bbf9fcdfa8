// A workspace that is used again judges and serves as a new clone would.

import { expect, test } from "vitest";
import { filesOn, history, project, setups, sh, tasksOf, withSetup, work } from "./support.js";

const ONCE = ["--retries", "0"];

test("what an earlier check built from a file that has gone does not pass the next", async () => {
  const files = { ".gitignore": "dist\n", "src/util.sh": "true\n", "src/main.sh": ". dist/util.sh\n" };
  const box = await project(["first", "renames"], { files });
  const script = "echo 1 >$item; [ $item = first ] || mv src/util.sh src/helpers.sh";
  await work(box, script, "--verify", "mkdir -p dist; cp src/* dist; sh dist/main.sh", ONCE);
  expect([history(box), (await tasksOf(box)).renames.reason]).toEqual([["first"], "verify"]);
});

test("new attributes reach the files that did not change", async () => {
  const box = await project(["first", "attributes"], { files: { "run.bat": "echo\n" } });
  const script = "echo 1 >$item; [ $item = first ] || echo '*.bat text eol=crlf' >.gitattributes";
  await work(box, script, "--verify", "wc -c <run.bat >>$OUT/sizes", ONCE);
  expect(box.recorded("sizes")).toEqual(["5", "6"]);
});

test("a tracked file that the setup changes stays so, and does not land", async () => {
  const box = await project(["one", "two", "three"], {
    files: { ...withSetup({}, "echo real >made"), made: "stub\n" },
  });
  await work(box, "cat made >$item", "--verify", "grep real made", ONCE);
  expect(["three", "made"].map((file) => box.read(file))).toEqual(["real\n", "stub\n"]);
  expect(setups(box)).toEqual(["agent", "check"]);
});

test("a change to a file that the setup only touches does not run it again", async () => {
  const box = await project(["one", "two"], { files: withSetup({}, "touch -d 2001-01-01 READ*") });
  await work(box, "echo $item >README", "--verify", "true", ONCE);
  expect([history(box), setups(box)]).toEqual([
    ["one", "two"],
    ["agent", "check"],
  ]);
});

test("what the setup builds in a submodule is there for each agent", async () => {
  const box = await project(["one", "two"], { files: withSetup({}, "cp vendor/x vendor/out") });
  await sh(
    box,
    `git init -q $OUT/sub; cd $OUT/sub; echo x >x; echo out >.gitignore; git add .
    git -c user.name=T -c user.email=t@example.com commit -qm Start; cd "$SANDBOX/project"
    git -c protocol.file.allow=always submodule -q add $OUT/sub vendor; git commit -qm Vendor`,
  );
  await work(box, "cat vendor/out >$item", "--verify", "test -e vendor/out", ONCE);
  expect(box.read("two")).toBe("x\n");
});

test("a setup that runs again does not meet its own output", async () => {
  const box = await project(["bumps", "next"], { files: withSetup({}, "mkdir installed && cp deps installed") });
  await work(box, "echo $item >deps", "--verify", "cmp deps installed/deps", ONCE);
  expect(history(box)).toEqual(["bumps", "next"]);
});

test("tracked fixtures in a folder with a cache's name move with their parent", async () => {
  const box = await project(["renames"], { files: { "test/node_modules/a/index.js": "1\n" } });
  await work(box, "mv test spec; mkdir node_modules; touch node_modules/installed");
  expect(filesOn(box, "main").filter((path) => path.includes("node_modules"))).toEqual([
    "spec/node_modules/a/index.js",
  ]);
});

test("an agent's edit to an ignored file that the setup made is saved and named", async () => {
  const box = await project(["idle", "edits"], { files: withSetup() });
  await work(box, "echo 1 >$item; [ $item = idle ] || echo mine >>installed");
  const { idle, edits } = await tasksOf(box);
  expect([idle.notices, edits.notices]).toMatchObject([[], [{ kind: "ignored-saved", files: ["installed"] }]]);
  expect(box.git("show", `${edits.notices[0].ref}:installed`)).toBe("a\nmine");
});

test("what the setup built from an earlier commit does not pass a check", async () => {
  const files = { "package-lock.json": "", "package.json": '{"scripts": {"prepare": "tsc"}}', ".gitignore": "built\n" };
  const box = await project(["harmless", "breaks"], { files: { ...files, source: "good\n" } });
  box.program("npm", 'case $PWD in */check-*) echo "$*" >>$OUT/npm;; esac; cp source built');
  await work(box, "echo 1 >$item; [ $item = harmless ] || echo bad >source", "--verify", "grep good built", ONCE);
  expect([history(box), box.recorded("npm").slice(0, 2)]).toEqual([["harmless"], ["ci", "run prepare"]]);
});
