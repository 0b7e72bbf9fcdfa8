import fc from "fast-check";
import { assert, expect, test } from "vitest";
import { IN_LOOP, jobOf, loopOf, says } from "./support/facts.js";
import { World } from "./support/world.js";

const RUNS = { seed: 20_261_225, numRuns: 40 };
const WALL_MS = 6000;
const COST = 4;

/** What an attempt does, given a length of time. Each dollar is printed alone, so none can overshoot the budget. */
const ATTEMPTS = {
  succeeds: (ms) => ({
    prints: [
      [ms / 2, says.text, says.cost(1)],
      [ms, says.result()],
    ],
    exitMs: ms,
  }),
  fails: (ms) => ({
    prints: [
      [ms / 2, says.text, says.cost(1)],
      [ms, says.cost(1)],
    ],
    exitMs: ms + 1,
    exitCode: 1,
  }),
  silent: () => ({}),
  hangs: (ms) => ({ prints: [[ms, says.text]], stubborn: true }),
  spends: (ms) => ({ prints: [1, 2, 3, 4, 5, 6].map((count) => [(count * ms) / 2, says.text, says.cost(1)]) }),
  limited: (ms, now) => ({
    prints: [[ms / 4, { type: "limit", resetAt: now + 2 * ms }, says.result("rate-limit")]],
    exitMs: ms / 4,
  }),
};

const attempt = (...kinds) =>
  fc.tuple(
    fc.constantFrom(...kinds),
    fc.integer({ min: 1, max: 18 }).map((n) => n * 100),
  );

/** A night's work. Once a task's listed attempts and checks are used up, further ones succeed. */
const nights = (kinds) =>
  fc.record({
    concurrency: fc.integer({ min: 1, max: 3 }),
    tasks: fc.array(
      fc.record({
        attempts: fc.array(attempt(...kinds), { maxLength: 4 }),
        checksFail: fc.array(fc.boolean(), { maxLength: 2 }),
        retries: fc.nat(4),
        land: fc.constantFrom("merge", "merge", "keep"),
        fallback: fc.constantFrom(undefined, undefined, "codex"),
      }),
      { minLength: 2, maxLength: 5 },
    ),
    latencies: fc.array(fc.nat(300), { minLength: 1, maxLength: 5 }),
    restarts: fc.oneof(fc.constant([]), fc.array(fc.nat(100), { minLength: 10, maxLength: 25 })),
  });

test("concurrency, endings and allowances hold through any failures and restarts", () => {
  holds(Object.keys(ATTEMPTS), {
    always: [withinConcurrency],
    atLast: [eachEndsOnce, noNewAllowance],
    tried: [
      ({ processes, tasks }) => processes.alive().length === 3 && tasks.size > 3,
      ({ tasks }) => [...tasks.values()].some(({ facts }) => facts?.attempt > 1 && facts.ending?.reason === "wall"),
      ({ tasks }) => [...tasks.values()].some(({ facts }) => facts?.attempt > 1 && facts.ending?.reason === "cost"),
    ],
  });
});

test("tasks land one at a time, each verified on top of all that landed before it", () => {
  holds(["succeeds"], {
    always: [oneLanding],
    atLast: [landedAsVerified, eachEndsOnce],
    tried: [({ driver }) => driver.getSnapshot().context.landing.length > 1],
  });
});

test("a parked agent starts nothing before its reset, and then a single trial", () => {
  holds(["limited", "limited", "silent", "succeeds"], {
    always: [singleTrial],
    atLast: [eachEndsOnce],
    tried: [(world, { concurrency }) => concurrency > 1 && sinceParked(world).since.length > 1],
  });
});

/** `always` is checked after every timer, and `atLast` when the loop has ended. Each of `tried` must come about. */
function holds(kinds, { always, atLast, tried }) {
  let untried = tried;
  const run = (night) => {
    const world = worldOf(night);
    world.until(world.loopEnded, (step) => {
      if (night.restarts.includes(step)) world.restart();
      for (const check of always) check(world, night);
      untried = untried.filter((happens) => !happens(world, night));
    });
    for (const check of atLast) check(world);
  };
  fc.assert(fc.property(nights(kinds), run), RUNS);
  expect(untried.map(String)).toEqual([]);
}

function withinConcurrency({ processes }, { concurrency }) {
  const owners = processes.alive().map(({ run }) => run.taskId);
  assert(owners.length <= concurrency, "more workers than the concurrency");
  assert(new Set(owners).size === owners.length, "two workers for one task");
}

