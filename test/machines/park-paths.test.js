import { assert } from "vitest";
import { createEmptyActor } from "xstate";
import { parkMachine } from "../../src/machines/driver/park.ts";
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
