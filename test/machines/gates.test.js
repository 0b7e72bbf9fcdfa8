// Each gate, and each command on a task at rest, through the real machines and store.

import { describe, expect, test } from "vitest";
import { FAILURES } from "../../src/contract/failures.ts";
import { newMessage } from "../../src/machines/task/messages.ts";
import { collected, says } from "./support/facts.js";
import { endings, limited, rolesOf, startWorld, succeeds, tasksOf } from "./support/stories.js";

const MERGING = { verify: "check", land: "merge", retries: 0 };
const ITEM = { file: "PLAN.md", text: "Work.", occurrence: 0 };

const reviews = (text) => ({ prints: [[10, says.message(text), says.result()]], exitMs: 10 });
const verdictsOf = (world, id) => world.view(id).verdicts.map(({ gate, passed }) => `${gate} ${passed}`);
const waits = (world, id) => () => world.view(id).waitingFor === "approval";

async function ended(options) {
  const world = await startWorld(options);
  await world.until(world.allEnded);
  return world;
}

describe("work does not land", () => {
  const finding = (findings) => ({
    collect: () => ({ ...collected(), findings: { ...collected().findings, ...findings } }),
  });

  test.each([
    ["secrets", "secret", {}, { effects: finding({ secretIn: ["a.txt"] }) }],
    ["protected", "protected", { protect: ["*.txt"] }, {}],
    ["change", "no-change", {}, { effects: finding({ changed: false }) }],
    ["check", "verify", {}, { script: ({ role }) => (role === "verify" ? { exitMs: 10, exitCode: 1 } : undefined) }],
    [
      "review",
      "review",
      { review: "codex" },
      { script: ({ role }) => (role === "review" ? reviews("Wrong.\nVERDICT: FAIL") : undefined) },
    ],
  ])("if the gate %s fails it", async (gate, reason, request, story) => {
    const world = await ended({ tasks: tasksOf("a", { ...MERGING, ...request }), ...story });
    expect([endings(world), world.target, verdictsOf(world, "a").at(-1)]).toEqual([[reason], [], `${gate} false`]);
  });

  test("until a person approves it, and then with no agent", async () => {
    const world = await startWorld({ tasks: tasksOf("a", { verify: "check", approve: true }) });
    await world.until(waits(world, "a"));
    await world.wait(60_000);
    expect([world.target, world.view("a").actions]).toEqual([[], ["approve", "tell", "kill"]]);
    world.approve("a");
    await world.until(world.allEnded);
    expect([world.target, rolesOf(world, "a")]).toEqual([["a"], ["task", "verify"]]);
    expect(verdictsOf(world, "a")).toEqual(["secrets true", "change true", "check true", "approval true"]);
  });

  test("if its item has left the plan, until a person approves it", async () => {
    const world = await startWorld({
      tasks: tasksOf("a", { ...MERGING, planItem: ITEM }),
      effects: {
        collect: (task, { collect }) => ({ ...collect(task), work: { ...collect(task).work, item: "gone" } }),
      },
    });
    await world.until(waits(world, "a"));
    expect([world.target, world.view("a").detail]).toEqual([[], expect.stringContaining("taken out of the plan")]);
    world.approve("a");
    await world.until(world.allEnded);
    expect(world.target).toEqual(["a"]);
  });
});

describe("a verdict", () => {
  test("of a reviewer or a person outlives a target that moves, and that of the check does not", async () => {
    const world = await startWorld({
      tasks: { a: { ...MERGING, review: "codex", approve: true }, b: MERGING },
      script: ({ role }) => (role === "review" ? reviews("VERDICT: PASS") : undefined),
    });
    await world.until(() => world.target.length === 1);
    world.approve("a");
    await world.until(world.allEnded);
    expect([world.target, rolesOf(world, "a")]).toEqual([
      ["b", "a"],
      ["task", "verify", "review", "verify"],
    ]);
  });

  test("of a person outlives a landing that fails", async () => {
    const landings = [{ why: "failed", detail: "git refused" }];
    const world = await startWorld({
      tasks: tasksOf("a", { approve: true }),
      effects: { land: () => landings.shift() },
    });
    await world.until(waits(world, "a"));
    world.approve("a");
    await world.until(world.allEnded);
    world.command("a", { type: "retry", redo: false });
    await world.until(world.allEnded);
    expect(world.target).toEqual(["a"]);
  });

  test("of a person does not pass to other work", async () => {
    const world = await startWorld({ tasks: tasksOf("a", { approve: true }) });
    await world.until(waits(world, "a"));
    world.command("a", { type: "approve", work: { id: "what was there before an edit", tip: "older", item: "same" } });
    await world.until(waits(world, "a"));
    expect(world.target).toEqual([]);
  });

  test("against the work keeps a later loop from taking it up, and a retry lifts it", async () => {
    const world = await startWorld({ tasks: tasksOf("a", { approve: true }) });
    await world.until(waits(world, "a"));
    world.command("a", { type: "cancel", detail: "it was cancelled" });
    expect([verdictsOf(world, "a").at(-1), world.command("a", { type: "takeUp" })]).toEqual(["approval false", false]);
    world.command("a", { type: "retry", redo: false });
    await world.until(waits(world, "a"));
    expect(rolesOf(world, "a")).toEqual(["task"]);
  });
});

test("a reviewer's wait for its limit outlasts a restart", async () => {
  const world = await startWorld({
    tasks: tasksOf("a", { ...MERGING, review: "codex" }),
    script: ({ role }, { clock }) =>
      role === "review"
        ? clock.now() < 50_000
          ? limited(clock.epoch() + 100_000)
          : reviews("VERDICT: PASS")
        : undefined,
  });
  await world.wait(10_000);
  await world.restart();
  await world.until(world.allEnded);
  expect([world.target, world.processesOf("a", "review").length]).toEqual([["a"], 2]);
});

test("a task keeps every commit that it has landed", async () => {
  const world = await ended({
    tasks: tasksOf("a", MERGING),
    script: ({ role, attempt }) => (role === "task" && attempt === 3 ? { exitMs: 10, exitCode: 1 } : undefined),
  });
  for (const id of ["1", "2"]) {
    world.command("a", { type: "tell", message: newMessage(id, "More.", "More."), session: null });
    await world.until(world.allEnded);
  }
  expect(world.view("a")).toMatchObject({ status: "failed", landed: true, commits: ["commit 1", "commit 2"] });
});

test.each([
  ["an agent's task that succeeded in place", {}, succeeds(), ["retry", "tell"]],
  ["one whose branch was kept", { workspace: "worktree" }, succeeds(), ["approve", "retry", "tell"]],
  ["one that has landed", { land: "merge" }, succeeds(), ["retry", "tell", "undo"]],
  [
    "a plain command that failed",
    { agent: "command", command: ["false"] },
    { exitMs: 10, exitCode: 1 },
    ["retry", "dismiss"],
  ],
])("%s offers what it accepts", async (_, request, attempt, actions) => {
  const world = await ended({ tasks: tasksOf("a", request), script: () => attempt });
  expect(world.view("a").actions).toEqual(actions);
  expect(world.command("a", { type: "cancel", detail: "" })).toBe(false);
  expect(world.approve("a")).toBe(actions.includes("approve"));
});

test("every failure has advice, and one that stops a loop is never retried", () => {
  for (const { advice, stopsLoop, retry } of Object.values(FAILURES))
    expect([advice.endsWith("."), !stopsLoop || retry === "never"]).toEqual([true, true]);
});
