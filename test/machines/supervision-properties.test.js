import fc from "fast-check";
import { assert, expect, test } from "vitest";
import { loopNow } from "../../src/machines/driver/context.ts";
import { runEndedRow } from "../../src/machines/worker/present.ts";
import { loopOf, says } from "./support/facts.js";
import { World } from "./support/world.js";

/** Each restart reopens the database, so most nights are left to test/full/nights.test.js. */
const RUNS = { seed: 20_261_225, numRuns: Number(process.env.NIGHTS ?? 5) };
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
        checksFail: fc.array(fc.boolean(), { maxLength: 3 }),
        retries: fc.nat(4),
        land: fc.constantFrom("merge", "merge", "keep"),
        fallback: fc.constantFrom(undefined, undefined, "codex"),
      }),
      { minLength: 2, maxLength: 5 },
    ),
    latencies: fc.array(fc.nat(300), { minLength: 1, maxLength: 5 }),
    restarts: fc.oneof(fc.constant([]), fc.array(fc.nat(100), { minLength: 10, maxLength: 25 })),
  });

/** A night that is tried first, so that even a few nights meet what a property is about. */
const nightOf = (...tasks) => ({
  concurrency: 3,
  tasks: tasks.map((task) => ({ attempts: [], checksFail: [], retries: 2, land: "merge", ...task })),
  latencies: [50],
  restarts: [],
});

test("concurrency, endings and allowances hold through any failures and restarts", async () => {
  await holds(Object.keys(ATTEMPTS), {
    first: {
      ...nightOf(
        { attempts: Array(2).fill(["hangs", 1800]) },
        {
          attempts: [
            ["fails", 400],
            ["spends", 400],
          ],
        },
        {},
        {},
      ),
      restarts: [10, 30, 50, 70],
    },
    always: [withinConcurrency],
    atLast: [eachEndsOnce, eachRunAnnouncedOnce, noNewAllowance],
    tried: [
      ({ processes }, { tasks }) => processes.alive().length === 3 && tasks.length > 3,
      retriedUntil("wall"),
      retriedUntil("cost"),
    ],
  });
});

test("the target moves only to commits that have passed the check", async () => {
  await holds(["succeeds"], {
    first: nightOf({}, {}, { checksFail: [true, true, true] }),
    always: [],
    atLast: [landedAsVerified, eachEndsOnce, eachRunAnnouncedOnce],
    tried: [
      ({ processes }) => processes.alive().filter(({ run }) => run.role === "verify").length > 1,
      (world) => world.rows("run-ended").some(({ run }) => run.reason === "verify"),
    ],
  });
});

test("a parked agent starts nothing before its reset, and then a single trial", async () => {
  await holds(["limited", "limited", "silent", "succeeds"], {
    first: nightOf(
      {
        attempts: [
          ["limited", 400],
          ["silent", 100],
        ],
      },
      { attempts: [["limited", 400]] },
      {},
      {},
    ),
    always: [singleTrial],
    atLast: [eachEndsOnce, eachRunAnnouncedOnce],
    tried: [(world, { concurrency }) => concurrency > 1 && sinceParked(world).since.length > 1],
  });
});

/** `always` is checked after every timer, and `atLast` when the loop has ended. Each of `tried` must come about. */
async function holds(kinds, { first, always, atLast, tried }) {
  let untried = tried;
  const run = async (night) => {
    const world = await worldOf(night);
    try {
      await world.until(
        () => world.rows("loop-ended").length > 0,
        async (step) => {
          if (night.restarts.includes(step)) await world.restart();
          for (const check of always) check(world, night);
          untried = untried.filter((happens) => !happens(world, night));
        },
      );
      for (const check of atLast) check(world);
    } finally {
      world.dispose();
    }
  };
  await fc.assert(fc.asyncProperty(nights(kinds), run), { ...RUNS, examples: [[first]] });
  expect(untried.map(String)).toEqual([]);
}

function retriedUntil(reason) {
  return (world) => world.rows("run-ended").some(({ run }) => run.attempt > 1 && run.reason === reason);
}

