// A loop's rules and its clock, in simulated time.

import { describe, expect, test } from "vitest";
import { VirtualClock } from "../../src/inspect/virtual-clock.ts";
import { resolveLoop, rulesOnResume } from "../../src/settings/loop.ts";
import { mergeQueueOf } from "../../src/status/merge-queue.ts";
import { loopOf, says } from "./support/facts.js";
import { endings, startWorld, succeeds, tasksOf } from "./support/stories.js";

/** A loop over a plan, with the rules that these settings give it. */
const planWith = (settings = {}) =>
  loopOf("plan", resolveLoop({ plan: "PLAN.md", ...settings }, {}, {}, "/", { epoch: Date.now() }).rules);
const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const stopOf = (world) => world.saved.loop.stop;

describe("a plan runs to its end", () => {
  const hard = ({ role }) => role === "task" && { prints: [[10, says.text]], exitMs: 20, exitCode: 1 };
  const dies = () => ({ exitMs: 10, exitCode: 1 });

  test.each([
    ["goes on past hard items", {}, {}, hard, 5],
    ["stops for hard items under --max-failures", { maxFailures: 3 }, {}, hard, 3],
    ["stops for a setup that always fails", {}, { hooks: { setup: "install" } }, dies, 3],
    ["stops for an agent that dies before its model answers", {}, {}, dies, 3],
    ["goes on if a hard item comes between those", {}, {}, (run) => (run.taskId === "c" ? hard(run) : dies()), 5],
  ])("it %s", async (_, settings, request, script, failed) => {
    const world = await startWorld({ loop: planWith(settings), tasks: tasksOf("abcde", request), script });
    await world.until(world.loopEnded);
    expect(stopOf(world).stopped).toBe("failures");
    expect(endings(world).filter((ending) => ending !== "queued")).toHaveLength(failed);
  });

  test("only a repeated prompt has a limit on iterations by default", () => {
    const limitOf = (request) => resolveLoop(request, {}, {}, "/", { epoch: 0 }).rules.iterations;
    const requests = [{ prompt: "Go." }, { plan: "P.md" }, { source: "list" }, {}, { plan: "P.md", maxIterations: 7 }];
    expect(requests.map(limitOf)).toEqual([50, null, null, null, 7]);
  });
});

describe("a task that the merge queue sends back while the slots are full", () => {
  /** "a" is red once. By then "b" and "c" have the two slots, and "d" waits for one. */
  async function sentBack() {
    const script = ({ role, taskId, attempt }) => {
      if (role === "task") return succeeds(taskId === "a" ? 1000 : (taskId === "b" ? 1 : 2) * MINUTE);
      return { exitMs: 1000, exitCode: taskId === "a" && attempt === 1 ? 1 : 0 };
    };
    const tasks = tasksOf("abcd", { verify: "check", land: "merge", retries: 1 });
    const world = await startWorld({ loop: planWith(), concurrency: 2, tasks, script });
    await world.wait(MINUTE / 2);
    expect([..."abcd"].map((id) => world.attemptsOf(id).length)).toEqual([1, 1, 1, 0]);
    return world;
  }

  test("has the next free slot, over a restart too", async () => {
    const world = await sentBack();
    await world.restart();
    expect(mergeQueueOf(world.driver.getSnapshot().context)).toMatchObject([
      { taskId: "a", detail: "the check failed on it, and it waits for a free slot for its agent" },
    ]);
    await world.until(world.loopEnded);
    const [again, next] = [world.attemptsOf("a")[1], world.attemptsOf("d")[0]];
    expect(again.startedAt).toBeGreaterThanOrEqual(MINUTE);
    expect(again.startedAt).toBeLessThan(next.startedAt);
    expect(world.target).toEqual(["b", "a", "c", "d"]);
  });

  test("is finished by a loop that is told to stop, as its other running tasks are", async () => {
    const world = await sentBack();
    world.driver.send({ type: "loop.stop", now: false });
    await world.until(world.loopEnded);
    expect([world.target, world.attemptsOf("d")]).toEqual([["b", "a", "c"], []]);
  });
});

