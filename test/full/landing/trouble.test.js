// A night gets through ordinary trouble, and finished work is not paid for twice.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { claude, emit, waitFor } from "../../support/index.js";
import {
  agent,
  agentRuns,
  fails,
  history,
  loopEnded,
  MERGE,
  printed,
  project,
  recorded,
  runPlan,
  says,
  sentTo,
  tasksOf,
  ticked,
} from "./support.js";

const WRITES = `echo 1 >$item; ${says("Done.")}`;

test("parallel items land as one commit each, through their own ticks, a conflict and checks that collide", async () => {
  const items = ["left", "right", "apart"];
  const box = await project(items, { files: { shared: "base\n" } });
  const flags = agent(
    box,
    `if grep -q '^<<<<<<<' shared; then echo both >shared; else
      [ $item = apart ] && echo 1 >apart || echo $item >shared
      sed -i.bak "s/\\[ \\] $item/[x] $item/" PLAN.md; rm PLAN.md.bak
      until [ $(wc -l <$OUT/runs) -ge 3 ]; do sleep 0.05; done
    fi; ${says("Done.")}`,
  );
  // The folder stands for a port. The first check holds it until another has failed for want of it.
  const check = `mkdir $OUT/port || { touch $OUT/collided; exit 1; }; ${waitFor("collided")}; rmdir $OUT/port`;
  expect((await runPlan(box, flags, MERGE, "--concurrency", "3", "--verify", check)).exitCode).toBe(0);
  expect([history(box).sort(), ticked(box), box.read("shared")]).toEqual([items.toSorted(), items, "both\n"]);
  expect([agentRuns(box).length, box.git("status", "--porcelain")]).toEqual([4, ""]);
  const second = Object.values(await tasksOf(box)).find(({ runs }) => runs.length === 2);
  expect(sentTo(box, second.title, 2)).toMatch(/conflicts with main in shared.*merge is in progress/);
  expect(await printed(box, "explain", second.id)).toMatch(/Attempt 1 .*conflicts with main in shared.*Attempt 2 /s);
});

test("`retry` and `resume` each land finished work with no agent", async () => {
  const box = await project(["a", "b", "c"]);
  const flags = [
    ...agent(box, WRITES),
    ...MERGE,
    "--retries",
    "0",
    "--max-failures",
    "off",
    "--verify",
    "test -e $OUT/$UNWEDGE_TASK_TITLE",
  ];
  const { stdout } = await runPlan(box, flags);
  const { a, b, c } = await tasksOf(box);
  for (const { id, title } of [a, b, c])
    expect(stdout).toContain(`    unwedge retry ${id}  # ${title}
`);

  box.signal("a");
  await box.cli(["retry", a.id]);
  await box.ended(a.id);
  for (const name of ["b", "c"]) box.signal(name);
  await box.cli(["resume"]);
  await loopEnded(box);
  expect([history(box), agentRuns(box)]).toEqual([
    ["a", "b", "c"],
    ["a", "b", "c"],
  ]);
});

test("a takeover that is handed back is checked and landed as the person left it", async () => {
  const box = await project(["one"]);
  const flags = agent(box, `echo half >work; ${emit(claude.text("Working."))}; touch $OUT/begun; sleep 600`);
  const loop = runPlan(box, flags, MERGE, "--verify", "grep whole work");
  await recorded(box, "begun");
  const { one } = await tasksOf(box);
  box.program("stand-in", "echo whole >work; echo by hand >>$OUT/runs");
  await box.cli(["takeover", one.id]);
  await loop;
  await box.cli(["retry", one.id]);
  expect((await box.ended(one.id)).landed).toBe(true);
  expect([box.read("work"), ticked(box), agentRuns(box)]).toEqual(["whole\n", ["one"], ["by hand", "one"]]);
});

test("an outage and a passing 401 are waited out at no cost in retries", async () => {
  const box = await project(["one", "two"]);
  const flags = agent(
    box,
    `[ $item$try = one1 ] && ${fails("API Error: Unable to connect to API (ENOTFOUND)")}
    [ $item$try = two1 ] && ${fails("Failed to authenticate. API Error: 401 Invalid authentication credentials", 401)}
    ${WRITES}`,
  );
  expect((await runPlan(box, flags, "--retries", "0")).exitCode).toBe(0);
  expect([ticked(box), (await box.events("event=parked")).length]).toEqual([["one", "two"], 2]);
});

test("an overflowed session is not resumed, and a fallback agent is told what is done", async () => {
  const box = await project(["long", "limited"]);
  const worked = emit(claude.call("t1", "make schema"), claude.answer("t1", "ok"), claude.text("The schema is made."));
  agent(box, WRITES, "spare");
  box.write("unwedge.yaml", `agents:\n  spare: { like: claude, executable: ${join(box.base, "bin/spare")} }\n`);
  const flags = agent(
    box,
    `[ $item$try = long2 ] && { ${WRITES}; exit; }; ${worked}
    [ $item = long ] && ${fails("Prompt is too long", 400)}
    ${fails("API Error: 429 rate limit exceeded", 429)}`,
  );
  expect((await runPlan(box, flags, "--fallback", "spare")).stdout).toContain("claude then spare, 2 tries");
  expect(sentTo(box, "long", 2)).not.toContain("--resume");
  for (const item of ["long", "limited"]) expect(sentTo(box, item, 2)).toContain("make schema");
});

test("a check that cannot run, or is red without the task, is named, and the work is kept", async () => {
  const box = await project(["one", "two"]);
  const flags = [...agent(box, WRITES), ...MERGE];
  expect((await runPlan(box, flags, "--verify", "test-runner")).stdout).toMatch(/Needs you.*check cannot run/s);
  box.program("test-runner", "echo the database is down; exit 1");
  await box.cli(["resume"]);
  await loopEnded(box);
  const { two } = await tasksOf(box);
  expect(await printed(box, "explain", two.id)).toMatch(/^Failed \(verify\).*red without the task.*database is down/s);

  const before = agentRuns(box);
  box.program("test-runner", "true");
  await box.cli(["resume"]);
  expect([await loopEnded(box), history(box), agentRuns(box)]).toEqual(["done", ["one", "two"], before]);
});

test("in place, work that a later item undoes is not called done", async () => {
  const box = await project([]);
  box.write("mine", "the user's\n");
  const script = `[ $item = resets ] && git reset -q --hard && git clean -qfd; ${WRITES}`;
  const flags = [...agent(box, script), "--workspace", "inplace"];
  box.write("PLAN.md", "- [ ] first\n- [ ] resets\n");
  box.git("commit", "-qam", "Plan more");
  const { exitCode } = await runPlan(box, flags);
  const { first, resets } = await tasksOf(box);
  expect([exitCode, existsSync(join(box.dir, "first"))]).toEqual([1, false]);
  expect(box.git("show", `${first.savedRefs[0]}:first`)).toBe("1");
  const [, ref] = /\(first, mine\).* (refs\S+)/.exec(resets.warnings[0]);
  expect(box.git("show", `${ref}:mine`)).toBe("the user's");
});