function withinConcurrency({ processes }, { concurrency }) {
  const owners = processes.alive().map(({ run }) => run.taskId);
  const count = (...roles) => processes.alive().filter(({ run }) => roles.includes(run.role)).length;
  assert(count("task") <= concurrency, "more agents than the concurrency");
  assert(count("verify", "baseline") <= concurrency, "more checks than the concurrency");
  assert(new Set(owners).size === owners.length, "two workers for one task");
}

function eachEndsOnce(world) {
  const { processes, tasks, saved } = world;
  expect(processes.alive()).toEqual([]);
  expect(tasks.map(({ status }) => status)).toEqual(tasks.map(({ facts }) => facts.ending.status));
  const announced = world.rows("task").flatMap(({ taskId, status }) => (/queued|running/.test(status) ? [] : taskId));
  expect(announced.sort()).toEqual(tasks.map(({ id }) => id));
  const failed = tasks.filter(({ status }) => status !== "succeeded").map(({ id }) => id);
  expect(saved.loop).toMatchObject({ iterations: tasks.length, open: [] });
  const { tally } = loopNow(world.driver.getSnapshot().context);
  expect([tally.failed, tally.succeeded]).toEqual([failed.length, tasks.length - failed.length]);
  expect(saved.loop.stop.stopped).toBe(failed.length > 0 ? "failures" : "done");
  expect(tally.usage.costUsd ?? 0).toBe(costOf(world, [...processes.all.values()]));
  expect(saved.loop.elapsedMs).toBeLessThanOrEqual(world.clock.now());
  expect(world.rows("loop-ended")).toHaveLength(1);
}

function eachRunAnnouncedOnce(world) {
  const rows = world.rows("run-ended");
  expect(rows.map(({ runId }) => runId).sort()).toEqual([...world.processes.all.keys()].sort());
  expect(rows.map(({ run }) => run)).toEqual(rows.map(({ runId }) => runEndedRow(world.store.runs.get(runId)).run));
}

function noNewAllowance(world) {
  for (const { id } of world.tasks) {
    const job = world.store.tasks.job(id);
    const attempts = world.attemptsOf(job.id);
    const times = attempts.map(({ signalledAt, endsAt, startedAt }) => (signalledAt ?? endsAt) - startedAt);
    expect(times.reduce((sum, ms) => sum + ms, 0)).toBeLessThanOrEqual(WALL_MS);
    expect(costOf(world, attempts)).toBeLessThanOrEqual(COST);
    expect(attempts.map(({ run }) => run.attempt)).toEqual(attempts.map((_, index) => index + 1));
    expect(attempts.filter(({ kind }) => kind !== "limited").length).toBeLessThanOrEqual(job.retries + 1);
  }
}

function landedAsVerified({ target, moves, tasks, processes, store }) {
  const due = tasks.filter(({ id, status }) => store.tasks.job(id).land === "merge" && status === "succeeded");
  expect(target.toSorted()).toEqual(due.map(({ id }) => id));
  const passed = [...processes.all.values()].filter(({ run, exitCode }) => run.role === "verify" && exitCode === 0);
  expect(passed.map(({ on }) => on)).toEqual(expect.arrayContaining(moves));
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
  const shared = { budgets, verify: "check", backoff: "500ms" };
  const requests = tasks.map(({ retries, land, fallback }) => ({ retries, land, fallback, ...shared }));
  const checks = tasks.map(({ checksFail }) => [...checksFail]);
  let effects = 0;
  return World.start({
    tasks: { ...requests },
    concurrency,
    loop: loopOf("queue"),
    latency: () => latencies[effects++ % latencies.length],
    script({ taskId, role, attempt }, { clock }) {
      if (role === "baseline") return { exitMs: 400 };
      if (role === "verify") return { exitMs: 400, exitCode: checks[taskId].shift() ? 1 : 0 };
      const [kind, ms] = tasks[taskId].attempts[attempt - 1] ?? ["succeeds", 1000];
      return { ...ATTEMPTS[kind](ms, clock.epoch()), kind };
    },
  });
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
