import { describe, expect, test } from "vitest";
import { createActor } from "xstate";
import { VirtualClock } from "../../src/inspect/virtual-clock.ts";
import { presentRun } from "../../src/machines/worker/present.ts";
import { resolveBudgets } from "../../src/settings/resolve.ts";
import { effect } from "./support/effect.js";
import { assignmentOf, says } from "./support/facts.js";
import { Processes } from "./support/processes.js";

const MINUTE = 60_000;

/** A worker under the default budgets. `prints` and `at` count in minutes. */
function watch(prints, { exitMs, action, budgets, workspace = () => null } = {}) {
  const clock = new VirtualClock();
  const script = { prints: prints.map(([minutes, ...events]) => [minutes * MINUTE, ...events]), exitMs };
  const processes = new Processes(clock, () => script);
  const journal = [];
  const machine = processes.worker(
    { record: (_, row) => journal.push(row) },
    { fingerprint: effect((_, { resolve }) => resolve(workspace(clock.now() / MINUTE))) },
  );
  const assignment = assignmentOf(resolveBudgets([{ budgets }]), { watchdog: { action } });
  const worker = createActor(machine, { clock, input: { ...assignment, time: clock } }).start();
  return {
    journal,
    signalled: () => processes.all.get("run").signalledAt !== undefined,
    states: () => journal.flatMap(({ event, to }) => (event === "transition" ? to : [])),
    at(minutes) {
      while (clock.step(minutes * MINUTE));
      return presentRun(worker.getSnapshot().context.run, { now: clock.now(), epoch: clock.epoch() });
    },
  };
}

const eachMinute = (count, events) => Array.from({ length: count }, (_, index) => [index + 1, ...events(index)]);

describe("attention comes before any kill", () => {
  test.each([
    ["quiet", "before the first token", [], 1, 2, "first-token"],
    ["quiet", "after text", [[1, says.text]], 5, 7, "no-progress"],
    ["quiet-tool", "in an open call", [[1, says.call("npm test")]], 10, 12, "tool"],
    [
      "blocked",
      "at a question",
      [
        [1, says.text],
        [2, says.waiting],
      ],
      1.5,
      2.5,
      "blocked",
    ],
    ["repeating", "halfway to the limit", eachMinute(12, () => [says.message("again")]), 4.5, 5.5, "looping"],
  ])("%s, %s", (attention, _, prints, calm, flagged, reason) => {
    const worker = watch(prints);
    expect(worker.at(calm).attention).toBeNull();
    expect(worker.at(flagged)).toMatchObject({ attention, outcome: null });
    expect(worker.signalled()).toBe(false);
    expect(worker.at(60)).toMatchObject({ attention: null, reason });
    expect(worker.journal).toContainEqual(expect.objectContaining({ event: "watchdog-health", attention }));
  });

  test("progress clears it", () => {
    const worker = watch([
      [1, says.text],
      [8, says.text],
      [9, says.waiting],
      [10, says.text],
    ]);
    expect([7, 8.5, 9.5, 10.5].map((minutes) => worker.at(minutes).attention)).toEqual([
      "quiet",
      null,
      "blocked",
      null,
    ]);
  });
});

describe("the workflow clock", () => {
  const busy = eachMinute(100, (index) => [says.text, says.call(`call ${index}`), says.answer(`call ${index}`)]);

  test("is extended by a change of files, not by tokens and tools, and never kills", () => {
    const worker = watch(busy, { workspace: (minutes) => (minutes < 50 ? "before" : "after") });
    const seen = [29, 35, 49, 55, 79, 85].map((minutes) => worker.at(minutes).attention);
    expect(seen).toEqual([null, "workflow", "workflow", null, null, "workflow"]);
    expect(worker.signalled()).toBe(false);
  });

  test("says nothing of a workspace that cannot be read", () => {
    expect(watch(busy).at(90).attention).toBeNull();
  });
});

describe("in warn mode", () => {
  const action = "warn";

  test("a wedged worker is left running, recovers, and can wedge again", () => {
    const worker = watch(
      [
        [1, says.text],
        [20, says.noise],
        [30, says.text],
        [50, says.result()],
      ],
      { action, exitMs: 50 * MINUTE + 1 },
    );
    expect(worker.at(25)).toMatchObject({ state: "wedged", detail: "no progress for 10m" });
    expect(worker.at(31).state).toBe("progressing");
    expect(worker.at(60)).toMatchObject({ outcome: "succeeded", warnings: [expect.stringContaining("left running")] });
    expect(worker.states().slice(2)).toEqual([
      "progressing",
      "wedged",
      "progressing",
      "wedged",
      "progressing",
      "exited",
    ]);
    expect(worker.signalled()).toBe(false);
  });

  test("progress does not mend a spent wall budget, but a result ends the run", () => {
    const worker = watch([...eachMinute(9, () => [says.text]), [10, says.result()]], {
      action,
      budgets: { wall: "5m" },
    });
    expect(worker.at(9.5).state).toBe("wedged");
    expect(worker.at(11)).toMatchObject({ state: "killed", outcome: "succeeded" });
  });

  test("a rejected key still stops it", () => {
    expect(watch([[5, says.retry("auth")]], { action }).at(6)).toMatchObject({ outcome: "failed", reason: "auth" });
  });
});
