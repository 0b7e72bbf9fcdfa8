// One task's way through its chart, told case by case.

import { describe, expect, test } from "vitest";
import { collected, loopOf, order, says } from "./support/facts.js";
import { CANCEL, endings, rolesOf, startWorld, succeeds, tasksOf } from "./support/stories.js";

const HOOKS = { setup: "install", afterSuccess: "cheer", afterFailure: "mourn" };
const MERGING = { verify: "check", land: "merge", retries: 0 };

const fails = (exitCode = 1, exitMs = 1000) => ({ exitMs, exitCode });
const failsWith = (fault) => ({
  prints: [[10, { type: "result", fault: { message: "no", ...fault } }]],
  ...fails(1, 10),
});
const runs = (world, role) => () => world.processes.alive().some(({ run }) => run.role === role);
/** An effect that gives these answers, and after them its usual ones. */
const answers =
  (...outputs) =>
  () =>
    outputs.shift();
const verdicts = (world) =>
  world.rows("run-ended").flatMap(({ run }) => (run.role === "task" ? (run.reason ?? run.outcome) : []));

test("a running and a queued task keep their settings under a daemon with other flags", async () => {
  const world = await startWorld({
    tasks: tasksOf("ab"),
    flags: { verify: "check", retries: 0 },
    script: ({ role }) => (role === "verify" ? fails() : undefined),
  });
  await world.until(runs(world, "task"));
  await world.restart({ flags: { retries: 5 } });
  await world.submit("c", {});
  await world.until(world.allEnded);
  expect(endings(world)).toEqual(["verify", "verify", "succeeded"]);
  expect([..."abc"].map((id) => rolesOf(world, id))).toEqual([["task", "verify"], ["task", "verify"], ["task"]]);
});

describe("the phase", () => {
  test("follows the states", async () => {
    const world = await startWorld({ tasks: tasksOf("a", { ...MERGING, hooks: HOOKS }) });
    await world.wait(10_000);
    const phases = world.rows("loop-phase").map(({ phase }) => phase);
    expect(phases.join(" ")).toMatch(/^(idle )?preflight task verify land hook idle$/);
  });

  test.each([
    ["setup", "preflight", "working"],
    ["task", "task", "working"],
    ["verify", "verify", "gating"],
    ["afterSuccess", "hook", "closing"],
  ])("during the %s run is %s, before and straight after a restart", async (role, phase, stage) => {
    const world = await startWorld({ tasks: tasksOf("a", { ...MERGING, hooks: HOOKS }) });
    await world.until(runs(world, role));
    expect([world.recorder.heartbeat.phase, world.task("a").facts.stage]).toEqual([phase, stage]);
    const rows = world.rows("loop-phase").length;
    await world.restart();
    expect([world.recorder.heartbeat.phase, world.task("a").facts.stage]).toEqual([phase, stage]);
    await world.until(world.allEnded);
    expect(world.rows("loop-phase")[rows].phase).toBe(phase);
    expect(rolesOf(world, "a")).toEqual(["setup", "task", "verify", "afterSuccess"]);
  });
});

test("a kill -9 after any turn repeats no run, and each is announced once", async () => {
  const story = {
    tasks: tasksOf("a", { ...MERGING, retries: 1, hooks: HOOKS }),
    script: ({ role, attempt }) => (role === "verify" && attempt === 1 ? fails() : undefined),
  };
  for (let [turn, restarted] = [0, true]; restarted; turn++) {
    const world = await startWorld(story);
    restarted = false;
    await world.until(world.allEnded, async (step) => {
      if (step !== turn) return;
      restarted = true;
      await world.restart();
    });
    expect([rolesOf(world, "a"), verdicts(world), world.target], `turn ${turn}`).toEqual([
      ["setup", "task", "verify", "verify", "task", "verify", "afterSuccess"],
      ["verify", "succeeded"],
      ["a"],
    ]);
  }
});

