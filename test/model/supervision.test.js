import { describe, expect, onTestFinished, test, vi } from "vitest";
import { IN_LOOP, jobOf, loopOf, order, output, says } from "./support/facts.js";
import { World } from "./support/world.js";

const succeeds = (ms = 1000) => ({
  prints: [
    [ms / 2, says.text],
    [ms, says.result()],
  ],
  exitMs: ms,
});
const limited = (resetAt) => ({ prints: [[10, { type: "limit", resetAt }, says.result("rate-limit")]], exitMs: 10 });
const jobsOf = (ids, request, more) => ids.map((id) => jobOf(id, request, more));
const endings = ({ tasks }) => [...tasks.values()].map(({ settled: [ending] }) => ending.reason ?? ending.status);
const cancel = (world, taskId) => world.driver.send({ ...order("cancelled"), type: "cancel", taskId });

test("a late event or timer from attempt 1 is dropped during attempt 2", () => {
  const world = new World({
    jobs: jobsOf(["a"], { retries: 1, budgets: { firstToken: "1m" } }),
    script: ({ attempt }) => (attempt === 1 ? { exitMs: 1000, exitCode: 1 } : succeeds(110_000)),
  });
  // Attempt 1's timers stay set, as if they had already been on their way when it ended.
  world.clock.clearTimeout = () => {};
  const warned = vi.spyOn(console, "warn").mockImplementation(() => {});
  onTestFinished(() => warned.mockRestore());
  world.until(() => world.attemptsOf("a").length === 2);
  const [first, second] = world.attemptsOf("a");
  world.wait(55_000 + 1);
  first.reports[0](output([says.cost(9), says.result("auth")], 0));
  first.reports[0]({ type: "exit" });
  world.until(world.allEnded);
  expect(second.signalledAt).toBeUndefined();
  expect(world.tasks.get("a").facts).toMatchObject({
    ending: { status: "succeeded" },
    spent: { usage: { costUsd: null } },
  });
  expect(world.rows("run-ended").map(({ run }) => run.reason)).toEqual(["exit", null]);
});

describe("an actor that throws fails its own task, while its siblings go on", () => {
  function troubled(fault) {
    const world = new World({
      jobs: jobsOf(["a", "b", "c"], { retries: 2, watchdog: { tick: "1s" } }),
      concurrency: 2,
      script: ({ taskId }) => (taskId === "a" ? { prints: [[1, says.text]] } : succeeds(5000)),
      fault,
    });
    world.wait(500);
    return world;
  }

  function expectContained(world) {
    world.until(world.allEnded);
    world.wait(5000);
    expect(endings(world)).toEqual(["internal", "succeeded", "succeeded"]);
    expect(world.attemptsOf("a")).toHaveLength(1);
    expect(world.processes.alive()).toEqual([]);
    expect([...world.runs.values()].filter(({ end }) => !end)).toEqual([]);
    expect(world.rows("warning")).toMatchObject([
      { taskId: "a", detail: expect.stringContaining("a fault in unwedge") },
    ]);
  }

  test("a worker", () => {
    const world = troubled(() => {});
    world.attemptsOf("a")[0].reports[0]({ type: "output", reading: null });
    expectContained(world);
  });

  test("an iteration", () => {
    let armed = false;
    const world = troubled((taskId) => {
      if (!armed || taskId !== "a") return;
      armed = false;
      throw new Error("it broke");
    });
    armed = true;
    cancel(world, "a");
    expectContained(world);
  });

  test("an iteration that throws each time gives up its slot", () => {
    const fault = (taskId) => {
      if (taskId === "a") throw new Error("it broke");
    };
    const world = new World({ jobs: jobsOf(["a", "b"]), script: () => succeeds(), fault });
    world.until(() => world.tasks.get("b").status === "ended");
    expect(world.rows("warning")).toHaveLength(2);
    expect(world.tasks.get("b").settled).toMatchObject([{ status: "succeeded" }]);
  });
});

describe("a cancel", () => {
  test("is not undone by the loop's spend", () => {
    const world = new World({
      jobs: jobsOf(["a", "b"], { land: "merge" }, IN_LOOP),
      concurrency: 2,
      loop: loopOf("queue", { costUsd: 1 }),
      latency: () => 1000,
      script: ({ taskId }) => (taskId === "a" ? succeeds() : { prints: [[1500, says.text, says.cost(2)]] }),
    });
    world.until(() => world.tasks.get("a").facts?.step === "land");
    cancel(world, "a");
    world.until(world.loopEnded);
    expect(endings(world)).toEqual(["cancelled", "cost"]);
    expect(world.target).toEqual([]);
  });

  test("does not wait for the task's turn to land", () => {
    const world = new World({
      jobs: jobsOf(["a", "b", "c"], { land: "merge", verify: "check" }),
      concurrency: 3,
      script: ({ role, taskId }) => (role === "task" ? succeeds(taskId === "c" ? 2000 : 1000) : { exitMs: 60_000 }),
    });
    world.wait(70_000);
    expect(world.driver.getSnapshot().context.landing).toEqual(["b", "c"]);
    cancel(world, "c");
    world.until(() => world.tasks.get("c").status === "ended");
    expect(world.target).toEqual(["a"]);
    world.until(world.allEnded);
    expect(endings(world)).toEqual(["succeeded", "succeeded", "cancelled"]);
  });
});

