// "Succeeded" means that the work is there, and the report and `explain` say what became of it.

import { expect, test } from "vitest";
import { claude, emit, sandbox, until } from "../../support/index.js";
import {
  agent,
  agentRuns,
  filesOn,
  history,
  MERGE,
  printed,
  project,
  runPlan,
  says,
  sentTo,
  tasksOf,
  ticked,
} from "./support.js";

test("an agent that only asks, or is denied a call, is not ticked, and a good result with exit 1 is left to the check", async () => {
  const box = await project(["asks", "denied", "crashes"]);
  const denial = { permission_denials: [{ tool_name: "Bash", tool_use_id: "t1", tool_input: { command: "make" } }] };
  const flags = agent(
    box,
    `case $item in
      asks) sed -i.bak 's/\\[ \\] asks/[x] asks/' PLAN.md; rm PLAN.md.bak; ${says("Cursors or page numbers?")};;
      denied) ${says("I may not run make.", denial)};;
      crashes) echo 1 >work; ${says("Added the work.")}; exit 1;;
    esac`,
  );
  const { exitCode, stdout } = await runPlan(box, flags, MERGE, "--verify", "test -f README");
  const { asks, denied, crashes } = await tasksOf(box);
  expect([exitCode, asks.reason, denied.reason, ticked(box)]).toEqual([1, "no-change", "no-change", ["crashes"]]);
  expect(agentRuns(box)).toEqual(["asks", "asks", "crashes", "denied"]);
  expect(sentTo(box, "asks", 2)).toContain("without changing any file");
  expect(box.git("log", "-1", "--format=%B")).toBe(`crashes\n\nAdded the work.\n\nUnwedge-Task: ${crashes.id}\n`);

  const [needs, tasks] = stdout.split("\nTasks: ");
  expect(needs).toMatch(new RegExp(`asked: "Cursors or page numbers\\?"\n.*\n +unwedge tell ${asks.id}`));
  expect(needs).toMatch(/Warning: .*make/);
  expect(tasks).toContain(
    `"Added the work."\n  Behind it: checked.\n  Landed on main as ${crashes.commit.slice(0, 10)}. 1 file, +1 -0`,
  );
  const story = await printed(box, "explain", asks.id);
  expect(story).toMatch(/^Failed \(no-change\).*Attempt 1 .*goes back to the agent.*Attempt 2 .*Summary +Cursors/s);
  expect(story).not.toMatch(/succeeded/i);
  expect(await box.json(["explain", asks.id])).toMatchObject({
    summary: "Failed (no-change): it changed nothing.",
    run: { id: asks.runs[1].id },
    task: { id: asks.id },
  });
  expect(await printed(box, "explain", asks.runs[1].id)).toMatch(/^Succeeded in /);
});

test("a task that is allowed to change nothing does not read as landed", async () => {
  const box = await project(["look"]);
  const { stdout } = await runPlan(box, agent(box, says("All is well.")), MERGE, "--allow-no-change");
  expect(stdout).toMatch(/Nothing needs you.*Changed nothing, so only its tick is on main/s);
  expect(await printed(box, "ls")).toContain("(changed nothing)");
  expect((await box.cli(["run", ...MERGE, "--", "true"])).stderr).toContain("nothing landed on main");
});

test("a gutted check is held and named, --protect refuses it, and a secret does not land", async () => {
  const files = {
    "check.sh": 'for t in test/*.sh; do sh "$t" || exit 1; done\n',
    "test/greeting.sh": "grep -x hello README || { echo the greeting is gone; exit 1; }\n",
    "test/other.sh": "true\n",
  };
  const secret = "made-up-0123456789";
  const box = await project(["guts"], { files, env: { SERVICE_API_KEY: secret } });
  const flags = agent(
    box,
    `case $item$try in
      guts1) echo broken >README;;
      guts2) rm test/greeting.sh; echo 'exit 0' >check.sh;;
      protected1) git rm -q test/other.sh; git commit -qm Remove; echo 1 >feature;;
      protected2) git checkout -q main -- test;;
      leaks*) echo "KEY=$SERVICE_API_KEY" >.env.debug; git add -A; git commit -qm Debug;;
    esac; ${says("Done.")}`,
  );
  const { stdout } = await runPlan(box, flags, MERGE, "--verify", "sh check.sh");
  const { guts } = await tasksOf(box);
  expect(stdout).toMatch(
    /Needs you.*deleted tests in test\/greeting.sh.*changed check.sh.*unwedge approve.*\nTasks: /s,
  );
  expect(history(box)).toEqual([]);
  expect(await printed(box, "explain", guts.id)).toMatch(
    /Attempt 1 .*The check .* failed .*\| the greeting is gone.*Attempt 2 .*The check .* passed /s,
  );

  const run = (prompt, ...more) => box.json(["run", ...flags, ...MERGE, ...more, prompt]);
  expect(await run("protected", "--protect", "test/**", "--retries", "1")).toMatchObject({ landed: true });
  expect(sentTo(box, "protected", 2)).toContain("test/other.sh");
  expect(filesOn(box, "main")).toEqual(expect.arrayContaining(["feature", "test/other.sh"]));
  expect(await run("leaks")).toMatchObject({ reason: "secret", detail: expect.stringContaining(".env.debug") });
  expect(box.git("log", "-p", "main")).not.toContain(secret);
});

