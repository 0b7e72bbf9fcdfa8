import { describe, expect, onTestFinished, test, vi } from "vitest";
import { loopOf, output, says } from "./support/facts.js";
import { CANCEL, endings, limited, startWorld, succeeds, tasksOf } from "./support/stories.js";

test("a late event or timer from attempt 1 is dropped during attempt 2", async () => {
  const world = await startWorld({
    tasks: tasksOf("a", { retries: 1, budgets: { firstToken: "1m" } }),
    script: ({ attempt }) => (attempt === 1 ? { exitMs: 1000, exitCode: 1 } : succeeds(110_000)),
  });
  // Attempt 1's timers stay set, as if they had already been on their way when it ended.
  world.clock.clearTimeout = () => {};
  const warned = vi.spyOn(console, "warn").mockImplementation(() => {});
  onTestFinished(() => warned.mockRestore());
  await world.until(() => world.attemptsOf("a").length === 2);
  const [first, second] = world.attemptsOf("a");
  await world.wait(55_000 + 1);
  first.reports[0](output([says.cost(9), says.result("auth")], 0));
  first.reports[0]({ type: "exit" });
  await world.until(world.allEnded);
  expect(second.signalledAt).toBeUndefined();
  expect(world.task("a").facts).toMatchObject({
    ending: { status: "succeeded" },
    spent: { usage: { costUsd: null } },
  });
  expect(world.rows("run-ended").map(({ run }) => run.reason)).toEqual(["exit", null]);
});

describe("an actor that throws fails its own task, while its siblings go on", () => {
  async function expectContained(breakIt) {
    const world = await startWorld({
      tasks: tasksOf("abc", { retries: 2, watchdog: { tick: "1s" } }),
      concurrency: 2,
      script: ({ taskId }) => (taskId === "a" ? { prints: [[1, says.text]] } : succeeds(5000)),
    });
    await world.wait(500);
    breakIt(world);
    await world.until(world.allEnded);
    await world.wait(5000);
    expect(endings(world)).toEqual(["internal", "succeeded", "succeeded"]);
    expect(world.attemptsOf("a")).toHaveLength(1);
    expect(world.processes.alive()).toEqual([]);
    expect(world.store.runs.unfinished()).toEqual([]);
    expect(world.rows("run-ended")).toHaveLength(3);
    expect(world.rows("warning")).toMatchObject([
      { taskId: "a", detail: expect.stringContaining("a fault in unwedge") },
    ]);
  }

  test("a worker", () =>
    expectContained((world) => world.attemptsOf("a")[0].reports[0]({ type: "output", reading: null })));

  test("a task", () => expectContained((world) => world.actor("a").send({ type: "stop", stop: null })));

  test("a task that throws each time gives up its slot", async () => {
    const world = await startWorld({
      tasks: tasksOf("ab"),
      script: ({ taskId }) => (taskId === "a" ? { exitMs: 10, exitCode: 1 } : undefined),
      effects: { postMortem: () => Promise.reject(new Error("it broke")) },
    });
    await world.until(() => world.task("b").endedAt);
    expect(world.rows("warning")).toHaveLength(2);
    expect(world.task("b").status).toBe("succeeded");
  });

  test("a task that throws while it is in the merge queue gives up its place", async () => {
    const world = await startWorld({
      tasks: tasksOf("ab", { land: "merge", verify: "check", retries: 0 }),
      concurrency: 2,
      effects: {
        openTrial: ({ job }) =>
          job.id === "a" ? Object.defineProperty({}, "setup", { get: () => null.fault }) : undefined,
      },
    });
    await world.until(world.allEnded);
    expect(endings(world)).toEqual(["internal", "succeeded"]);
  });
});

