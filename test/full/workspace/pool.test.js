// Workspaces are kept warm, set up only when they have to be, and given to the next task with nothing of the last one's.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { waitFor } from "../../support/index.js";
import {
  agentRuns,
  history,
  landed,
  printed,
  project,
  sentTo,
  setups,
  sh,
  tasksOf,
  ticked,
  withSetup,
  work,
} from "./support.js";

const INSTALLED = ["--verify", "cmp deps installed"];
const folders = (box) => readdirSync(join(box.state, "workspaces")).sort();

test("a night is set up once for each workspace, also across a restart, and `clean` empties the pool", async () => {
  const box = await project(["one", "two", "three"], { files: withSetup() });
  await work(box, "test -e installed && echo 1 >$item", INSTALLED);
  await box.daemon.crash();
  await box.serve();
  await sh(box, "echo '- [ ] four' >>PLAN.md; git commit -qam More");
  await work(box, "test -e installed && echo 1 >$item", INSTALLED);
  expect([ticked(box).length, setups(box), folders(box)]).toEqual([4, ["agent", "check"], ["agent-1", "check-1"]]);
  expect((await tasksOf(box)).four).toMatchObject({ landed: true, worktree: null, warnings: [] });
  expect(box.git("worktree", "list").split("\n")).toHaveLength(1);
  await box.cli(["clean"]);
  expect([folders(box), existsSync(join(box.state, "mirrors"))]).toEqual([[], false]);
});

test("the setup comes from the lock file, unless it is turned off", async () => {
  const files = { "package.json": "{}", "package-lock.json": "{}", ".gitignore": "node_modules\n" };
  const box = await project(["one"], { files });
  box.program("npm", 'echo "$1" >>$OUT/npm; mkdir -p node_modules');
  await work(box, "echo 1 >$item", "--verify", "test -d node_modules");
  await sh(
    box,
    "echo 'hooks: {setup: false}' >unwedge.yaml; echo '- [ ] two' >>PLAN.md; git add .; git commit -qm Off",
  );
  await work(box, "echo 1 >$item", "--verify", "test ! -d node_modules");
  expect([ticked(box), box.recorded("npm")]).toEqual([
    ["one", "two"],
    ["ci", "ci"],
  ]);
});

test.each([
  ["that the setup names", "cp deps installed", {}],
  ["that `setupWhen` names", "cat de?s >installed", { setupWhen: ["deps"] }],
  ["that nothing names", "cat de?s >installed", {}],
])("an item does not fail when another changes a file %s", async (_, setup, config) => {
  const box = await project(["first", "slow", "adds"], { files: withSetup(config, setup) });
  const script = `[ $item = adds ] && { ${landed("first")}; echo b >>deps; }; [ $item = slow ] && { ${landed("adds")}; }`;
  await work(box, `${script}; echo 1 >$item`, INSTALLED, "--concurrency", "2", "--retries", "0");
  expect(history(box)).toEqual(["first", "adds", "slow"]);
  const checks = (await tasksOf(box)).adds.steps.filter(({ role }) => role === "verify");
  expect(checks[0].outcome).toBe(setup.includes("deps") || config.setupWhen ? "succeeded" : "failed");
});

test("a setup that fails on the work goes back to the agent, which runs without it", async () => {
  const setup = "! grep unknown deps && cp deps installed";
  const box = await project(["one"], { files: withSetup({}, setup) });
  await work(box, "if [ $try = 1 ]; then echo unknown; else echo b; fi >deps", INSTALLED);
  expect([history(box), box.read("deps")]).toEqual([["one"], "b\n"]);
  expect(sentTo(box, "one", 2)).toMatch(/setup.*unknown/s);
});

test("work whose setup fails does not land, though there is no check", async () => {
  const box = await project(["breaks", "next"], { files: withSetup({}, "! grep unknown deps") });
  await work(box, "[ $item = breaks ] && echo unknown >deps; echo 1 >$item", "--retries", "0");
  expect([history(box), (await tasksOf(box)).breaks.reason]).toEqual([["next"], "setup"]);
});

test("a setup that fails on the target runs no agent", async () => {
  const box = await project(["one"], { files: withSetup({}, "false") });
  await work(box, "echo 1 >$item", INSTALLED, "--retries", "1");
  expect([(await tasksOf(box)).one.reason, agentRuns(box)]).toEqual(["setup", []]);
});