describe("times", () => {
  const read = (request, now, zone) => {
    const { startAt, rules } = resolveLoop(request, {}, {}, "/", { epoch: Date.parse(now), zone });
    return [startAt, rules.stopAt].map((time) => time && new Date(time).toISOString().slice(5, 16));
  };

  test.each([
    ["an ordinary night", "23:00", "7am", "2027-01-10T18:00Z", "Europe/Berlin", "01-10T22:00", "01-11T06:00"],
    ["summer time begins", "11 PM", "07:00", "2027-03-27T18:00Z", "Europe/Berlin", "03-27T22:00", "03-28T05:00"],
    ["summer time ends", "23:00", "7am", "2027-11-06T18:00Z", "America/New_York", "11-07T03:00", "11-07T12:00"],
    ["a time that is skipped", "2:30", "12pm", "2027-03-14T01:00Z", "America/New_York", "03-14T07:30", "03-14T16:00"],
    ["a time that comes twice", "2:45", "2:15", "2027-10-30T18:00Z", "Europe/Berlin", "10-31T00:45", "10-31T01:15"],
    ["the stop follows the start", "12am", "7am", "2027-01-10T00:15Z", "Asia/Kathmandu", "01-10T18:15", "01-11T01:15"],
    [
      "full dates",
      "2027-07-01 23:00",
      "2027-07-02T07:00+02",
      "2027-01-10T18:00Z",
      "Europe/London",
      "07-01T22:00",
      "07-02T05:00",
    ],
    ["a start that has passed", "2027-01-01T00:00Z", "7am", "2027-01-10T05:00Z", "UTC", undefined, "01-10T07:00"],
  ])("%s", (_, startAt, stopAt, now, zone, ...expected) => {
    expect(read({ startAt, stopAt }, now, zone)).toEqual(expected);
  });

  test("what cannot be meant is refused", () => {
    const stopping = (stopAt, zone) => () => read({ stopAt }, "2027-01-10T18:00Z", zone);
    for (const text of ["7", "24:00", "13pm", "7:60", "2027-02-30", "2027-13-01T07:00", "8h", ""])
      expect(stopping(text), text).toThrow(/expected a time such as/);
    expect(stopping("2027-01-10T17:00Z")).toThrow(/has passed/);
    expect(stopping("7am", "Mars/Olympus")).toThrow(/Set TZ/);
  });

  test("a stop time replaces the default limit on time, until it has passed", () => {
    const loop = resolveLoop({ stopAt: "7am" }, {}, {}, "/", { epoch: 0, zone: "UTC" });
    expect(rulesOnResume(loop, HOUR)).toMatchObject({ stopAt: 7 * HOUR, timeMs: null });
    expect(rulesOnResume(loop, 8 * HOUR)).toMatchObject({ stopAt: undefined, timeMs: 8 * HOUR });
  });
});

/** Starts a loop over three queued tasks of a plan. `define` gets the time, and gives the loop's rules and start. */
async function night(define, options) {
  const world = await startWorld({
    loop: { ...planWith(), ended: true, stop: { stopped: "done" } },
    tasks: tasksOf("abc", { retries: 2 }),
    ...options,
  });
  const began = world.clock.epoch();
  const { startAt, ...rules } = define(began);
  world.driver.send({
    type: "loop.start",
    loop: loopOf("plan", rules, { startAt, resumed: { ...planWith().resumed, at: began } }),
  });
  await world.wait(0);
  let sleptMs = 0;
  world.clock.epoch = () => VirtualClock.prototype.epoch.call(world.clock) + sleptMs;
  /** The time of day moves on, and no timer does. */
  const suspend = (ms) => (sleptMs += ms);
  return { world, suspend, minutes: () => Math.floor((world.clock.epoch() - began) / MINUTE) };
}

