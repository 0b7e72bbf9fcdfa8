import { assert, expect, test } from "vitest";
import { createEmptyActor } from "xstate";
import { innermostMeta } from "../../src/machines/meta.ts";
import { gatesOf } from "../../src/machines/task/job.ts";
import { RESUME_POINTS } from "../../src/machines/task/machine.ts";
import { isWaiting, newMessage } from "../../src/machines/task/messages.ts";
import { newRun } from "../../src/machines/worker/actions.ts";
import { assignmentOf, claimOf, IN_PLACE, inspection, jobOf, order, WORKTREE } from "./support/facts.js";
import { ends, testPaths, throws, when } from "./support/paths.js";

const POST_MORTEM = { savedRef: null, note: null, interruption: null, session: null, takenOver: false };
const SUCCEEDED = { status: "succeeded", reason: null, detail: null };
const FAILED = { status: "failed", reason: "verify", detail: "exit code 1" };
const HOOKS = { setup: "install", afterSuccess: "cheer", afterFailure: "mourn" };
const MERGING = { verify: "check", land: "merge" };
const PULL = { number: 1, url: "https://example.com/1", state: "open", since: 0 };
const FORGE = ["publish", "watch"];
const CANCEL = { type: "cancel", detail: "it was cancelled" };
const TELL = when(({ messages }) => messages.length === 0, {
  type: "tell",
  message: newMessage("1", "Mind the docs.", "Mind the docs."),
  interrupt: false,
});
const NOBODY = createEmptyActor();

const runEnds = (outcome, reason, exitCode) =>
  ends("worker", ({ spec, time }) => ({
    ...newRun(spec, time),
    end: { outcome, reason, detail: reason, ms: 1, exitCode },
  }));
const failed = runEnds("failed", "exit", 1);
const only = (role, move) => (snapshot, now) =>
  snapshot.children.worker?.getSnapshot().context.spec.role === role ? move(snapshot, now) : undefined;
const ifAwaited = (type) => (snapshot) => (snapshot.can({ type }) ? { type } : undefined);

/** With these moves alone, every step goes well. */
const SMOOTH = {
  admitted: { type: "admitted", agent: "claude" },
  prepared: ends("prepare", ({ job }) => ({ workspace: job.workspace === "inplace" ? IN_PLACE : WORKTREE })),
  noted: ends("noteBefore", { fingerprint: null, tree: "tree" }),
  succeeded: runEnds("succeeded", null, 0),
  inspected: ends("inspect", inspection()),
  "caught up": ends("catchUp", { result: "current", commit: inspection().commit }),
  "may check": ifAwaited("checks.granted"),
  "cleaned up": ends("afterCheck", { overlapped: false }),
  "baseline opened": ends("openBaseline", "/scratch"),
  "baseline closed": ends("closeBaseline"),
  copied: ends("openReview", { cwd: "/copy", prompt: "Review." }),
  passed: ends("closeReview", { message: "VERDICT: PASS" }),
  "may land": ifAwaited("landing.granted"),
  landed: ends("merge", { result: "landed", commit: "abc" }),
  pushed: ends("publish", { result: "pushed", pullRequest: PULL }),
  green: ends("watch", { result: "ended", ending: SUCCEEDED }),
  examined: ends("postMortem", POST_MORTEM),
  "handed back": ends("takeover"),
  closed: ends("close", { changed: true, markerSeen: false, facts: {} }),
  settled: ends("settle"),
  released: ends("release"),
};

function scenario(request, moves, { more, facts: saved = {}, adopted } = {}) {
  const { job, lease, facts } = claimOf(jobOf("task", request, more), saved);
  return {
    input: (time) => ({
      ...{ job, lease, facts, messages: [], startAt: facts.step, draining: false },
      ...{ driver: NOBODY, locks: { landing: NOBODY, checks: NOBODY } },
      environment: { time, newId: () => "run", random: () => 0 },
      adopted: adopted ? newRun(assignmentOf({}).spec, time) : null,
    }),
    moves: { ...SMOOTH, ...moves },
    view: ({ facts, draining, messages }) => [
      ...[facts.stop?.reason, facts.ending?.status, facts.ending?.reason, facts.ending?.baseline, draining],
      ...[facts.retriesUsed, facts.freeRetries["no-change"], facts.setUp, facts.landed, facts.finished],
      ...[facts.passed, facts.freeRetries["no-verdict"], facts.waiting?.for],
      ...[facts.committed, facts.awaitsVerdict, messages.map(({ state, runId }) => [state, runId])],
    ],
    holds,
  };
}

