// One plan over several hosts, each with its own clone and state, onto one bare remote.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { ENGINES, startDatabase } from "../support/databases.js";
import { Fleet, hostsWithRemote } from "../support/fleet.js";
import { alive, claude, emit, until, waitFor } from "../support/index.js";

const databases = {};
beforeAll(async () => {
  for (const engine of ENGINES) databases[engine] = await startDatabase(engine);
});
afterAll(() => Promise.all(Object.values(databases).map((database) => database.dispose())));

const says = (text) => emit(claude.init(), claude.text(text), claude.result(text));
const LOOP = ["loop", "--agent", "claude", "--plan", "PLAN.md", "--backoff", "0s", "--detach"];
const LONG_MS = 240_000;

function start(engine, names, options, lease = "12s") {
  const fleet = new Fleet(databases[engine], ["--lease", lease]);
  onTestFinished(() => fleet.dispose());
  return hostsWithRemote(fleet, names, options);
}

const stopped = (host) => until(async () => (await host.api("/status")).lastLoop?.stopped, "the loop to stop", LONG_MS);
const taskOf = (host, title, matches = () => true) =>
  until(
    async () => (await host.api("/tasks")).tasks.find((task) => task.title === title && matches(task)),
    `${title} with ${matches}`,
  );

// The other tests of a loop use Redis.
test("60 items in phases land once each, on checked trees, though the owner is killed halfway", {
  timeout: LONG_MS,
}, async () => {
  const phases = [1, 2, 3].map((phase) => Array.from({ length: 20 }, (_, n) => `p${phase}-${n}`));
  const plan = phases
    .map((items, at) => `## Phase ${at + 1}\n${items.map((item) => `- [ ] ${item}\n`).join("")}`)
    .join("\n");
  // An item fails unless its workspace has all of the phase before.
  const script = `before=$(( $(echo $item | cut -c2) - 1 )); [ $before = 0 ] || [ $(ls p$before-* | wc -l) = 20 ] || exit 1
      sleep 0.5; echo $item >>$item; ${says("STATUS: done")}`;
  const { hosts, onRemote } = await start("postgres", ["a", "b", "c"], {
    files: { "PLAN.md": plan },
    script,
    flags: ["--concurrency", "2"],
  });
  const [a, b] = hosts;
  const began = await a.cli([...LOOP, "--concurrency", "6", "--verify", "git rev-parse HEAD^{tree} >>$OUT/checked"]);
  expect(began.exitCode, began.stderr).toBe(0);
  const landed = () => onRemote("log", "--format=%s", "main").split("\n").slice(0, -1);
  await until(() => landed().length >= 30, "half of the plan", LONG_MS);
  await a.daemon.crash();

  const ending = await stopped(b);
  expect(ending, (await b.cli(["report"])).stdout).toBe("done");
  expect(landed().sort()).toEqual(phases.flat().sort());
  expect(onRemote("show", "main:PLAN.md")).not.toContain("[ ]");
  const trees = a.recorded("moves").map((commit) => onRemote("rev-parse", `${commit}^{tree}`));
  expect(a.recorded("checked")).toEqual(expect.arrayContaining(trees));
  const runs = a.recorded("runs");
  expect(new Set(runs.map((line) => line[0]))).toEqual(new Set("abc"));
  // Only what was on the dead host itself is paid for again.
  const items = runs.flatMap((line) => (line[0] === "a" ? [] : line.split(" ")[2]));
  const repeated = items.find((item, at) => items.indexOf(item) < at);
  const story = repeated && (await b.cli(["explain", (await taskOf(b, repeated)).id])).stdout;
  expect(
    runs.filter((line) => line.endsWith(` ${repeated}`)),
    story,
  ).toEqual([]);
  for (const host of hosts.slice(1)) {
    const { loop, tasks } = await host.json(["report"]);
    expect([loop.progress.done, tasks.filter((task) => task.landed).length]).toEqual([60, 60]);
  }
});

describe.each(ENGINES)("on %s", (engine) => {
  test("a list of more than 100 tasks is filtered before it is cut, and its pages leave none out", async () => {
    const {
      hosts: [a, b],
    } = await start(engine, ["a", "b"], { files: {}, script: "", flags: ["--concurrency", "4"] });
    await a.cli(["pause"]);
    const bad = await a.add("false");
    await a.ended(bad);
    await b.cli(["pause"]);
    for (let n = 0; n < 150; n++) await a.add("true");
    expect((await a.api("/tasks?status=failed&limit=20")).tasks).toMatchObject([{ id: bad }]);
    expect((await a.cli(["report"])).stdout).toMatch(/^Needs you/);
    const ids = [];
    for (let before = ""; before !== null; ) {
      const { tasks, next } = await a.api(`/tasks?limit=60&before=${before}`);
      ids.push(...tasks.map(({ id }) => id));
      before = next;
    }
    expect([ids.length, new Set(ids).size]).toEqual([151, 151]);
    await until(async () => (await a.api("/hosts")).hosts.every(({ state }) => state === "paused"));
  });
});