describe("a failed check", () => {
  test("that ran beside another is run again alone, at no cost to the task", async () => {
    const world = await startWorld({
      tasks: tasksOf("abc", { verify: "check", retries: 0 }),
      concurrency: 3,
      script: ({ role, taskId }, { processes }) => {
        if (role === "task") return succeeds({ a: 1000, b: 1200, c: 4000 }[taskId]);
        // The port is taken.
        return processes.alive().some(({ run }) => run.role === "verify") ? fails(1, 100) : { exitMs: 5000 };
      },
    });
    await world.until(world.allEnded);
    expect(endings(world)).toEqual(["succeeded", "succeeded", "succeeded"]);
    expect([..."abc"].map((id) => world.processesOf(id, "verify").length)).toEqual([1, 2, 1]);
    expect(verdicts(world)).toEqual(["succeeded", "succeeded", "succeeded"]);
  });

  test("that fails alone too counts", async () => {
    const world = await startWorld({
      tasks: tasksOf("ab", { verify: "check", retries: 0 }),
      concurrency: 2,
      script: ({ role }) => (role === "verify" ? fails() : undefined),
    });
    await world.until(world.allEnded);
    expect(verdicts(world)).toEqual(["verify", "verify"]);
    expect([..."ab"].map((id) => world.processesOf(id, "verify").length)).toEqual([2, 2]);
  });

  test.each([
    ["is red without the change too", 1, 1, "red-target", 2],
    ["is green without the change", 1, 0, undefined, 2],
    ["fails in another way without the change", 1, 2, undefined, 2],
    ["cannot run at all", 127, 127, "check-cannot-run", 1],
    ["cannot run because of the change", 127, 0, undefined, 2],
  ])("that %s is named as such", async (_, withChange, without, cause, attempts) => {
    const world = await startWorld({
      tasks: tasksOf("a", { ...MERGING, retries: 1 }),
      loop: loopOf("queue"),
      script: ({ role }) => ({ verify: fails(withChange), baseline: fails(without) })[role],
    });
    await world.until(world.loopEnded);
    expect(world.view("a")).toMatchObject({
      reason: "verify",
      cause: cause ?? null,
      workFinished: cause !== undefined,
    });
    expect(world.attemptsOf("a")).toHaveLength(attempts);
    expect(world.processesOf("a").at(-1).run).toMatchObject({ role: "baseline", cwd: "/scratch" });
  });
});

test("the check decides when an agent gives a good result and then exits 1", async () => {
  const world = await startWorld({
    tasks: { a: { verify: "check", retries: 0 }, b: { retries: 0 } },
    script: ({ role }) => (role === "task" ? { ...succeeds(), exitCode: 1 } : undefined),
  });
  await world.until(world.allEnded);
  expect(endings(world)).toEqual(["succeeded", "exit"]);
});

test.each([
  ["is tried once more, whatever its retries", [collected([])], "succeeded", 2],
  ["twice fails", [collected([]), collected([])], "no-change", 2],
  ["and was denied a call fails at once", [collected([], { denied: true })], "no-change", 1],
])("a task that changes nothing %s", async (_, inspections, ending, attempts) => {
  const retries = ending === "succeeded" ? 0 : 3;
  const world = await startWorld({
    tasks: tasksOf("a", { ...MERGING, retries }),
    effects: { collect: answers(...inspections) },
  });
  await world.until(world.allEnded);
  expect([endings(world), world.attemptsOf("a").length]).toEqual([[ending], attempts]);
  expect(world.target).toEqual(ending === "succeeded" ? ["a"] : []);
  expect(verdicts(world)).toHaveLength(attempts);
});

test.each([
  ["goes back to the agent, at no cost to its retries", {}, undefined, "succeeded", ["task", "task", "verify"]],
  ["that the agent leaves uses a retry", {}, "unresolved", "conflict", ["task"]],
  ["ends a plain command", { agent: "command", command: ["true"] }, undefined, "conflict", ["task"]],
])("a conflict %s", async (_, request, cause, ending, roles) => {
  const world = await startWorld({
    tasks: tasksOf("a", { ...MERGING, ...request }),
    effects: {
      collect: answers({ ...collected(), ending: { status: "failed", reason: "conflict", cause, detail: "" } }),
    },
  });
  await world.until(world.allEnded);
  expect([endings(world), rolesOf(world, "a")]).toEqual([[ending], roles]);
});

test.each([
  ["longer than the back-off is retried at once", "20s", [20, 20]],
  ["shorter than the back-off waits for the rest of it", "1s", [5, 10]],
])("a wedge that was %s", async (_, firstToken, [earliest, latest]) => {
  const world = await startWorld({
    tasks: tasksOf("a", { retries: 1, backoff: "10s", budgets: { firstToken } }),
    script: ({ attempt }) => (attempt === 1 ? {} : undefined),
  });
  await world.until(world.allEnded);
  const retriedAt = Math.round(world.attemptsOf("a")[1].startedAt / 1000);
  expect(retriedAt).toBeGreaterThanOrEqual(earliest);
  expect(retriedAt).toBeLessThanOrEqual(latest);
});

