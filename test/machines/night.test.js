// A loop's rules and its clock, in simulated time.

import { describe, expect, test } from "vitest";
import { resolveLoop } from "../../src/settings/loop.ts";
import { loopOf, says } from "./support/facts.js";
import { endings, startWorld, tasksOf } from "./support/stories.js";

/** A loop over a plan, with the rules that these settings give it. */
const planWith = (settings = {}) => loopOf("plan", resolveLoop({ plan: "PLAN.md", ...settings }, {}, {}, "/").rules);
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
    const limitOf = (request) => resolveLoop(request, {}, {}, "/").rules.iterations;
    const requests = [{ prompt: "Go." }, { plan: "P.md" }, { source: "list" }, {}, { plan: "P.md", maxIterations: 7 }];
    expect(requests.map(limitOf)).toEqual([50, null, null, null, 7]);
  });
});