describe("a cancel", () => {
  test("is not undone by the loop's spend", async () => {
    const world = await startWorld({
      tasks: tasksOf("ab", { land: "merge" }),
      concurrency: 2,
      loop: loopOf("queue", { costUsd: 1 }),
      latency: () => 1000,
      script: ({ taskId }) => (taskId === "a" ? succeeds() : { prints: [[1500, says.text, says.cost(2)]] }),
    });
    await world.until(() => world.actor("a")?.getSnapshot().children.collect);
    world.actor("a").send(CANCEL);
    await world.until(world.loopEnded);
    expect(endings(world)).toEqual(["cancelled", "cost"]);
    expect(world.target).toEqual([]);
  });

  test("does not wait for the merge queue's check", async () => {
    const world = await startWorld({
      tasks: tasksOf("abc", { land: "merge", verify: "check", checkConcurrency: 1 }),
      concurrency: 3,
      script: ({ role, taskId }) => (role === "task" ? succeeds(taskId === "c" ? 2000 : 1000) : { exitMs: 60_000 }),
    });
    await world.wait(70_000);
    expect(world.tasks.map(({ facts }) => facts.stage)).toEqual(["closing", "closing", "gating"]);
    world.actor("c").send(CANCEL);
    await world.until(() => world.task("c").endedAt);
    expect(world.clock.now()).toBeLessThan(75_000);
    await world.until(world.allEnded);
    expect(endings(world)).toEqual(["succeeded", "succeeded", "cancelled"]);
  });
});

describe("a parked agent", () => {
  test("gets no second trial from a restart", async () => {
    const world = await startWorld({
      tasks: tasksOf("ab"),
      concurrency: 2,
      saved: { parks: { claude: { until: 0, strikes: 0, trial: null } } },
      script: () => ({}),
    });
    await world.wait(1000);
    await world.restart();
    await world.wait(10_000);
    expect(world.processes.all.size).toBe(1);
  });

  test("gets no second trial before the first one's failure has counted", async () => {
    const world = await startWorld({
      tasks: tasksOf("abc"),
      concurrency: 3,
      saved: { parks: { claude: { until: 0, strikes: 0, trial: null } } },
      script: (_, { clock }) => limited(clock.epoch() + 100_000),
    });
    await world.wait(50_000);
    expect(world.processes.all.size).toBe(1);
  });

  test("opens again though its trial's task went with the last daemon", async () => {
    const saved = { parks: { claude: { until: 0, strikes: 0, trial: "gone" } } };
    const world = await startWorld({ tasks: tasksOf("a"), saved, script: () => succeeds() });
    await world.until(world.allEnded);
    expect(world.saved.parks).toEqual({});
  });

  test("does not wait out the back-off of its trial", async () => {
    const world = await startWorld({
      tasks: tasksOf("ab", { retries: 1, backoff: "10m" }),
      concurrency: 2,
      saved: { parks: { claude: { until: 0, strikes: 0, trial: null } } },
      script: ({ taskId }) => (taskId === "a" ? { exitMs: 100, exitCode: 1 } : succeeds()),
    });
    await world.until(() => world.task("b").endedAt);
    expect(world.attemptsOf("a")).toHaveLength(1);
  });

  test.each([
    ["at work", false, "succeeded"],
    ["interrupted", true, "queued"],
  ])("keeps a transient daemon until the reset and no longer, with its loop %s", async (_, interrupted, status) => {
    const world = await startWorld({
      tasks: tasksOf("a"),
      loop: loopOf("plan"),
      persistent: false,
      script: ({ attempt }, { clock }) => (attempt === 1 ? limited(clock.epoch() + 100_000) : undefined),
    });
    world.driver.send({ type: "queued" });
    await world.wait(5000);
    if (interrupted) world.driver.send({ type: "loop.stop", now: false });
    await world.until(() => world.driver.getSnapshot().status === "done");
    expect(world.clock.now()).toBeLessThan(110_000);
    expect(endings(world)).toEqual([status]);
  });
});

