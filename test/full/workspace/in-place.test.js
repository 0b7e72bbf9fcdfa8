// The user's checkout is safe by default, and with `--workspace inplace` nothing in it is ever undone.

import { expect, test } from "vitest";
import { waitFor } from "../../support/index.js";
import { agentRuns, history, loopEnded, project, recorded, sh, tasksOf, ticked, work } from "./support.js";

const IN_PLACE = ["--workspace", "inplace", "--verify", "test ! -e red", "--retries", "0"];
const STATE = "git status --porcelain --branch; git rev-parse HEAD; cat .git/MERGE_HEAD || :; cat README notes red";

test("a loop over a plan works in a workspace and lands, unless it is told where to work", async () => {
  const box = await project(["one"]);
  const script = "pwd >>$OUT/in; echo 1 >$item";
  await work(box, script);
  await sh(box, "echo '- [ ] two' >>PLAN.md; git commit -qam More");
  await work(box, script, "--workspace", "worktree");
  expect([history(box), box.recorded("in").includes(box.dir)]).toEqual([["one", "More"], false]);
  expect(box.git("show", `${(await tasksOf(box)).two.branch}:two`)).toBe("1");
});

test.each([
  ["commits", "echo new >README; git commit -qm Mine README"],
  ["switches branch", "git checkout -qb other; echo other >README; git commit -qm Other README"],
  [
    "begins a merge",
    "git checkout -qb other; git commit -q --allow-empty -m O; git checkout -q -; git merge --no-ff --no-commit other",
  ],
])("when an item fails while the user %s, nothing is undone, and the loop stops", async (_, meanwhile) => {
  const box = await project(["red", "next"]);
  const loop = work(box, `echo 1 >$item; touch $OUT/at; ${waitFor("go")}`, IN_PLACE);
  await recorded(box, "at");
  const before = await sh(box, `{ ${meanwhile}; } >&2; echo mine >notes; ${STATE}`);
  box.signal("go");
  const { stdout, exitCode } = await loop;
  const { red } = await tasksOf(box);
  expect([await sh(box, STATE), agentRuns(box), exitCode]).toEqual([before, ["red"], 1]);
  expect(stdout).toMatch(/still in your checkout/);
  expect(box.git("show", `${red.savedRefs.at(-1)}:red`)).toBe("1");
});

test("an agent's red commit is not said to be taken out, and the loop goes on once the user has dealt with it", async () => {
  const box = await project(["one", "two"]);
  const script = "mkdir $OUT/once && touch red; echo $try >$item; git add .; git commit -qm Mine";
  const { stdout } = await work(box, script, IN_PLACE);
  expect([agentRuns(box), box.git("status", "--porcelain")]).toEqual([["one"], ""]);
  expect(stdout).not.toContain("taken out");
  box.git("reset", "-q", "--hard", "HEAD^");
  await box.cli(["resume"]);
  expect([await loopEnded(box), ticked(box)]).toEqual(["done", ["one", "two"]]);
});