function holds(snapshot, path) {
  const { job, facts, adopted, startAt, messages } = snapshot.context;
  const at = (work) => snapshot.matches({ claimed: { work } });
  const stoppedNotForCost = facts.stop !== null && facts.stop.reason !== "cost";
  const { resume } = innermostMeta(snapshot);
  assert(snapshot.status === "done" || RESUME_POINTS.includes(resume), "a restart could not go on from here");
  assert(facts.retriesUsed <= job.retries, "more retries than it was given");
  assert(adopted === null || snapshot.children.worker, "an adopted run has no worker");
  if (at("closing")) assert(facts.ending !== null, "it closes with no outcome");
  if (at("recovery") && messages.length === 0)
    assert(facts.ending && facts.ending.status !== "succeeded", "it recovers from no failure");
  if (at({ gates: { land: "merging" } }) && !facts.stop) assert(!messages.some(isWaiting), "it lands past a message");
  if (at("recovery") || at("closing") || at("preflight")) assert(!facts.awaitsVerdict, "an attempt is unannounced");
  if (at({ recovery: "backoff" })) assert(facts.stop === null, "it backs off though it was stopped");
  if (at({ gates: { land: "waiting" } }) || at({ gates: { verify: "waiting" } }))
    assert(!stoppedNotForCost, "it waits for a lock though it was stopped");
  if (facts.landed) assert(facts.ending.status === "succeeded", "it landed and did not succeed");
  if (at("closing") && facts.ending.status === "succeeded" && job.land === "merge")
    assert(facts.landed, "it succeeded and did not land");
  if (at({ gates: "pullRequest" }))
    assert(
      facts.committed && gatesOf(job).every((gate) => facts.passed.includes(gate)),
      "it pushes work that has not passed every gate",
    );
  if (at("closing") && facts.ending.status === "succeeded" && job.land === "pr")
    assert(
      ["green", "merged"].includes(path.findLast(({ event }) => FORGE.includes(event?.actorId))?.type),
      "it succeeded before the forge said so",
    );
  if (facts.waiting?.for === "checks" && path.at(-1).event?.actorId && at("releasing")) {
    const { now, event } = path.at(-1);
    assert(facts.waiting.until > Math.max(now, (event.output.until ?? 0) - 1), "it asks the forge again too soon");
    assert(!stoppedNotForCost, "it waits for the forge though it was stopped");
  }
  if (at({ gates: "land" })) {
    assert(facts.ending.status === "succeeded" && facts.committed, "it lands work that failed or is not committed");
    const changed = path.findLastIndex(({ type }) => ["behind", "inspected", "caught up"].includes(type));
    const checked = path.findLastIndex(({ type }) => type === "cleaned up");
    const checkedBefore = ["review", "reviewer", "judgeReview", "land"].includes(startAt) && changed < 0;
    assert(checked > changed || checkedBefore, "it lands work that was not checked");
    assert(
      gatesOf(job).every((gate) => facts.passed.includes(gate)),
      "it lands work that has not passed every gate",
    );
  }
}

/** The facts that a task has at each resume point, and whether it has a live run there. */
const SAVED_AT = {
  preflight: {},
  setup: { adopted: true },
  task: { attemptRunId: "run", adopted: true },
  inspect: { ending: SUCCEEDED, committed: false },
  verify: { ending: SUCCEEDED },
  // Uncommitted, as the first release left a task that it was checking.
  check: { ending: SUCCEEDED, committed: false, adopted: true },
  afterCheck: { ending: SUCCEEDED },
  baseline: { ending: FAILED, adopted: true },
  closeBaseline: { ending: FAILED },
  review: { ending: SUCCEEDED, passed: ["verify"] },
  reviewer: { ending: SUCCEEDED, passed: ["verify"], adopted: true },
  judgeReview: { ending: SUCCEEDED, passed: ["verify"] },
  land: { ending: SUCCEEDED, passed: ["verify"] },
  publish: { ending: SUCCEEDED, passed: ["verify"] },
  checks: { ending: SUCCEEDED, passed: ["verify"], pullRequest: PULL },
  postMortem: { ending: FAILED },
  backoff: { ending: FAILED },
  takenOver: { ending: FAILED },
  hook: { ending: SUCCEEDED, landed: true, adopted: true },
  tidying: { ending: SUCCEEDED, landed: true },
};

test("the resume points keep their names, since stored tasks hold them", () => {
  expect(RESUME_POINTS.toSorted()).toEqual(Object.keys(SAVED_AT).toSorted());
});

const restarts = Object.entries(SAVED_AT).map(([step, { adopted, ...saved }]) => {
  const facts = { step, workspace: WORKTREE, committed: true, ...saved };
  const land = step === "publish" || step === "checks" ? "pr" : "merge";
  const moves = step === "hook" ? { tell: TELL } : {};
  return [`restarted at ${step}`, scenario({ ...MERGING, land, hooks: HOOKS, retries: 0 }, moves, { facts, adopted })];
});