describe("a parked agent", () => {
  test("gets no second trial from a restart", () => {
    const world = new World({
      jobs: jobsOf(["a", "b"]),
      concurrency: 2,
      saved: { parks: { claude: { until: 0, strikes: 0, trial: null } } },
      script: () => ({}),
    });
    world.wait(1000);
    world.restart();
    world.wait(10_000);
    expect(world.processes.all.size).toBe(1);
  });

  test("opens again though its trial's task went with the last daemon", () => {
    const saved = { parks: { claude: { until: 0, strikes: 0, trial: "gone" } } };
    const world = new World({ jobs: jobsOf(["a"]), saved, script: () => succeeds() });
    world.until(world.allEnded);
    expect(world.saved.parks).toEqual({});
  });

  test("does not wait out the back-off of its trial", () => {
    const world = new World({
      jobs: jobsOf(["a", "b"], { retries: 1, backoff: "10m" }),
      concurrency: 2,
      saved: { parks: { claude: { until: 0, strikes: 0, trial: null } } },
      script: ({ taskId }) => (taskId === "a" ? { exitMs: 100, exitCode: 1 } : succeeds()),
    });
    world.until(() => world.tasks.get("b").status === "ended");
    expect(world.attemptsOf("a")).toHaveLength(1);
  });

  test("keeps a transient daemon until the reset, and no longer", () => {
    const script = ({ attempt }) => (attempt === 1 ? limited(100_000) : succeeds());
    const [waiting, halted] = [0, 1].map(
      () => new World({ jobs: jobsOf(["a"], {}, IN_LOOP), loop: loopOf("plan"), lasting: false, script }),
    );
    for (const world of [waiting, halted]) {
      world.driver.send({ type: "queued" });
      world.wait(5000);
      if (world === halted) world.driver.send({ type: "loop.stop", now: false });
      world.until(() => world.driver.getSnapshot().status === "done");
      expect(world.clock.now()).toBeLessThan(110_000);
    }
    expect([waiting, halted].map(({ tasks }) => tasks.get("a").status)).toEqual(["ended", "queued"]);
  });
});

describe("a loop", () => {
  const parked = (more) => {
    const script = () => limited(1e6);
    const world = new World({ jobs: jobsOf(["a"], {}, { ...IN_LOOP, ...more }), loop: loopOf("queue"), script });
    world.wait(5000);
    expect(world.tasks.get("a").status).toBe("queued");
    return world;
  };

  test("that stops ends its source command first", () => {
    const world = new World({
      jobs: [],
      loop: loopOf("command", { timeMs: 1000 }),
      script: () => ({ stubborn: true }),
    });
    world.until(world.loopEnded);
    expect(world.processes.alive()).toEqual([]);
    expect(world.rows("run-ended")).toMatchObject([{ run: { role: "source", reason: "cancelled" } }]);
    expect(world.saved.loop.stop.stopped).toBe("max-time");
  });

  test("is not done if a parked task of its own was cancelled", () => {
    const world = parked();
    world.tasks.get("a").status = "ended";
    world.driver.send({ type: "withdrawn", taskId: "a" });
    world.until(world.loopEnded);
    expect(world.saved.loop.stop.stopped).toBe("failures");
  });

  test("does not wait for a task that another host has taken", () => {
    const world = parked({ leaseMs: 90_000 });
    world.tasks.delete("a");
    world.until(world.loopEnded);
    expect(world.saved.loop.stop.stopped).toBe("done");
  });

  test("with room for many starts no more than its iterations", () => {
    const world = new World({
      jobs: jobsOf([..."abcdefghijklmnop"], {}, IN_LOOP),
      concurrency: 20,
      loop: loopOf("queue", { iterations: 11 }),
      script: () => succeeds(),
    });
    world.until(world.loopEnded);
    expect(world.rows("run-ended")).toHaveLength(11);
    expect(world.saved.loop.stop.stopped).toBe("max-iterations");
  });

  test("counts the spend of adopted attempts at once", () => {
    const world = new World({
      jobs: jobsOf(["a", "b"], {}, IN_LOOP),
      concurrency: 2,
      loop: loopOf("queue", { costUsd: 3 }),
      script: ({ taskId }) => ({ prints: [[taskId === "a" ? 100 : 50_000, says.text, says.cost(2)]] }),
    });
    world.wait(40_000);
    world.restart();
    world.until(world.loopEnded);
    expect(endings(world)).toEqual(["cost", "cost"]);
    expect(world.clock.now()).toBeLessThan(60_000);
  });

  test("that is resumed during a drain does not keep the daemon", () => {
    const halted = { ended: true, stop: { stopped: "failures", detail: "too many" } };
    const world = new World({ jobs: jobsOf(["a"]), loop: loopOf("plan", {}, halted), script: () => succeeds() });
    world.driver.send({ type: "start", claim: world.tasks.get("a") });
    world.driver.send({ type: "drain", now: false });
    world.driver.send({ type: "resume" });
    world.until(() => world.driver.getSnapshot().status === "done");
    expect(world.saved.loop).toMatchObject({ ended: true, stop: { stopped: "cancelled" } });
  });
});