describe("the schedule", () => {
  const endless = () => ({ prints: Array.from({ length: 20 }, (_, at) => [at * MINUTE + 10, says.text]) });

  test("holds over a suspend and a restart, and the wait is not the loop's time", async () => {
    const { world, suspend, minutes } = await night(
      (now) => ({ startAt: now + 3 * HOUR, stopAt: now + 9 * HOUR, timeMs: HOUR }),
      { script: endless },
    );
    await world.wait(MINUTE);
    suspend(177 * MINUTE);
    await world.restart();
    await world.until(() => world.processes.all.size > 0);
    expect(minutes()).toBe(180);

    suspend(359 * MINUTE);
    await world.until(world.loopEnded);
    expect([minutes(), stopOf(world).stopped]).toEqual([540, "stop-at"]);
    expect(world.saved.loop.elapsedMs).toBeLessThan(2 * MINUTE);
    expect(endings(world)).toEqual(["cancelled", "queued", "queued"]);
    expect(world.command("a", { type: "takeUp" })).toBe(true);
  });

  test("a machine that sleeps through the whole night starts nothing when it wakes", async () => {
    const { world, suspend } = await night((now) => ({ startAt: now + HOUR, stopAt: now + 2 * HOUR }));
    suspend(3 * HOUR);
    await world.until(world.loopEnded);
    expect([stopOf(world).stopped, world.processes.all.size]).toEqual(["stop-at", 0]);
  });

  test("near the stop, a failed attempt is not followed by another, and its task is left for the next loop", async () => {
    const script = () => ({ prints: [[10, says.text]], exitMs: 50_000, exitCode: 1 });
    const { world } = await night((now) => ({ stopAt: now + MINUTE }), { script });
    await world.until(world.loopEnded);
    expect([stopOf(world).stopped, world.processes.all.size]).toEqual(["stop-at", 1]);
    world.queues.dropTasksOfLoop("loop");
    expect(world.command("a", { type: "takeUp" })).toBe(true);
  });
});

describe("the reserve", () => {
  /** The first attempt leaves so much of a window used. */
  const using = (usedPercent, resetsInMs) => (_, world) => {
    const resetsAt = new Date(world.clock.epoch() + resetsInMs).toISOString();
    const report = [1, { type: "windows", windows: [{ name: "five_hour", usedPercent, resetsAt }] }];
    return world.processes.all.size === 0 ? { ...succeeds(), prints: [report, ...succeeds().prints] } : undefined;
  };
  const rules = (now) => ({ reserve: 20, stopAt: now + HOUR });
  const agents = (world) => [...world.processes.all.values()].map(({ run }) => run.agent);

  test.each([
    ["is not reached", using(79, 2 * HOUR), "done", 3, 0],
    ["waits for a reset before the stop, over a restart too", using(80, 2 * MINUTE), "done", 3, 2],
    ["stops the loop at once if the reset is after the stop", using(80, 2 * HOUR), "reserve", 1, 0],
  ])("it %s", async (_, script, ...expected) => {
    const { world, minutes } = await night(rules, { script });
    await world.until(() => endings(world)[0] === "succeeded");
    await world.restart();
    await world.until(world.loopEnded);
    expect([stopOf(world).stopped, agents(world).length, minutes()]).toEqual(expected);
  });

  test("it moves the work to the fallback", async () => {
    const { world } = await night(rules, { script: using(90, 2 * HOUR), tasks: tasksOf("abc", { fallback: "codex" }) });
    await world.until(world.loopEnded);
    expect([stopOf(world).stopped, ...agents(world)]).toEqual(["done", "claude", "codex", "codex"]);
  });

  test("it holds back no other work once its loop has stopped", async () => {
    const { world } = await night(rules, { script: using(90, 2 * HOUR) });
    await world.until(world.loopEnded);
    await world.submit("mine", {});
    await world.wait(5000);
    expect(endings(world)).toEqual(["succeeded", "queued", "queued", "succeeded"]);
  });
});