test("any host reads and steers the loop's tasks, and retries, notes and spend count across hosts", async () => {
  const script = `cat >"$OUT/prompt.$item.$try"
    case $item in
      holds) ${waitFor("go")}; echo 1 >holds; ${says("Done.")};;
      asks) if [ $try = 1 ]; then echo half >asks; ${says("NOTE: mind the gap\nSTATUS: blocked Which one?")}; else echo whole >>asks; ${says("Chosen.")}; fi;;
      fails) exit 1;;
    esac`;
  const files = { "PLAN.md": "- [ ] holds\n- [ ] asks\n- [ ] fails\n" };
  const {
    hosts: [a, b],
    onRemote,
  } = await start("redis", ["a", "b"], { files, script });
  await a.cli([...LOOP, "--concurrency", "2", "--retries", "1", "--approve"]);
  const failed = await taskOf(b, "fails", ({ endedAt }) => endedAt);
  expect(failed.runs).toMatchObject([{ host: "b" }, { host: "b" }]);
  expect(b.recorded("prompt.fails.1").join("\n")).toContain("mind the gap");
  await until(async () => (await b.api("/status")).runs.elsewhere === 1);

  const { id } = await taskOf(b, "asks", ({ waitingFor }) => waitingFor === "answer");
  expect((await b.cli(["report"])).stdout).toContain("Which one?");
  expect((await b.api(`/tasks/${id}/prompt`)).prompt).toMatch(/^asks/);
  await b.cli(["tell", id.slice(0, 6), "The first."]);
  await taskOf(b, "asks", ({ waitingFor }) => waitingFor === "approval");
  expect(b.recorded("prompt.asks.2")).toContain("The first.");
  expect((await a.cli(["logs", id])).stdout).toContain("Chosen.");
  expect((await b.cli(["diff", id])).stdout).toContain("+half\n+whole");
  await b.cli(["approve", id]);
  await taskOf(b, "asks", ({ landed }) => landed);
  expect(onRemote("show", "main:asks")).toBe("half\nwhole");
  expect((await a.api("/status")).lastLoop.usage.costUsd).toBe(0.5);

  expect((await b.cli(["undo", id])).exitCode).toBe(0);
  expect(onRemote("ls-tree", "--name-only", "main")).toBe("PLAN.md");
  await b.cli(["retry", failed.id]);
  await taskOf(b, "fails", ({ endedAt, runs }) => endedAt && runs.length === 4);
  expect(a.recorded("runs").filter((line) => line[0] === "a")).toEqual(["a 1 holds"]);
});

test("an owner that wakes late neither lands nor spends, and work that waited can be approved on the next", async () => {
  const script = `echo $HOST >$item; [ $item$HOST = slowa ] && { echo $$ >$OUT/pid; ${waitFor("never")}; }; ${says("Done.")}`;
  const files = { "PLAN.md": "- [ ] quick\n- [ ] slow\n" };
  const {
    hosts: [a, b],
    onRemote,
  } = await start("redis", ["a", "b"], { files, script }, "4s");
  await a.cli([...LOOP, "--approve"]);
  await taskOf(b, "quick", ({ waitingFor }) => waitingFor === "approval");
  const agent = await until(() => Number(a.recorded("pid")[0]));
  process.kill(a.daemon.pid, "SIGSTOP");
  expect(await stopped(b)).toBe("waiting");
  expect(alive(agent)).toBe(false);
  process.kill(a.daemon.pid, "SIGCONT");
  const { approvals } = await until(async () => {
    const status = await a.api("/status");
    return status.loopOwner === "b" && status.approvals.length === 2 && status;
  });
  const approval = await a.cli(["approve", ...approvals]);
  expect(approval.exitCode, approval.stderr).toBe(0);
  await until(() => !onRemote("show", "main:PLAN.md").includes("[ ]"));
  expect([onRemote("show", "main:quick"), onRemote("show", "main:slow")]).toEqual(["a", "b"]);
  expect(a.recorded("runs")).toEqual(["a 1 quick", "a 1 slow", "b 2 slow"]);
});

test("work that an owner pushed just before it died has landed on the next, as checked", async () => {
  const files = { "PLAN.md": "- [ ] one\n" };
  const script = `echo $HOST >$item; ${says("Done.")}`;
  const { hosts, onRemote } = await start("redis", ["a", "b"], { files, script }, "4s");
  const [a, b] = hosts;
  const holdsPush = `grep -q refs/heads/main || exit 0; OUT=${a.out}; echo yes >$OUT/pushed; ${waitFor("dead")}`;
  writeFileSync(join(a.base, "remote.git/hooks/post-receive"), `#!/bin/sh\n${holdsPush}\n`);
  await a.cli([...LOOP, "--verify", "true"]);
  await until(() => a.recorded("pushed").length > 0);
  await a.daemon.crash();
  a.signal("dead");
  expect(await stopped(b)).toBe("done");
  const task = await taskOf(b, "one");
  expect(task).toMatchObject({ status: "succeeded", commit: onRemote("rev-parse", "main") });
  expect(task.verdicts).toContainEqual({ gate: "check", passed: true, detail: "`true` passed" });
  expect(a.recorded("runs")).toHaveLength(1);
});

test("files in LFS travel with the work", async () => {
  const files = {
    "PLAN.md": "- [ ] one\n- [ ] two\n",
    ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n",
  };
  const script = `until [ $(wc -l <$OUT/runs) = 2 ]; do sleep 0.05; done; echo $HOST >$item.bin; ${says("Done.")}`;
  const prepare = (host) => host.git("lfs", "install");
  const {
    hosts: [a],
    onRemote,
  } = await start("redis", ["a", "b"], { files, script, prepare });
  await a.cli([...LOOP, "--concurrency", "2", "--verify", "! grep -q git-lfs *.bin"]);
  expect(await stopped(a)).toBe("done");
  expect([a.read("one.bin"), a.read("two.bin")].sort()).toEqual(["a\n", "b\n"]);
  expect(onRemote("show", "main:two.bin")).toContain("git-lfs");
  await until(() => onRemote("for-each-ref", "--format=%(refname)") === "refs/heads/main");
});