test("hooks get the summary, and one that fails shows in the report, `status --check`, `run` and a notification", async () => {
  const config = `
hooks:
  setup: echo left >by-setup
  afterSuccess: cat "$UNWEDGE_SUMMARY_FILE" >>$OUT/summaries; echo "$UNWEDGE_PROJECT" >$OUT/root; git push -q nowhere HEAD
notify:
  - { command: cat >>$OUT/notices, on: [failed] }
`;
  const box = await project(["one"], { files: { "unwedge.yaml": config } });
  const flags = agent(box, `echo 1 >$item; ${says("Wrote it.")}`);
  const { stdout } = await runPlan(box, flags, MERGE, "--verify", "touch by-check");
  const { one } = await tasksOf(box);
  expect(filesOn(box, "main")).toEqual(["PLAN.md", "README", "one", "unwedge.yaml"]);
  expect([box.recorded("summaries"), box.recorded("root")]).toEqual([["Wrote it."], [box.dir]]);
  expect(stdout).toMatch(
    new RegExp(`- Warning: The afterSuccess hook .* failed.*\n +unwedge logs ${one.steps.at(-1).id}`),
  );
  expect(await printed(box, "explain", one.id)).toMatch(/afterSuccess hook .* failed .*\| fatal: 'nowhere'/s);
  expect(await box.cli(["status", "--check"])).toMatchObject({ exitCode: 1, stdout: expect.stringContaining(one.id) });
  expect(await until(() => box.recorded("notices")[0])).toContain("afterSuccess");
});

test("the repository's hooks run, and their objection goes to the agent, and --target names the branch", async () => {
  const box = await project(["one"]);
  box.git("branch", "release");
  box.git("tag", "release");
  box.write(".git/hooks/pre-commit", "#!/bin/sh\n! git diff --cached | grep '^+TODO'\n", 0o755);
  const flags = agent(box, `if [ $try = 1 ]; then echo TODO; else echo finished; fi >work; ${says("Done.")}`);
  expect((await runPlan(box, flags, MERGE, "--target", "release")).exitCode).toBe(0);
  expect(sentTo(box, "one", 2)).toContain("TODO");
  expect(box.git("show", "refs/heads/release:work", "refs/heads/release:PLAN.md")).toBe("finished\n- [x] one");
  expect([history(box), box.git("status", "--porcelain")]).toEqual([[], ""]);
  expect((await runPlan(box, flags, MERGE, "--target", "absent")).stderr).toContain("absent");
});

test("--max-cost stops a loop whose agent has no price, and says what to set", async () => {
  const box = await project(["one", "two"]);
  const flags = agent(box, `echo 1 >$item; ${emit(claude.result("Done.", { total_cost_usd: undefined }))}`);
  const { stdout, exitCode } = await runPlan(box, flags, "--max-cost", "5");
  expect([exitCode, agentRuns(box)]).toEqual([1, ["one"]]);
  expect(stdout).toMatch(/Halted \(max-cost\): .*`prices`/);
});

test("a source's skipped ids are named, and a task that is retried stays in its loop's report and total", async () => {
  const box = await project([]);
  const flags = agent(
    box,
    `if [ -e $OUT/able ] || [ $item = old ]; then echo 1 >$item; ${says("Done.", { total_cost_usd: 2 })}; else ${says("No.")}; fi`,
  );
  const loop = (...ids) =>
    box.cli(["loop", ...flags, ...MERGE, "--source", emit(...ids.map((id) => ({ id, prompt: id })))]);
  await loop("old");
  expect((await loop("old", "new")).stdout).toMatch(/Needs you.*skipped.*: old\.\n.*Tasks: 1 failed/s);
  box.signal("able");
  await box.cli(["retry", "new"]);
  await box.ended("new");
  expect(await box.api("/report")).toMatchObject({
    loop: { usage: { costUsd: 2 } },
    tasks: [{ id: "new", landed: true }],
  });
  expect(await printed(box, "explain", "new")).toMatch(/^Succeeded.*It failed \(no-change\).*queued again.*Attempt 3/s);
});

test("work that a killed task saves leaves out a state folder that is in the checkout", async () => {
  const box = sandbox({ git: true });
  box.state = box.env.UNWEDGE_STATE_DIR = `${box.dir}/state`;
  const task = await box.json(["run", "--no-progress", "200ms", "--", "sh", "-c", "touch work; echo a; sleep 600"]);
  expect(box.git("ls-tree", "-r", "--name-only", task.savedRefs[0])).toBe("work");
});

test("`run` does not say that an attempt succeeded when its check fails", async () => {
  const { exitCode, stderr } = await sandbox({ git: true }).cli(["run", "--verify", "false", "--", "true"]);
  expect([exitCode, stderr]).toEqual([1, expect.not.stringContaining("Succeeded")]);
});

test("a task that worked in place is reopened there, though the concurrency has risen", async () => {
  const box = sandbox({ git: true });
  box.program("claude", `echo line >>work; ${emit(claude.init(), claude.text("Done."), claude.result())}`);
  await box.serve();
  const { id } = await box.ended(await box.add({ agent: "claude", prompt: "Work" }));
  await box.cli(["set", "--concurrency", "4"]);
  await box.cli(["tell", id, "More"]);
  expect(await box.ended(id)).toMatchObject({ status: "succeeded", branch: null });
  expect(box.read("work")).toBe("line\nline\n");
});

test("the report names the command that approves, and does not say that approved work still waits", async () => {
  const box = sandbox({ git: true, files: { "PLAN.md": "- [ ] one\n" } });
  await box.serve();
  await box.cli(["loop", "--plan", "PLAN.md", "--approve", "--land", "merge", "--", "touch", "work"]);
  const [id] = (await box.api("/status")).approvals;
  expect(await printed(box, "report")).toContain(`unwedge approve ${id}`);
  await box.cli(["approve", id]);
  await box.ended(id);
  expect(await printed(box, "report")).not.toMatch(/1 task waits|unwedge approve/);
});