test("a setup runs again if its output was deleted, and output that nobody ignored stays and does not land", async () => {
  const box = await project(["uses", "cleans", "last"], { files: withSetup({}, "cp deps installed; echo 1 >made") });
  const script = "test -e installed && test -e made && echo 1 >$item; [ $item != cleans ] || rm installed";
  await work(box, script, "--retries", "0");
  expect([ticked(box).length, setups(box), existsSync(join(box.dir, "made"))]).toEqual([3, ["agent", "agent"], false]);
});

test("nothing of a landed task reaches the next one in its workspace", async () => {
  const files = { ".gitignore": "notes/\n", "dir/kept": "kept\n", hidden: "old\n" };
  const box = await project(["messy", "looks"], { files });
  const mess = `git config alias.x y; git tag mine; git branch side; echo s >README; git stash -q; mkdir notes; echo n >notes/n
    git update-index --skip-worktree hidden; echo new >hidden; chmod 500 dir; mkfifo pipe`;
  const look =
    "git config alias.x; git tag; git branch --list side; git stash list; git status -s --ignored; cat hidden";
  await work(box, `if [ $item = messy ]; then ${mess}; else { ${look}; } >$OUT/seen; fi; pwd >>$OUT/in; echo 1 >$item`);
  expect([box.recorded("seen"), new Set(box.recorded("in")).size, box.read("hidden")]).toEqual([["new"], 1, "new\n"]);
  const { messy } = await tasksOf(box);
  const saved = messy.savedRefs.map((ref) => box.git("show", ref, "--format=", "--first-parent"));
  expect(saved.join()).toMatch(/\+s\b.*\+n\b|\+n\b.*\+s\b/s);
  expect(await printed(box, "explain", messy.id)).toContain("notes/n");
});

test("a failed task keeps its workspace, which the user's git knows, and a landed one can be told more", async () => {
  const box = await project(["good", "bad", "later"]);
  await work(box, "echo $try >>$item", "--verify", "test ! -e bad", "--retries", "0");
  const { good, bad } = await tasksOf(box);
  expect(box.git("worktree", "list", "--porcelain")).toContain(`worktree ${bad.worktree}\n`);
  await sh(box, "git mv bad mended; git commit -qm Mend", { cwd: bad.worktree });
  expect([good.worktree, box.git("log", "-1", "--format=%s", bad.branch)]).toEqual([null, "Mend"]);

  await box.cli(["tell", good.id, "More"]);
  expect(await box.ended(good.id)).toMatchObject({ landed: true, worktree: null });
  expect([box.read("good"), readFileSync(join(bad.worktree, "mended"), "utf8")]).toEqual(["1\n2\n", "1\n"]);
});

test("workspaces that come back together are deleted down to the pool's bound", async () => {
  const box = await project([]);
  const ids = [];
  for (let n = 0; n < 6; n++) ids.push((await box.ended(await box.add(`touch ${n}`, { workspace: "worktree" }))).id);
  expect(folders(box)).toHaveLength(6);
  for (const id of ids) {
    await box.cli(["approve", id]);
    await box.ended(id);
  }
  expect([history(box).length, folders(box).length]).toEqual([6, 4]);
});

test("each workspace has ten ports of its own, and the files that .worktreeinclude names", async () => {
  const files = { ".gitignore": ".env\nprivate\n", ".worktreeinclude": ".env\n", ".env": "MODE=test\n", private: "p" };
  const box = await project(["one", "two"], { files });
  const record = "grep -q MODE .env && test ! -e private && test $PORT = $UNWEDGE_PORT && echo $PORT $PWD >>$OUT/ports";
  const script = `${record}; touch $OUT/$item; ${waitFor("one")}; ${waitFor("two")}; echo 1 >$item`;
  await work(
    box,
    `${script}; [ $item = one ] || { : >.gitignore; git add -A; }`,
    "--verify",
    record,
    "--concurrency",
    "2",
  );
  const ports = [...new Set(box.recorded("ports"))].map((line) => Number.parseInt(line, 10)).sort();
  expect([ticked(box).length, box.git("ls-files", ".env"), ports.length > 2]).toEqual([2, "", true]);
  for (const [at, port] of ports.slice(1).entries()) expect(port - ports[at]).toBeGreaterThanOrEqual(10);
});
