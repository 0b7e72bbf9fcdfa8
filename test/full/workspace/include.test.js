// The files that .worktreeinclude brings never land, and what an agent writes in them is not lost.

import { expect, test } from "vitest";
import { filesOn, project, tasksOf, work } from "./support.js";

async function including(patterns, items) {
  const box = await project(items, {
    files: { ".gitignore": patterns, ".worktreeinclude": patterns, "api/code": "1\n" },
  });
  for (const path of ["api/key", "local/db"])
    if (patterns.includes(path.split("/")[0])) box.write(path, "the user's\n");
  return box;
}

test("one that moves with its folder is not committed", async () => {
  const box = await including("/api/key\n", ["renames"]);
  await work(box, "git mv api server; echo new >key; git add -A; git commit -qm Rename");
  expect(filesOn(box, "main").filter((path) => /key|code/.test(path))).toEqual(["key", "server/code"]);
});

test("a later attempt has the agent's edits to them, and the user's newer files", async () => {
  const box = await including("/api/key\nlocal\n", ["edits"]);
  const first = `echo edit >>local/db; echo new >local/new; echo mended >"$SANDBOX/project/api/key"`;
  await work(
    box,
    `echo 1 >try-$try; [ $try = 2 ] || { ${first}; }; cat local/* api/key >$OUT/seen`,
    "--verify",
    "test -e try-2",
  );
  expect(box.recorded("seen")).toEqual(["the user's", "edit", "new", "mended"]);
});

test("one that the work rewrites and stops ignoring is saved, and named", async () => {
  const box = await including("/api/key\n", ["tracks"]);
  await work(box, ": >.gitignore; echo rewritten >api/key; git add -f api/key");
  const { savedRefs, warnings } = (await tasksOf(box)).tracks;
  expect([box.git("show", `${savedRefs[0]}:api/key`), filesOn(box, "main").includes("api/key")]).toEqual([
    "rewritten",
    false,
  ]);
  expect(warnings.join()).toContain("api/key");
});
