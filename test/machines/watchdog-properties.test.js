import fc from "fast-check";
import { expect, test } from "vitest";
import { createActor } from "xstate";
import { VirtualClock } from "../../src/inspect/virtual-clock.ts";
import { presentWorker } from "../../src/machines/worker/present.ts";
import { assignmentOf, says } from "./support/facts.js";
import { Processes } from "./support/processes.js";

const RUNS = { seed: 20_261_225, numRuns: 200 };

// Output falls on hundreds of milliseconds, and each budget has a remainder of its own, so no two things tie.
const hundreds = (min, max, remainder = 0) => fc.integer({ min, max }).map((count) => count * 100 + remainder);
const orOff = (limit) => fc.option(limit, { freq: 6 });

const budgets = fc.record({
  firstToken: orOff(hundreds(3, 30, 1)),
  noProgress: orOff(hundreds(5, 30, 2)),
  thinking: orOff(hundreds(1, 20, 3)),
  tool: orOff(hundreds(3, 40, 4)),
  provider: orOff(hundreds(3, 40, 5)),
  blocked: orOff(hundreds(1, 30, 6)),
  linger: orOff(hundreds(0, 20, 7)),
  wall: hundreds(20, 150, 8),
  grace: hundreds(0, 10, 10),
  repeats: orOff(fc.integer({ min: 2, max: 4 })),
  cost: orOff(fc.integer({ min: 1, max: 5 })),
});

const KINDS = ["noise", "text", "thinking", "message", "same", "call", "answer", "retry", "waiting", "cost"];

const lives = fc
  .record({
    budgets,
    steps: fc.array(fc.tuple(hundreds(1, 8), fc.constantFrom(...KINDS), fc.integer({ min: 1, max: 3 })), {
      maxLength: 10,
    }),
    finishes: fc.boolean(),
    exitAfter: fc.option(hundreds(0, 30, 50), { nil: Infinity, freq: 2 }),
    stubborn: fc.boolean(),
  })
  .map(({ steps, finishes, exitAfter, ...rest }) => {
    let ms = 0;
    const said = [
      ...steps.flatMap(([gap, kind, times]) => Array(times).fill([gap, kind])),
      ...(finishes ? [[100, "result"]] : []),
    ];
    const timeline = said.map(([gap, kind]) => {
      ms += gap;
      return { ms, kind };
    });
    return { ...rest, timeline, exitMs: ms + exitAfter };
  });

test("a worker is signalled at the instant that a budget is spent, never before, and is gone within the grace", () => {
  const verdicts = new Set();
  fc.assert(
    fc.property(lives, (life) => {
      verdicts.add(check(life, []));
    }),
    RUNS,
  );
  expect([...verdicts].sort()).toEqual([
    "blocked",
    "cost",
    "exit",
    "first-token",
    "linger",
    "looping",
    "no-progress",
    "provider",
    "thinking",
    "tool",
    "wall",
  ]);
});

test("restarting from the saved facts, at any point, changes neither the verdict nor its time", () => {
  const restarts = fc.array(fc.nat(25), { minLength: 1, maxLength: 8 });
  fc.assert(
    fc.property(lives, restarts, (life, steps) => void check(life, steps)),
    RUNS,
  );
});

function check(life, restarts) {
  const { verdict, ms, finished } = oracle(life);
  const { process, run, journal } = live(life, restarts);
  expect(process.signalledAt).toBe(verdict === "exit" ? undefined : ms);
  expect(process.endsAt).toBe(Math.min(life.exitMs, life.stubborn ? ms + life.budgets.grace : ms));
  const unkilled = finished ? { outcome: "succeeded" } : { outcome: "failed" };
  expect(run.end).toMatchObject(
    ["exit", "linger"].includes(verdict) ? unkilled : { outcome: "killed", reason: verdict },
  );

  const moves = journal.filter(({ event }) => event === "transition");
  expect(moves.map(({ from }) => from)).toEqual([null, ...moves.slice(0, -1).map(({ to }) => to)]);
  expect(moves.at(-1).to).toBe(verdict === "exit" ? "exited" : "killed");
  return verdict;
}

/** Runs a real worker, and replaces it with one made from its saved facts after each of these numbers of timers. */
function live({ budgets, timeline, exitMs, stubborn }, restarts) {
  const clock = new VirtualClock();
  const processes = new Processes(clock, () => ({ prints: printsOf(timeline), exitMs, stubborn }));
  const journal = [];
  let saved = null;
  const machine = processes.worker({
    record: (_, row) => journal.push(row),
    save(_, run) {
      saved = run;
    },
  });
  const assignment = assignmentOf(budgets, { watchdog: { tick: "1730ms" } });
  const start = () => createActor(machine, { clock, input: { ...assignment, time: clock, saved } }).start();
  let worker = start();
  for (let step = 0; worker.getSnapshot().status === "active" && clock.now() < 60_000; step++) {
    if (restarts.includes(step)) {
      worker.stop();
      worker = start();
    }
    clock.step(Infinity);
  }
  expect(processes.all.size).toBe(1);
  return { process: processes.all.get("run"), run: saved, journal };
}