describe("a loop", () => {
  async function withParkedTask(leaseMs) {
    const world = await startWorld({ script: (_, { clock }) => limited(clock.epoch() + 1e6) });
    const claim = world.queues.claim.bind(world.queues);
    world.queues.claim = async (input) => {
      const found = await claim(input);
      return { ...found, claims: found.claims.map((one) => ({ ...one, job: { ...one.job, leaseMs } })) };
    };
    world.driver.send({ type: "pause" });
    await world.submit("a", {});
    world.driver.send({ type: "loop.start", loop: loopOf("queue") });
    world.driver.send({ type: "resume" });
    await world.wait(5000);
    expect(world.task("a")).toMatchObject({ status: "queued", facts: { attempt: 1 } });
    return world;
  }

  test("that stops ends its source command first", async () => {
    const world = await startWorld({
      loop: loopOf("command", { timeMs: 1000 }),
      script: () => ({ stubborn: true }),
    });
    await world.until(world.loopEnded);
    expect(world.processes.alive()).toEqual([]);
    expect(world.rows("run-ended")).toMatchObject([{ run: { role: "source", reason: "cancelled" } }]);
    expect(world.saved.loop.stop.stopped).toBe("max-time");
  });

  test("is not done if a parked task of its own was cancelled", async () => {
    const world = await withParkedTask(null);
    world.command("a", CANCEL);
    await world.until(world.loopEnded);
    expect(world.saved.loop.stop.stopped).toBe("failures");
  });

  test("does not wait for a task that another host has taken", async () => {
    const world = await withParkedTask(90_000);
    world.store.db.commit(() => world.store.tasks.remove("a"));
    await world.until(world.loopEnded);
    expect(world.saved.loop.stop.stopped).toBe("done");
  });

  test("with room for many starts no more than its iterations", async () => {
    const world = await startWorld({
      tasks: tasksOf("abcdefghijklmnop"),
      concurrency: 20,
      loop: loopOf("queue", { iterations: 11 }),
      script: () => succeeds(),
    });
    await world.until(world.loopEnded);
    expect(world.rows("run-ended")).toHaveLength(11);
    expect(world.saved.loop.stop.stopped).toBe("max-iterations");
  });

  test("counts the spend of adopted attempts at once", async () => {
    const world = await startWorld({
      tasks: tasksOf("ab"),
      concurrency: 2,
      loop: loopOf("queue", { costUsd: 3 }),
      script: ({ taskId }) => ({ prints: [[taskId === "a" ? 100 : 50_000, says.text, says.cost(2)]] }),
    });
    await world.wait(40_000);
    await world.restart();
    await world.until(world.loopEnded);
    expect(endings(world)).toEqual(["cost", "cost"]);
    expect(world.clock.now()).toBeLessThan(60_000);
  });

  test("that is resumed during a drain does not keep the daemon", async () => {
    const halted = { ended: true, stop: { stopped: "failures", detail: "too many" } };
    const world = await startWorld({ loop: loopOf("plan", {}, halted) });
    await world.submit("a", { now: true });
    world.driver.send({ type: "drain", now: false });
    expect(world.driver.getSnapshot().can({ type: "loop.resume" })).toBe(false);
    world.driver.send({ type: "loop.resume" });
    await world.until(() => world.driver.getSnapshot().status === "done");
    expect(world.saved.loop).toMatchObject(halted);
    expect(endings(world)).toEqual(["succeeded"]);
  });
});

test("the driver meets no new type of event, however many tasks it runs", async () => {
  const world = await startWorld({
    concurrency: 2,
    script: ({ attempt }, { clock }) => (attempt === 1 ? limited(clock.epoch() + 50) : undefined),
  });
  const types = new Set();
  world.driver.system.inspect(({ type, event }) => type === "@xstate.event" && types.add(event.type));
  const typesAfter = async (ids) => {
    for (const id of ids) await world.submit(id, {});
    await world.until(world.allEnded);
    await world.wait(60_000);
    return [...types];
  };
  const first = await typesAfter("abcd");
  expect(first).toContain("rested");
  expect(await typesAfter("efgh")).toEqual(first);
});
