// While agents work, more workspaces are set up for the items that wait.

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until, waitFor } from "../../support/index.js";
import { project, setups, ticked, withSetup, work } from "./support.js";

const ITEMS = ["one", "two", "three"];
const FLAGS = ["--verify", "cmp deps installed", "--concurrency", "2", "--retries", "0"];
const agentsFolders = (box) => readdirSync(join(box.state, "workspaces")).filter((name) => name.startsWith("agent"));
const inSpare = (script) =>
  `case $PWD in *agent-3) [ -n "$UNWEDGE_TASK_ID" ] || { ${script}; };; esac; cp deps installed`;
const setupRuns = async (box) =>
  (await box.api("/events?event=run-ended")).events.filter(({ run }) => run.role === "setup");

/** Starts a plan whose first two agents wait for the signal `go`, and resolves once the spare's setup has ended. */
async function withSpare(setup) {
  const box = await project(ITEMS, { files: withSetup({}, setup) });
  const night = work(box, `${waitFor("go")}; test -e installed && echo 1 >$item; pwd >$OUT/$item`, FLAGS);
  return { box, night };
}

test.each([
  ["needs no setup of its own", ":", 0],
  ["runs the setup itself if the spare's has failed", "exit 1", 1],
])("an item that takes the slot of queued work %s", async (_, ending, ownSetups) => {
  const { box, night } = await withSpare(inSpare(ending));
  await until(async () => (await setupRuns(box)).length === 3);
  box.signal("go");
  await night;
  const own = box
    .recorded("setups")
    .filter((path) => path.endsWith("agent-3"))
    .slice(1);
  expect([ticked(box).length, box.recorded("three")[0].endsWith("agent-3"), own.length]).toEqual([3, true, ownSetups]);
});

test("no spare is made when no item waits", async () => {
  const box = await project(["one", "two"], { files: withSetup() });
  await work(box, "sleep 1; echo 1 >$item", FLAGS);
  expect(setups(box).filter((kind) => kind === "agent")).toHaveLength(2);
});

test("a spare's setup is shown, and does not outlast its loop", async () => {
  const { box, night } = await withSpare(inSpare(`echo $$ >$OUT/spare; ${waitFor("never")}`));
  await until(() => box.recorded("spare").length > 0);
  expect((await box.api("/status")).workers.map(({ role }) => role)).toContain("setup");
  await box.cli(["clean"]);
  expect(agentsFolders(box)).toContain("agent-3");
  box.signal("go");
  expect((await night).exitCode).toBe(0);
  expect(() => process.kill(Number(box.recorded("spare")[0]), 0)).toThrow();
});

test("the next daemon ends a spare's setup, and deletes what it had made", async () => {
  // The next daemon may make a spare of its own, in a folder of the same name.
  const hangsOnce = `[ -e $OUT/spare ] || { touch half-made; echo $$ >$OUT/spare; ${waitFor("never")}; }`;
  const { box, night } = await withSpare(inSpare(hangsOnce));
  await until(() => box.recorded("spare").length > 0);
  const leftover = join(box.state, "workspaces/agent-3/half-made");
  expect(existsSync(leftover)).toBe(true);
  await box.daemon.crash();
  await until(() => !existsSync(leftover));
  expect(() => process.kill(Number(box.recorded("spare")[0]), 0)).toThrow();
  box.signal("go");
  await night;
  expect(ticked(box)).toHaveLength(3);
});
