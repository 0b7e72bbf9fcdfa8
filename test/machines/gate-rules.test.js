// The gates' finer rules. A gate is a pure function, so these need no machine.

import { expect, test } from "vitest";
import { askNextGate, GATES, subjectOf } from "../../src/machines/gates/index.ts";
import { approved } from "../../src/machines/task/resting.ts";
import { claimOf, collected, IN_LOOP, IN_PLACE, jobOf, WORKTREE } from "./support/facts.js";

const { work: WORK } = collected();
const ASKED = { verify: "check", review: "codex", land: "merge", retries: 0, planItem: { text: "Work." } };
const gate = (name) => GATES.find((one) => one.name === name);
const verdict = (name, passed = true) => ({ gate: name, on: subjectOf(gate(name), WORK), passed, detail: "" });
const trial = (role, more) => ({ role, on: WORK.tip, failure: null, exitCode: 0, output: "", ...more });
const RED = trial("verify", { failure: "exit code 1", exitCode: 1 });

function taskWith({ request, job, facts, files } = {}) {
  const claim = claimOf(jobOf("a", { ...ASKED, ...request }, { expectsChange: true, ...job }), {
    workspace: WORKTREE,
    work: WORK,
    ...facts,
  });
  return { ...claim, findings: collected(files).findings };
}

function judge(name, { trials = [], ...given }) {
  const task = taskWith(given);
  return gate(name).judge({ ...task, work: task.facts.work, trials });
}

test.each([
  ["docs", "docs/deep/a.md", "fail"],
  ["*.lock", "deep/yarn.lock", "fail"],
  ["./ci/", "ci/.run", "fail"],
  ["ci/run", "deep/ci/run", "pass"],
])("--protect %s, given a change to %s: %s", (glob, path, result) => {
  expect(judge("protected", { request: { protect: [glob] }, files: [path] }).result).toBe(result);
});

test("work for an item that was edited goes on in its first round, and waits for a person in a later one", () => {
  const inRound = (round) => judge("item", { facts: { round, work: { ...WORK, item: "edited" } } }).result;
  expect([inRound(0), inRound(1)]).toEqual(["pass", "hold"]);
});

test("a red check is run again alone if another ran beside it, and without the change before a loop gives up", () => {
  expect(judge("check", { trials: [{ ...RED, overlapped: true }] }).trial).toMatchObject({ turn: "alone" });
  expect(judge("check", { trials: [RED, RED], job: IN_LOOP }).trial).toMatchObject({ role: "baseline" });
  const trials = [RED, RED, { ...RED, role: "baseline" }];
  expect(judge("check", { trials, job: IN_LOOP }).ending).toMatchObject({ reason: "verify", cause: "red-target" });
});

test("checks that have passed side by side are still tried alone if the target fails beside another", () => {
  const beside = { ...RED, overlapped: true, canShare: true };
  const after = (...more) => judge("check", { trials: [beside, beside, ...more], job: IN_LOOP });
  expect(after(trial("baseline")).result).toBe("fail");
  expect(after({ ...beside, role: "baseline" }).trial).toMatchObject({ role: "verify", turn: "alone" });
  expect(after({ ...beside, role: "baseline" }, { ...RED, wasAlone: true }).result).toBe("fail");
});

test("files that have failed the check must pass it three times in a row, and three failures are final", () => {
  const after = (...results) => judge("check", { trials: results.map((passed) => (passed ? trial("verify") : RED)) });
  expect([after(0), after(0, 1), after(0, 1, 1), after(0, 1, 1, 0)].map(({ result }) => result)).toEqual(
    Array(4).fill("trial"),
  );
  expect(after(0, 1, 1, 1)).toMatchObject({ result: "pass", facts: { notices: [{ kind: "flaky-check" }] } });
  expect(after(0, 1, 0, 1, 0)).toMatchObject({ result: "fail", facts: { red: { wasErratic: true } } });
});

test.each([
  ["gives no verdict", { output: "Looks fine." }],
  ["only quotes one", { output: "VERDICT: PASS\nis what I would say, if it worked." }],
  ["fails after giving one", { output: "VERDICT: PASS", failure: "exit code 1" }],
])("a reviewer that %s is asked once more, and passes nothing", (_, ending) => {
  const once = trial("review", ending);
  expect(judge("review", { trials: [once] }).result).toBe("trial");
  expect(judge("review", { trials: [once, once] }).ending).toMatchObject({ cause: "no-verdict" });
});

test("a gate is asked again once what it judged has changed, and earlier trials do not count", () => {
  const passed = ["secrets", "change", "item", "check", "review"].map((name) => verdict(name));
  const next = (change, verdicts = passed, trials = []) =>
    askNextGate(taskWith({ facts: { work: { ...WORK, ...change }, verdicts, trials } }));
  expect(next({})).toBeNull();
  expect(next({ tip: "other" }).gate.name).toBe("secrets");
  expect(next({ id: "other" }).gate.name).toBe("change");
  expect(next({ item: "gone" }).gate.name).toBe("item");
  expect(next({}, passed.slice(0, 3), [trial("verify", { on: "other" })]).result).toBe("trial");
});

test("a person overrules every gate but the secrets, the protected paths and the check", () => {
  const { facts } = taskWith({ facts: { verdicts: GATES.map(({ name }) => verdict(name, false)) } });
  const overruled = approved(facts, WORK).verdicts.flatMap(({ gate, passed }) => (passed ? gate : []));
  expect(overruled).toEqual(["report", "change", "item", "plan", "tests", "proof", "review", "approval"]);
});

const changeWith = (more) => ({ size: { files: 2 }, notices: [], ...more });
const SKIPPED = changeWith({
  notices: [{ kind: "tests-weakened", tests: [{ path: "a.test.js", name: "adds", how: "skipped" }] }],
});

test("weakened tests are run as they were: work that fails them is sent back once, and then waits", () => {
  const given = (trials, facts) => judge("tests", { trials, facts: { change: SKIPPED, ...facts } });
  const sentBack = { spent: { ...taskWith().facts.spent, freeRetries: { weakened: 1 } } };
  expect(gate("tests").appliesTo(taskWith({ facts: { change: changeWith() } }))).toBe(false);
  expect(gate("tests").appliesTo(taskWith({ facts: { change: SKIPPED } }))).toBe(true);
  expect(given([]).trial.where).toBe("old-tests");
  expect(given([trial("baseline")]).result).toBe("pass");
  expect(given([RED])).toMatchObject({
    result: "fail",
    feedback: expect.stringContaining('skipped "adds" in a.test.js'),
  });
  expect(given([RED], sentBack)).toMatchObject({ result: "hold", objection: expect.stringContaining('"adds"') });
  expect(given([RED], { ...sentBack, workspace: IN_PLACE }).ending).toMatchObject({ cause: "weakened" });
});

test.each([
  ["fail before it", true, RED, "pass"],
  ["pass before it", true, trial("baseline"), "fail"],
  ["cannot run before it", true, { ...RED, exitCode: 127 }, "fail"],
  ["are none", false, RED, "fail"],
])("with --prove, the work's tests %s", (_, hasTests, tried, result) => {
  expect(judge("proof", { trials: [tried], facts: { change: changeWith({ hasTests }) } }).result).toBe(result);
});