testPaths("iteration", {
  "failures and retries": scenario(
    { retries: 1 },
    {
      refused: { type: "refused" },
      "limited elsewhere": ends("prepare", { limitedUntil: 1000 }),
      unprepared: throws("prepare"),
      unnoted: throws("noteBefore"),
      failed,
      limited: ends("postMortem", { ...POST_MORTEM, interruption: { cause: "limit", until: null } }),
      unsettled: throws("settle"),
      drain: { type: "drain" },
    },
  ),
  "a takeover": scenario(
    { retries: 0 },
    {
      cancel: CANCEL,
      stop: order("cancelled"),
      drain: { type: "drain" },
      tell: TELL,
      "taken over": ends("postMortem", { ...POST_MORTEM, takenOver: true }),
      unsettled: throws("settle"),
    },
  ),
  "a kept branch that must change": scenario(
    { workspace: "worktree", retries: 0 },
    {
      answered: only("task", () => ({ type: "answered" })),
      spent: only("task", () => ({ type: "spent" })),
      uninspected: throws("inspect"),
      unchanged: ends("inspect", inspection([])),
    },
    { more: { expectsChange: true } },
  ),
  "a failed check": scenario(
    { verify: "check", retries: 0 },
    {
      "not found": (snapshot, now) =>
        snapshot.matches({ claimed: { work: "gates" } }) && runEnds("failed", "exit", 127)(snapshot, now),
      overlapped: ends("afterCheck", { overlapped: true }),
      uncleaned: throws("afterCheck"),
      unopened: throws("openBaseline"),
      stop: order("cancelled"),
    },
  ),
  landing: scenario(
    { ...MERGING, retries: 1 },
    {
      failed,
      behind: ends("merge", { result: "behind" }),
      conflict: ends("merge", { result: "conflict", detail: "both changed it" }),
      unmerged: throws("merge"),
      "early conflict": ends("catchUp", { result: "conflict", detail: "both changed it" }),
      "not caught up": throws("catchUp"),
    },
  ),
  "review and approval": scenario(
    { land: "merge", review: "codex", approve: true, retries: 1 },
    {
      "sent back": ends("closeReview", { message: "No.\nVERDICT: FAIL" }),
      "no verdict": ends("closeReview", { problem: "it hung" }),
      uncopied: throws("openReview"),
      spent: only("review", () => ({ type: "spent" })),
      cancel: CANCEL,
      overspend: order("cost"),
    },
  ),
  "a pull request": scenario(
    { verify: "check", land: "pr", retries: 1 },
    {
      red: ends("watch", { result: "ended", ending: { ...FAILED, reason: "checks" }, note: "Mend it." }),
      pending: ends("watch", { result: "pending" }),
      "moved on": ends("watch", { result: "behind" }),
      unwatched: throws("watch"),
      merged: ends("publish", { result: "ended", ending: SUCCEEDED }),
      "others pushed": ends("publish", { result: "behind" }),
      "rate limit": ends("publish", { result: "unavailable", until: 60_000, detail: "a rate limit" }),
      unpushed: throws("publish"),
      cancel: CANCEL,
    },
    {
      facts: {
        step: "checks",
        workspace: WORKTREE,
        committed: true,
        ending: SUCCEEDED,
        passed: ["verify"],
        pullRequest: PULL,
      },
    },
  ),
  "an outage that goes on": scenario(
    { land: "pr" },
    { "still down": ends("publish", { result: "unavailable", until: null, detail: "no answer" }), tell: TELL },
    { facts: { step: "publish", workspace: WORKTREE, committed: true, ending: SUCCEEDED, forgeDownSince: 0 } },
  ),
  "a reviewer that is down": scenario(
    { ...MERGING, review: "codex" },
    {
      down: ends("closeReview", { problem: "503", interruption: { cause: "outage", until: null } }),
      drain: { type: "drain" },
      cancel: CANCEL,
    },
  ),
  "finished work": scenario(MERGING, {}, { facts: { finished: true, workspace: WORKTREE } }),
  "orders to stop": scenario(
    { ...MERGING, hooks: HOOKS, retries: 1 },
    { failed, behind: ends("merge", { result: "behind" }), cancel: CANCEL, overspend: order("cost") },
  ),
  "a cancel or a message as it is handed back": scenario(
    {},
    { refused: { type: "refused" }, cancel: CANCEL, tell: TELL },
  ),
  steering: scenario(MERGING, {
    tell: TELL,
    budgets: { type: "budgets", budgets: { cost: 5 } },
    overspend: order("cost"),
  }),
  "a shared lease": scenario(
    {},
    {
      renewed: ends("renew", (_, now) => ({ result: "renewed", renewedAt: now })),
      "cancelled elsewhere": ends("renew", (_, now) => ({ result: "cancelled", renewedAt: now })),
      "renewal refused": ends("renew", { result: "refused" }),
      "queue down": throws("renew"),
    },
    { more: { leaseMs: 12_000 } },
  ),
  ...Object.fromEntries(restarts),
});