function eachEndsOnce(world) {
  const { processes, tasks, saved } = world;
  expect(processes.alive()).toEqual([]);
  const ended = world.rows("run-ended").map(({ runId }) => runId);
  expect(ended.sort()).toEqual([...processes.all.keys()].sort());
  const endings = [...tasks.values()].map(({ settled }) => settled);
  expect(endings.map(({ length }) => length)).toEqual(endings.map(() => 1));
  const failed = endings.flat().filter(({ status }) => status !== "succeeded").length;
  expect(saved.loop).toMatchObject({ iterations: tasks.size, failed, open: [] });
  expect(saved.loop.stop.stopped).toBe(failed > 0 ? "failures" : "done");
  expect(saved.loop.usage.costUsd ?? 0).toBe(costOf(world, [...processes.all.values()]));
  expect(saved.loop.elapsedMs).toBeLessThanOrEqual(world.clock.now());
  expect(world.rows("loop-ended")).toHaveLength(1);
}

function noNewAllowance(world) {
  for (const { job } of world.tasks.values()) {
    const attempts = world.attemptsOf(job.id);
    const times = attempts.map(({ signalledAt, endsAt, startedAt }) => (signalledAt ?? endsAt) - startedAt);
    expect(times.reduce((sum, ms) => sum + ms, 0)).toBeLessThanOrEqual(WALL_MS);
    expect(costOf(world, attempts)).toBeLessThanOrEqual(COST);
    expect(attempts.map(({ run }) => run.attempt)).toEqual(attempts.map((_, index) => index + 1));
    expect(attempts.filter(({ kind }) => kind !== "limited").length).toBeLessThanOrEqual(job.retries + 1);
  }
}

function oneLanding({ processes, tasks, merging }) {
  const verifying = processes.alive().filter(({ run }) => tasks.get(run.taskId).facts.step === "reverify");
  assert(merging.size + verifying.length <= 1, "two landings at once");
}

function landedAsVerified({ target, tasks, processes }) {
  const due = [...tasks.values()].filter(
    ({ job, settled }) => job.land === "merge" && settled[0].status === "succeeded",
  );
  expect(target).toEqual(expect.arrayContaining(due.map(({ job }) => job.id)));
  const passed = [...processes.all.values()].filter(({ run, exitCode }) => run.role === "verify" && exitCode === 0);
  const verified = passed.map(({ run, base }) => [run.taskId, base]);
  expect(verified).toEqual(expect.arrayContaining(target.map((taskId, base) => [taskId, base])));
}

function singleTrial(world) {
  const { since, until } = sinceParked(world);
  assert(
    since.every(({ admitted }) => admitted.at >= until),
    "an attempt before the reset",
  );
  if (since.some((process) => world.processes.printed(process).includes(says.text))) return;
  assert(world.processes.alive().filter((process) => since.includes(process)).length <= 1, "two trials at once");
}

function worldOf({ concurrency, tasks, latencies }) {
  const budgets = { firstToken: "2s", noProgress: "2s", grace: "300ms", wall: `${WALL_MS}ms`, cost: COST };
  const jobs = tasks.map(({ retries, land, fallback }, index) =>
    jobOf(String(index), { retries, land, fallback, budgets, verify: "check", backoff: "500ms" }, IN_LOOP),
  );
  const checks = tasks.map(({ checksFail }) => [...checksFail]);
  let effects = 0;
  const world = new World({
    jobs,
    concurrency,
    loop: loopOf("queue"),
    latency: () => latencies[effects++ % latencies.length],
    script({ taskId, role, attempt }) {
      if (role === "verify") return { exitMs: 400, exitCode: checks[taskId].shift() ? 1 : 0 };
      const [kind, ms] = tasks[taskId].attempts[attempt - 1] ?? ["succeeds", 1000];
      return { ...ATTEMPTS[kind](ms, world.clock.now()), kind };
    },
  });
  return world;
}

function costOf({ processes }, some) {
  return some.flatMap((process) => processes.printed(process)).filter(({ type }) => type === "usage").length;
}

/** The attempts that claude was given since it was last parked. */
function sinceParked({ journal, processes }) {
  const row = journal.findLastIndex(({ event, agent }) => event === "parked" && agent === "claude");
  const since = [...processes.all.values()].filter(({ run, admitted }) => run.agent === "claude" && admitted.row > row);
  return row < 0 ? { since: [] } : { since, until: Date.parse(journal[row].until) };
}
