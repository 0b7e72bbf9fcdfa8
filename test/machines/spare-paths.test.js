import { assert } from "vitest";
import { spareMachine } from "../../src/machines/spare.ts";
import { newRun } from "../../src/machines/worker/actions.ts";
import { claimOf, jobOf, WORKTREE } from "./support/facts.js";
import { ends, testPaths, throws } from "./support/paths.js";

const setupEnds = (outcome) => ends("worker", ({ spec, time }) => ({ ...newRun(spec, time), end: { outcome, at: 0 } }));

const scenario = {
  input: (time) => ({
    model: claimOf(jobOf("a"), { workspace: WORKTREE }),
    loopId: "loop",
    runId: "run",
    wanted: 1,
    time,
  }),
  moves: {
    stop: { type: "stop" },
    made: ends("makeSpare", { cwd: "/spare", setup: "install" }),
    "not wanted": ends("makeSpare", null),
    "not made": throws("makeSpare"),
    passed: setupEnds("succeeded"),
    failed: setupEnds("failed"),
    unwatched: throws("worker"),
    returned: ends("returnSpare"),
    "not returned": throws("returnSpare"),
  },
  view: ({ passed, place }) => [passed, place],
  holds({ context, children }, path) {
    assert.equal(
      context.passed,
      path.some(({ type }) => type === "passed"),
    );
    if (children.worker) assert.include(children.worker.getSnapshot().context.spec, { cwd: "/spare", taskId: "loop" });
  },
};

testPaths("spare", { "one workspace": scenario }, { machine: spareMachine });
