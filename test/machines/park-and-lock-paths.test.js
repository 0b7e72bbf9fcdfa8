import { assert } from "vitest";
import { createEmptyActor } from "xstate";
import { parkMachine } from "../../src/machines/driver/park.ts";
import { lockMachine } from "../../src/machines/lock.ts";
import { testPaths, when } from "./support/paths.js";

const OUTAGE = { type: "interrupted", agent: "claude", cause: "outage", until: null, detail: "it is down" };
const TRIAL_EVENTS = ["trial.started", "trial.passed", "trial.ended"].flatMap((type) =>
  ["a", "b"].map((taskId) => [`${type} ${taskId}`, { type, taskId }]),
);

const parkedWith = (trial) => ({
  input: (time) => ({ until: trial ? 0 : 1000, strikes: 0, trial, time, driver: createEmptyActor() }),
  moves: { ...Object.fromEntries(TRIAL_EVENTS), outage: when(({ strikes }) => strikes < 2, OUTAGE) },
  view: ({ strikes, trial }) => [strikes, trial],
  holds({ value, context: { until, strikes, trial } }, path) {
    const { now, event } = path.at(-1);
    const before = path.at(-2)?.snapshot;
    if (value === "ready") assert(now >= until, "it is tried before its time");
    if (value !== "open") assert.equal(value === "trial", trial !== null);
    if (value === "open") assert.deepEqual(event, { type: "trial.passed", taskId: trial });
    if (event !== OUTAGE || !before) return;
    assert.equal(value, "parked");
    assert.equal(strikes - before.context.strikes, before.value === "parked" ? 0 : 1);
    assert.equal(until, Math.max(before.context.until, now + Math.round(5000 * 1.25 ** strikes)));
  },
});

testPaths("park", { parked: parkedWith(null), "restarted during a trial": parkedWith("a") }, { machine: parkMachine });

const TASKS = [0, 1, 2].map(() => createEmptyActor());
const numberOf = (task) => TASKS.indexOf(task);
const LOCK_EVENTS = TASKS.flatMap((by, number) => [
  [`${number} asks to share`, { type: "acquire", by, exclusive: false }],
  [`${number} asks for it alone`, { type: "acquire", by, exclusive: true }],
  [`${number} releases`, { type: "release", by }],
]);

const threeTasks = {
  input: () => ({ name: "checks" }),
  moves: Object.fromEntries(LOCK_EVENTS),
  view: ({ holders, waiting }) => [
    holders.map(numberOf).sort(),
    waiting.map(({ by, exclusive }) => [numberOf(by), exclusive]),
  ],
  atRest: ({ value }) => value === "free",
  holds({ value, context: { holders, waiting } }, path) {
    const everyone = [...holders, ...waiting.map(({ by }) => by)];
    assert.equal(new Set(everyone).size, everyone.length);
    assert.equal(value === "free", everyone.length === 0);
    if (value === "exclusive") assert.equal(holders.length, 1);
    if (value === "shared") assert(holders.length > 0 && waiting[0]?.exclusive !== false, "a sharer waits for nothing");

    const { event } = path.at(-1);
    const before = path.at(-2)?.snapshot.context ?? { holders: [], waiting: [] };
    assert.equal(everyone.includes(event.by), event.type === "acquire");
    const queue = before.waiting.filter(({ by }) => by !== event.by);
    if (event.type === "acquire" && !before.holders.includes(event.by)) queue.push(event);
    const granted = queue.filter(({ by }) => holders.includes(by));
    assert(
      granted.every((request, place) => request === queue[place]),
      "one was served out of turn",
    );
    for (const { exclusive } of granted) assert.equal(value, exclusive ? "exclusive" : "shared");
  },
};

testPaths("lock", { "three tasks": threeTasks }, { machine: lockMachine });
