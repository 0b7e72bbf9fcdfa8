// A workspace that is filled again holds what a new checkout would, whatever the commits and whatever was done there.

import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fill } from "../../../src/workspace/fill.ts";
import { entryOf, updateEntry } from "../../../src/workspace/pool.ts";
import { surveyAhead } from "../../../src/workspace/survey.ts";
import { repository } from "../../support/repository.js";

const PATHS = ["a", "a/b", "a/b/c", "d/e", "d", "*", ":(glob)x y", "-n", "$(printf 'caf\\351')"];
const EDITS = {
  write: (path, n) => `echo ${n} >"${path}"`,
  executable: (path) => `echo x >"${path}"; chmod +x "${path}"`,
  link: (path) => `ln -s "$SANDBOX/outside" "${path}"`,
  folder: (path) => `mkdir "${path}"; echo in >"${path}/in"`,
  remove: () => ":",
};
const edits = fc.array(fc.tuple(fc.constantFrom(...Object.keys(EDITS)), fc.constantFrom(...PATHS), fc.nat(9)), {
  maxLength: 3,
});

/** Whatever is at a path, or in the way of it, is removed first. */
function scriptOf(list) {
  const steps = list.map(([edit, path, n]) => {
    const above = path
      .split("/")
      .map((_, at, names) => names.slice(0, at).join("/"))
      .slice(1);
    const clear = above.map((dir) => `{ [ -d ${dir} ] && [ ! -L ${dir} ]; } || { rm -f ${dir}; mkdir ${dir}; }`);
    return [...clear, `rm -rf "./${path}"`, EDITS[edit](`./${path}`, n)].join("\n");
  });
  return [":", ...steps].join("\n");
}

const LIST = `find . -name .git -prune -o -type l -printf '%p -> %l\\n' -o -type f -printf '%p %m ' -exec cat {} \\; | sort`;

test("after any commits and any mess, it has the commit's files and no others", async () => {
  const { box, repo, sh } = await repository({ kept: "kept\n" });
  const root = join(box.state, "workspaces/agent-1");
  updateEntry(root, { repo: repo.root, holder: "task" });
  sh('mkdir "$SANDBOX/outside"; echo mine >"$SANDBOX/outside/b"');
  await fill(repo, root, sh("git rev-parse HEAD"));
  const refill = async (change, mess, isSurveyed) => {
    const commit = sh(`${scriptOf(change)}\ngit add -A; git commit -qm More --allow-empty; git rev-parse HEAD`);
    sh(scriptOf(mess), root);
    if (isSurveyed) surveyAhead(repo, root);
    await fill(repo, root, commit);
    expect(entryOf(root).isFresh).toBe(true);
    expect([sh(LIST, root), sh('cat "$SANDBOX"/outside/*')]).toEqual([sh(LIST), "mine"]);
  };
  await fc.assert(fc.asyncProperty(edits, edits, fc.boolean(), refill), {
    numRuns: 120,
    examples: [
      [[["write", "d", 1]], [], false],
      [[["remove", "d", 0]], [["write", "d/e", 1]], true],
    ],
    endOnFailure: true,
  });
});

test("a file that is no longer ignored goes, and one that still is stays", async () => {
  const { box, repo, sh } = await repository({ ".gitignore": "one\ntwo\n" });
  const root = join(box.state, "workspaces/check-1");
  updateEntry(root, { repo: repo.root, holder: "task" });
  await fill(repo, root, sh("git rev-parse HEAD"));
  sh("touch one two", root);
  await fill(repo, root, sh("echo two >.gitignore; git commit -qam Less; git rev-parse HEAD"));
  expect([entryOf(root).isFresh, sh("ls", root)]).toEqual([false, "two"]);
});