/** Calls are answered oldest first, and every call and message but `same` is unlike any other. */
function printsOf(timeline) {
  const open = [];
  const eventOf = ({ ms, kind }) => {
    if (kind === "call") return says.call(open[open.push(`call ${ms}`) - 1]);
    if (kind === "answer") return open.length > 0 ? says.answer(open.shift()) : says.noise;
    if (kind === "message" || kind === "same") return says.message(kind === "same" ? "again" : `message ${ms}`);
    return typeof says[kind] === "function" ? says[kind](kind === "cost" ? 1 : undefined) : says[kind];
  };
  return timeline.map((line) => [line.ms, eventOf(line)]);
}

/** The first budget to be spent. It is worked out from the manual's table, and shares no code with the machine. */
function oracle({ budgets, timeline, exitMs }) {
  const open = [];
  const since = {};
  let [sameInRow, spent] = [0, 0];
  const after = (verdict, from, limit) => ({ verdict, ms: from + (limit ?? Infinity), finished: "result" in since });
  const waitingFor = () => {
    if ("result" in since) return [after("linger", since.result, budgets.linger)];
    if ("waiting" in since) return [after("blocked", since.waiting, budgets.blocked)];
    if ("retry" in since) return [after("provider", since.retry, budgets.provider)];
    if (open.length > 0) return [after("tool", open[0], budgets.tool)];
    if (!("progress" in since)) return [after("first-token", 0, budgets.firstToken)];
    return [
      after("no-progress", since.progress, budgets.noProgress),
      after("thinking", since.thinking ?? Infinity, budgets.thinking),
    ];
  };
  const next = () =>
    [...waitingFor(), after("result" in since ? "linger" : "wall", 0, budgets.wall), after("exit", 0, exitMs)].reduce(
      (first, other) => (other.ms < first.ms ? other : first),
    );

  for (const { ms, kind } of timeline) {
    if (next().ms < ms) break;
    const answered = kind === "answer" && open.shift() !== undefined;
    const whole = answered || ["message", "same", "call"].includes(kind);
    if (kind === "call") open.push(ms);
    if (whole) delete since.retry;
    if (whole || kind === "text") delete since.thinking;
    if (whole || kind === "text" || kind === "thinking") {
      since.progress = ms;
      delete since.waiting;
    }
    if (["thinking", "retry", "waiting", "result"].includes(kind)) since[kind] ??= ms;
    if (answered || kind === "message") sameInRow = 0;
    if (kind === "same" && ++sameInRow === budgets.repeats) return after("looping", ms, 0);
    if (kind === "cost" && ++spent === budgets.cost) return after("cost", ms, 0);
    // A clock that was hidden behind another may have run out meanwhile.
    if (next().ms < ms) return { ...next(), ms };
  }
  return next();
}

const CHECK_BUDGETS = { firstToken: 4000, noProgress: 4000, tool: 60_000, grace: 0 };

/** Runs a command that prints nothing, and restarts its worker at `restartMs`. It also gives the run as shown at 3 s. */
function silent(role, script, { budgets, restartMs } = {}) {
  const clock = new VirtualClock();
  let saved = null;
  const machine = new Processes(clock, () => script).worker({
    save(_, run) {
      saved = run;
    },
  });
  const { spec, launch } = assignmentOf({ ...CHECK_BUDGETS, ...budgets });
  const input = { spec: { ...spec, role, dialect: { like: null } }, launch, time: clock };
  const start = () => createActor(machine, { clock, input: { ...input, saved } }).start();
  let worker = start();
  while (clock.step(3000));
  const shown = presentWorker(worker.getSnapshot(), { now: 3000, epoch: 3000 });
  if (restartMs) {
    worker.stop();
    while (clock.step(restartMs));
    worker = start();
  }
  while (clock.step(200_000));
  return { shown, end: [saved.end.reason, saved.end.ms] };
}

test.each([
  ["a check that works is left to finish", "verify", { busy: [[0, 50_000]], exitMs: 50_000 }, [null, 50_000]],
  ["so is a hook", "afterSuccess", { busy: [[0, 50_000]], exitMs: 50_000 }, [null, 50_000]],
  ["one that works for ever ends at `tool`", "verify", { busy: [[0, Infinity]] }, ["tool", 60_000]],
  ["an idle one ends at its silence budget", "verify", {}, ["first-token", 4000]],
  ["its silence counts from when it last worked", "verify", { busy: [[0, 10_000]] }, ["first-token", 14_000]],
  ["work at the last moment counts", "setup", { busy: [[3900, 9000]], exitMs: 9000 }, [null, 9000]],
  ["any other command keeps its budgets", "task", { busy: [[0, Infinity]] }, ["first-token", 4000]],
])("silent commands: %s", (_, role, script, end) => {
  expect(silent(role, script).end).toEqual(end);
});

test("a working check shows `tool` as its deadline, unless that would shorten its life", () => {
  const script = { busy: [[0, Infinity]] };
  expect(silent("verify", script).shown).toMatchObject({
    evidence: { state: "working" },
    deadline: { budget: "tool" },
  });
  expect(silent("verify", script, { budgets: { tool: 3500 } }).end).toEqual(["first-token", 4000]);
});

test("a working check whose silence budget ran out while no daemon watched is not killed", () => {
  const script = { busy: [[0, 50_000]], exitMs: 50_000 };
  expect(silent("verify", script, { restartMs: 20_000 }).end).toEqual([null, 50_000]);
});