describe("trouble at the provider", () => {
  test("an outage parks the agent for longer each time, through a restart, and uses no retry", async () => {
    const world = await startWorld({
      tasks: tasksOf("ab", { retries: 0, backoff: "4s" }),
      script: (_, { processes }) =>
        processes.all.size < 3 ? failsWith({ reason: "provider", kind: "outage" }) : undefined,
    });
    await world.wait(8000);
    expect(world.recorder.heartbeat.phase).toBe("parked");
    await world.restart();
    await world.until(world.allEnded);
    expect(endings(world)).toEqual(["succeeded", "succeeded"]);
    const starts = world.attemptsOf("a").map(({ startedAt }) => Math.round(startedAt / 1000));
    expect([starts, world.saved.parks]).toEqual([[0, 4, 9, 15], {}]);
  });

  test.each([
    ["from an agent that has worked gets one later trial", "ab", 1, "succeeded", 2],
    ["that comes again is final", "ab", 9, "auth", 2],
    ["from an agent that never worked is final", "b", 1, "auth", 1],
  ])("a rejected login %s", async (_, ids, rejections, ending, attempts) => {
    const world = await startWorld({
      tasks: tasksOf(ids, { retries: 3 }),
      script: ({ taskId, attempt }) =>
        taskId === "b" && attempt <= rejections ? failsWith({ reason: "auth" }) : undefined,
    });
    await world.until(world.allEnded);
    expect([endings(world).at(-1), world.attemptsOf("b").length]).toEqual([ending, attempts]);
    expect(world.rows("parked")).toHaveLength(attempts - 1);
  });
});

describe("a retry", () => {
  async function withFinishedWork(script) {
    const effects = { land: answers({ why: "failed", detail: "git refused" }) };
    const world = await startWorld({ tasks: tasksOf("a", MERGING), effects, script });
    await world.until(world.allEnded);
    expect(endings(world)).toEqual(["land"]);
    world.retry("a");
    await world.until(world.allEnded);
    return world;
  }

  test("of finished work checks and lands it with no agent", async () => {
    const world = await withFinishedWork();
    expect([rolesOf(world, "a"), world.target]).toEqual([["task", "verify", "verify"], ["a"]]);
    expect(verdicts(world)).toEqual(["succeeded"]);
  });

  test("of finished work that now fails its check goes back to the agent", async () => {
    const world = await withFinishedWork((_, { processes }) =>
      [2, 3].includes(processes.all.size) ? fails() : undefined,
    );
    expect([rolesOf(world, "a"), world.target]).toEqual([
      ["task", "verify", "verify", "verify", "task", "verify"],
      ["a"],
    ]);
  });

  test("of a task of `run` takes a slot, though its first try took none", async () => {
    const world = await startWorld({ script: ({ taskId }) => (taskId === "a" ? fails(1, 100) : succeeds(5000)) });
    await world.submit("b", {});
    await world.until(runs(world, "task"));
    await world.submit("a", { now: true });
    await world.until(() => world.task("a").endedAt);
    expect(world.task("b").status).toBe("running");
    world.retry("a");
    await world.submit("c", {});
    await world.until(world.allEnded, () => expect(world.processes.alive().length).toBeLessThan(2));
    expect(world.attemptsOf("a")).toHaveLength(2);
  });
});

describe("a task that is taken over", () => {
  async function beingTakenOver() {
    const world = await startWorld({
      tasks: tasksOf("ab", MERGING),
      script: ({ role, taskId }) => (role === "task" && taskId === "a" ? { prints: [[1, says.text]] } : undefined),
    });
    await world.wait(500);
    world.takenOver.add("a");
    world.actor("a").send(CANCEL);
    return world;
  }

  test("keeps its slot through a restart, refuses a cancel, and obeys a stop", async () => {
    const world = await beingTakenOver();
    await world.wait(5000);
    await world.restart();
    expect(world.actor("a").getSnapshot().can(CANCEL)).toBe(false);
    world.actor("a").send(CANCEL);
    await world.wait(5000);
    expect([endings(world), world.recorder.heartbeat.phase]).toEqual([["running", "queued"], "paused"]);
    world.actor("a").send(order("cancelled"));
    await world.until(world.allEnded);
    expect(endings(world)).toEqual(["cancelled", "succeeded"]);
  });

  test("has the person's work checked and landed once it is handed back and retried", async () => {
    const world = await beingTakenOver();
    await world.wait(5000);
    world.takenOver.delete("a");
    await world.until(world.allEnded);
    world.retry("a");
    await world.until(world.allEnded);
    expect([rolesOf(world, "a").filter((role) => role === "task"), world.target]).toEqual([["task"], ["b", "a"]]);
  });
});
